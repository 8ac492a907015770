"""Compiled programs, run one benchmark a process."""
