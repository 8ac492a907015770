"""Private copies of commits, made without touching the repository they come from."""
