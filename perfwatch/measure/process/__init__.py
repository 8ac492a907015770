"""Starting, placing and timing processes."""
