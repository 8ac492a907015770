"""GitHub and GitLab: what a CI job knows about itself, and how to leave a comment."""
