"""Seeded histories of the real services under faults. Run `python -m tests.simulation --help`."""
