"""Coverage of the change: which of its lines and files were timed."""
