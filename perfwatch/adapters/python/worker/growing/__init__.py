"""Stopping a case at one of its calls, to make that call with larger inputs in confined forks."""
