"""Takes each guard out of a copy of the source, and checks that its test then fails."""
