"""Histories of forgotten machines: parking, restarts, enrolment by tag and idleness."""
