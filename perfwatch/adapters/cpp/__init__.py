"""Google Benchmark programs."""
