"""Records turned into text."""
