"""Making sure that each side runs its own code."""
