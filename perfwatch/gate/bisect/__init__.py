"""The search for the commit to blame."""
