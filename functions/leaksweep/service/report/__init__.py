"""The report and the weekly digest."""
