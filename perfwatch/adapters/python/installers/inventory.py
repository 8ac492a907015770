"""What a Python environment has installed, as its own interpreter tells."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote, urlsplit

from packaging.markers import UndefinedEnvironmentName
from packaging.utils import canonicalize_name

from perfwatch.adapters.python.installers.requirements import parse
from perfwatch.measure.dependencies.listings import Dependency
from perfwatch.measure.dependencies.shell import Shell
from perfwatch.measure.process.site import Site

# For any Python from 3.9 on. The answer is its last line, since start-up hooks may print.
_PROBE = """
import json, os, platform, site, sys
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
usual = (*site.getsitepackages(), site.getusersitepackages())
folders = [f for f in sys.path if f in usual or os.path.basename(f).startswith(".lent")]
markers = dict(
    python_version="%d.%d" % sys.version_info[:2], sys_platform=sys.platform,
    python_full_version=platform.python_version(), platform_machine=platform.machine(),
    implementation_name=sys.implementation.name,
    implementation_version="%d.%d.%d" % sys.implementation.version[:3],
    platform_python_implementation=platform.python_implementation(),
)
print("\\n" + json.dumps([sys.executable, sys.prefix, folders, packages, markers]))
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

    def is_from_source(self, checkout: Path) -> bool:
        """A conda package names a folder too: the one in which its maker built it."""
        if Path(self.folder).is_relative_to(checkout) and not self.folder.endswith("-packages"):
            return True
        match json.loads(self.origin or "{}"):
            case {"dir_info": dict(about), "url": str(url)}:
                source = Path(unquote(urlsplit(url).path)).resolve()
                return bool(about.get("editable")) or source.is_relative_to(checkout)
        return False


@dataclass(frozen=True)
class Inventory:
    python: Path
    prefix: Path
    folders: list[Path]
    # Of several copies, the one that is imported.
    packages: Mapping[str, Package]
    # What a requirement's condition is held against, where perfwatch's own Python may differ.
    markers: dict[str, str]

    @classmethod
    def take(cls, shell: Shell, site: Site, python: str | Path) -> "Inventory":
        printed = shell.run(site, (str(python), "-c", _PROBE))
        program, prefix, folders, found, markers = json.loads(printed.splitlines()[-1])
        packages = {str(canonicalize_name(p["name"] or "")): Package(**p) for p in found[::-1]}
        return cls(Path(program), Path(prefix), list(map(Path, folders)), packages, markers)

    def owns(self, name: str) -> bool:
        package = self.packages.get(name)
        return package is not None and Path(package.folder).is_relative_to(self.prefix)

    def applies(self, entry: Dependency) -> bool:
        """False for a requirement of another platform or version of Python."""
        wanted = parse(entry.text)
        try:
            return not (wanted and wanted.marker) or wanted.marker.evaluate(self.markers)
        # A lock file's conditions may name its own extras and groups.
        except (UndefinedEnvironmentName, KeyError):
            return entry.package in self.packages

    def has(self, entry: Dependency) -> bool:
        """In any version. An entry without a name asks for nothing."""
        return entry.package in self.packages or not (entry.package and self.applies(entry))

    def satisfies(self, entry: Dependency) -> bool:
        wanted, package = parse(entry.text), self.packages.get(entry.package)
        if wanted and package and self.applies(entry):
            return wanted.specifier.contains(package.version, prereleases=True)
        return self.has(entry)
