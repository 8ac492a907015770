"""Which Python cases a change can reach."""
