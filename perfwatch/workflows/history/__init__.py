"""`perfwatch history`: the nights that were kept."""
