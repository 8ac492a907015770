"""Where each side of a case spends its time."""
