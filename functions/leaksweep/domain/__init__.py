"""The rules: pure, with no AWS import and no clock."""
