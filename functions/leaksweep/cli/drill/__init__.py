"""The parts of `leaksweep drill`, which leaks one instance on purpose and follows its removal."""
