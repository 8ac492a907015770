"""Whether a change can reach a case. A wrong "no" is a silent pass, so doubt means yes."""
