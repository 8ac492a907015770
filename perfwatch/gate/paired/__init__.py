"""Verdicts on runs that were taken in pairs."""
