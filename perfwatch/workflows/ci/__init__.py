"""What a CI job runs: the check, the night and the comment."""
