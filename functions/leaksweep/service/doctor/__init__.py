"""The checks behind `leaksweep doctor`."""
