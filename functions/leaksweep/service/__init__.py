"""The work, given its store, cloud and clock."""
