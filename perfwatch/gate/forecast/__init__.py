"""What a budget can detect on a machine."""
