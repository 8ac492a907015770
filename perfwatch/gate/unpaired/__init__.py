"""Verdicts on saved results, whose runs were not taken in pairs."""
