"""pip, uv, Poetry, PDM, Pipenv and conda."""
