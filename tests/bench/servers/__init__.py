"""The endpoints that the benchmarks call. Each runs in a process of its own, and meters itself."""
