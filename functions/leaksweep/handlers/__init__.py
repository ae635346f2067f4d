"""Lambda entry points, and the only wiring."""
