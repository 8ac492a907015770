"""pip, uv, Poetry, PDM, Pipenv and conda."""

from perfwatch.adapters.python.installers.conda import CONDA
from perfwatch.adapters.python.installers.packages import PYTHON

ECOSYSTEMS = (CONDA, PYTHON)
