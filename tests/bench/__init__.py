"""Benchmarks of the built artifact. docs/performance.md gives the method."""
