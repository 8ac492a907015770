"""A project's pytest tests as benchmarks, on the engine for Python functions."""
