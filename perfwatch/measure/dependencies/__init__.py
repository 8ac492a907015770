"""The packages that each side runs with: the checkout's, or its own where they differ."""
