"""Why a check is red: the hunks that cause each regression, and the functions that gained time."""
