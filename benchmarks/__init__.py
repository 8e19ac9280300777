"""Measurements behind docs/benchmarks.md. They need photo sets that are not in the repository."""
