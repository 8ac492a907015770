"""Python functions and asv suites as benchmarks."""
