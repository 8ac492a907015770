"""Go benchmarks."""
