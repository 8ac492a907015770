"""One source of pairs for each kind of benchmark."""
