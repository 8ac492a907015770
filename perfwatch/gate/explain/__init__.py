"""Which hunks cause a slowdown. Pairs come in through an argument, so simulations can drive it."""
