"""`leaksweep restore`. It uses the caller's credentials, and learns all it needs from tags."""
