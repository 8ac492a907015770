"""`perfwatch bisect`: the commit to blame."""
