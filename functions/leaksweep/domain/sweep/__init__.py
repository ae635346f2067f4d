"""What a sweep lists, decides and warns of, and what it remembers of each account."""
