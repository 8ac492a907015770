"""Machine code: how compilers are called, and what is in the programs that they make."""
