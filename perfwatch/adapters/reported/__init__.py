"""Benchmarks that another harness times: perfwatch calls it in pairs and reads its results."""
