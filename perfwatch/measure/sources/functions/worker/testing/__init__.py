"""The worker whose suite is a project's tests. It needs the project's pytest, version 7 or later."""
