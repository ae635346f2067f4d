"""`leaksweep demo`: both failures, played against the real handlers."""
