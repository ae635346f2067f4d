"""Which resources belong to an intent, and which only look as if they did."""
