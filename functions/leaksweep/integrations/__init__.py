"""Puts launchers that know nothing of leaksweep under an intent."""
