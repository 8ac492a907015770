"""The worker whose suite is a project's tests. It needs the project's pytest 7 or later."""
