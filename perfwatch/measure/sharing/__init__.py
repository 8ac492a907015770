"""How much of the machine a pair may share. No I/O."""
