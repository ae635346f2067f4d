"""`leaksweep demo`: launches that go wrong, played against the real handlers."""
