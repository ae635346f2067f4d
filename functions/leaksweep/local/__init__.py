"""The whole stack on loopback, for `leaksweep local` and `leaksweep demo`. Never deployed."""
