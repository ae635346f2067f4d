"""Wraps launchers that know nothing of leaksweep, so that they launch under an intent."""
