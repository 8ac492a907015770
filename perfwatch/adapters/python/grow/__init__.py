"""Looking for an input, grown from a case's own, on which the candidate is far slower."""
