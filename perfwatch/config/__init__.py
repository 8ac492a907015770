"""`perfwatch.yml` turned into validated records."""
