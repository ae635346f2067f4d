"""What leaked and what it cost. Nothing that stops or deletes reads this."""
