"""Pairs of runs, taken from real processes."""
