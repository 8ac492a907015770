"""Python: asv suites, benchmark functions and pytest tests."""
