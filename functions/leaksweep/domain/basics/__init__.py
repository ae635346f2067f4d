"""Text, durations, names, settings, launch options and the table of kinds."""
