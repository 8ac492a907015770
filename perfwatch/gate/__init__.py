"""Values and a policy in, a verdict or a restart out. No I/O."""
