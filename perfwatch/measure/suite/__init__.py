"""The engine that every suite runs on, whatever its language."""
