"""Setting up Google Benchmark in a CI job. The runner and the image have a compiler."""

from perfwatch.measure.suite.language import Language
from perfwatch.model.ci_setup import CiSetup

_SETUP = CiSetup("C++", packages=["cmake", "libbenchmark-dev"])
LANGUAGE = Language("google-benchmark|cmake", ["CMakeLists.txt"], lambda survey, places: _SETUP)
