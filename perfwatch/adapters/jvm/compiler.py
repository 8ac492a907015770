"""A Maven repository for each side, so that `mvn install` reaches neither yours nor the other's.

It is made of links to all that your repository holds, apart from the project's own artefacts.
"""

import os
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path

from perfwatch.adapters.jvm.sources import GRADLE_BUILDS, SOURCES, pom
from perfwatch.checkout.git import Git
from perfwatch.measure.native.toolchain import Compiler

# Every JVM reads it, and it overrides MAVEN_OPTS, which ~/.mavenrc may replace.
_OPTIONS = "_JAVA_OPTIONS"
_NAMED = re.compile(r"""-Dmaven\.repo\.local=("[^"]+"|'[^']+'|\S+)""")
_GRADLE_GROUP = re.compile(r"""(?i)\bgroup(?:Id)?[ \t]*[= ][ \t]*["']?(\w[\w.-]*)""")
# Most of what a first build downloads. Where you lack these, the sides still fetch them only once.
_USUAL = ("org/apache/maven", "org/apache/commons", "org/codehaus", "org/openjdk", "com", "io")

# The names of the folders that lead to an artefact, each a pattern.
Route = tuple[str, ...]


class JvmCompiler(Compiler):
    sources = frozenset(SOURCES)

    def settings(self, env: Mapping[str, str], *, cache: bool) -> Mapping[str, str]:
        own = self.site.root.parent / ".m2"
        if not self._own_artefacts or str(own) in env.get(_OPTIONS, ""):
            return {}
        if not own.exists():
            fetched = self.site.root.parents[1] / "maven"
            for folder in _USUAL:
                (fetched / folder).mkdir(parents=True, exist_ok=True)
            _mirror([self._users_repository(env), fetched], own, self._own_artefacts)
        flag = f'-Dmaven.repo.local="{own}"'
        settings = {_OPTIONS: f"{env.get(_OPTIONS, '')} {flag}".strip()}
        # On Maven's own command line, it would win.
        return settings | {
            name: _NAMED.sub("", env[name])
            for name in ("MAVEN_ARGS", "MAVEN_CONFIG")
            if name in env
        }

    def _users_repository(self, env: Mapping[str, str]) -> Path:
        home = Path(env.get("HOME") or Path.home())
        variables = ("JAVA_TOOL_OPTIONS", "MAVEN_OPTS", _OPTIONS, "MAVEN_CONFIG", "MAVEN_ARGS")
        named = _NAMED.findall(" ".join(env.get(name, "") for name in variables))
        with suppress(OSError):
            settings = pom((home / ".m2/settings.xml").read_bytes())
            named.insert(0, settings.findtext("localRepository", ""))
        path = (named[-1] if named else "").strip("\"'") or "${user.home}/.m2/repository"
        path = re.sub(r"\$\{env\.(\w+)\}", lambda match: env.get(match[1], ""), path)
        return self.site.folder / path.replace("${user.home}", str(home))

    @cached_property
    def _own_artefacts(self) -> Collection[Route]:
        root = self.site.root
        tracked = Git(root).listing("ls-files", "-z", "--recurse-submodules")
        # A tree also holds the files that `from_candidate` gave it.
        tracked += Git(root).listing("ls-files", "-z", "--others", "--exclude-standard")
        names = ("pom.xml", "gradle.properties", *GRADLE_BUILDS)
        files = [root / path for path in tracked if os.path.basename(path) in names]
        return {route for file in files if file.is_file() for route in _artefacts(file)}


def _artefacts(file: Path) -> Iterator[Route]:
    """Where a name is computed, as in any Gradle build, all of the group counts."""
    if file.name != "pom.xml":
        groups = _GRADLE_GROUP.findall(file.read_text("utf-8", "replace"))
        yield from ((*group.split("."), "*") for group in groups)
        return
    project = pom(file.read_bytes())

    def filled(text: str) -> str:
        return re.sub(
            r"\$\{([\w.-]+)\}", lambda m: project.findtext(f"properties/{m[1]}", "*"), text
        )

    for group in (project.findtext(each) for each in ("groupId", "parent/groupId")):
        if group:
            yield (*filled(group).split("."), filled(project.findtext("artifactId", "*")))


def _mirror(sources: Sequence[Path], own: Path, hidden: Collection[Route]) -> None:
    own.mkdir()
    names = {name for each in sources if each.is_dir() for name in os.listdir(each)}
    for name in names:
        inner = [each / name for each in sources if (each / name).is_dir()]
        rests = {route[1:] for route in hidden if fnmatchcase(name, route[0])}
        if inner and not rests:
            (own / name).symlink_to(inner[0])
        elif inner and () not in rests:
            _mirror(inner, own / name, rests)


COMPILER = JvmCompiler
