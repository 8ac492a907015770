"""What a Python environment has installed, as its own interpreter tells."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from packaging.utils import canonicalize_name

from perfwatch.measure.dependencies.listings import Entry

# For any Python from 3.9 on. The answer is its last line, since start-up hooks may print.
PROBE = """
import json, site, sys, sysconfig
sys.path[:] = filter(None, sys.path)
from importlib import metadata
def top(dist):
    lines = (dist.read_text("RECORD") or dist.read_text("top_level.txt") or "").splitlines()
    return sorted({line.split(",")[0].split("/")[0] for line in lines} - {"..", "__pycache__"})
packages = [
    dict(
        name=dist.metadata["Name"], version=dist.version, folder=str(dist.locate_file("")),
        files=top(dist), requires=dist.requires or [], origin=dist.read_text("direct_url.json"),
        scripts={e.name: e.value for e in dist.entry_points if e.group == "console_scripts"},
    )
    for dist in metadata.distributions()
    if dist.read_text("METADATA") or dist.read_text("PKG-INFO")
]
folders = [f for f in sys.path if f in (*site.getsitepackages(), site.getusersitepackages())]
print("\\n" + json.dumps([sys.executable, sys.prefix, folders, packages]))
"""


@dataclass(frozen=True)
class Package:
    name: str
    version: str
    folder: str
    # The names of its files and folders there.
    files: list[str]
    requires: list[str]
    # Set if it came from a path or an address, not from an index.
    origin: str | None
    # From a program's name to `module:function`.
    scripts: dict[str, str]


@dataclass(frozen=True)
class Inventory:
    python: Path
    prefix: Path
    folders: list[Path]
    # Of several copies, the one that is imported.
    packages: Mapping[str, Package]

    @classmethod
    def parse(cls, printed: str) -> "Inventory":
        python, prefix, folders, found = json.loads(printed.splitlines()[-1])
        packages = {canonicalize_name(each["name"] or ""): Package(**each) for each in found[::-1]}
        return cls(Path(python), Path(prefix), list(map(Path, folders)), dict(packages.items()))

    def owns(self, name: str) -> bool:
        package = self.packages.get(name)
        return package is not None and Path(package.folder).is_relative_to(self.prefix)

    def satisfies(self, entry: Entry) -> bool:
        """An entry for another platform, or one without a name, asks for nothing."""
        wanted, package = entry.requirement, self.packages.get(entry.package or "")
        if entry.package is None or (wanted and wanted.marker and not wanted.marker.evaluate()):
            return True
        return package is not None and (
            wanted is None or wanted.specifier.contains(package.version, prereleases=True)
        )
