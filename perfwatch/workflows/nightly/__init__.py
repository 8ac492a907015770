"""`perfwatch nightly`: one night's comparisons and what follows them."""
