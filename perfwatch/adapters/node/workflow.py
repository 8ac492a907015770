"""Setting up Node in a CI job, and installing the project with its own package manager."""

import re
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

from perfwatch.adapters.node.installers.packages import COMMANDS
from perfwatch.measure.suite.language import Language, projects_around, run_in
from perfwatch.measure.suite.survey import Survey
from perfwatch.model.ci_setup import CiSetup, DownloadCache, SetupAction

_USUAL_VERSION = "24"
_LOCKS = {
    "pnpm-lock.yaml": "pnpm",
    "yarn.lock": "yarn",
    "package-lock.json": "npm",
    "npm-shrinkwrap.json": "npm",
    "bun.lock": "bun",
    "bun.lockb": "bun",
}
_MANAGER = re.compile(r'"packageManager"\s*:\s*"(npm|pnpm|yarn|bun)@(\d[\w.-]*)')
# pnpm refuses a lock file of another format than its own.
_PNPM_BY_FORMAT = {"5": "7", "6": "8"}
_PNPM_STORE = "~/.local/share/pnpm/store"
_CACHES = {
    "npm": [DownloadCache("~/.npm", "npm_config_cache")],
    "pnpm": [DownloadCache(_PNPM_STORE, f"{each}_config_store_dir") for each in ("npm", "pnpm")],
    "yarn": [DownloadCache("~/.cache/yarn", "YARN_CACHE_FOLDER")],
    "berry": [DownloadCache("~/.yarn/berry/cache", "YARN_GLOBAL_FOLDER")],
    "bun": [DownloadCache("~/.bun/install/cache", "BUN_INSTALL_CACHE_DIR")],
}


class _Project:
    """A package with a lock file of its own, or else the workspace around it."""

    def __init__(self, survey: Survey, package: PurePosixPath) -> None:
        self._survey = survey
        self.folder = next(filter(self._is_home, (package, *package.parents)), package)
        self._lock = next((name for name in _LOCKS if self._has(self.folder / name)), "")
        named = _MANAGER.search(self._text("package.json"))
        usual = "pnpm" if self._has(self.folder / "pnpm-workspace.yaml") else "npm"
        self.tool = named[1] if named else _LOCKS.get(self._lock, usual)
        self._version = named[2] if named else ""
        is_later = self._version.partition(".")[0] not in ("", "1")
        if self.tool == "yarn" and (is_later or "__metadata:" in self._text("yarn.lock")):
            self.tool = "berry"

    def commands(self) -> Iterator[str]:
        if self.tool != "npm":
            # Node's images come with a Yarn of their own, which npm would not replace.
            yield f"npm install --global --force {self._package()}"
        yield run_in(self.folder, *COMMANDS[self.tool][not self._lock])

    def _package(self) -> str:
        if self.tool == "berry":
            # Later Yarns are not on npm. The first starts the one that a project has committed.
            return "corepack" if self._version else "yarn@1"
        written = re.search(r"lockfileVersion: '?(\d+)", self._text("pnpm-lock.yaml"))
        usual = {"pnpm": _PNPM_BY_FORMAT.get(written[1] if written else "", "10")}
        return f"{self.tool}@{self._version or usual.get(self.tool, '1')}"

    def _is_home(self, folder: PurePosixPath) -> bool:
        has_members = '"workspaces"' in self._survey.text(folder / "package.json")
        return has_members or any(self._has(folder / n) for n in (*_LOCKS, "pnpm-workspace.yaml"))

    def _has(self, path: PurePosixPath) -> bool:
        return path in self._survey.paths

    def _text(self, name: str) -> str:
        return self._survey.text(self.folder / name)


def _set_up(survey: Survey, places: Sequence[PurePosixPath]) -> CiSetup:
    projects = [_Project(survey, each) for each in projects_around(survey, places, "package.json")]
    folders = [*(each.folder for each in projects), PurePosixPath()]
    texts = (survey.text(each / name) for each in folders for name in (".nvmrc", ".node-version"))
    asked = re.search(r"(?m)^v?(\d+(\.\d+)*)", "\n".join(texts))
    version = asked[1] if asked else _USUAL_VERSION
    inputs: dict[str, str | bool] = {"node-version": version, "package-manager-cache": False}
    commit = "820762786026740c76f36085b0efc47a31fe5020"
    return CiSetup(
        "Node",
        list(dict.fromkeys(line for each in projects for line in each.commands())),
        caches=[cache for each in projects for cache in _CACHES[each.tool]],
        listed_in=["package.json", *(name for name in _LOCKS if survey.named(name))],
        action=SetupAction("actions/setup-node", commit, "v7.0.0", inputs),
        image=f"node:{version}",
        instead_of_image=["nodejs", "npm"],
    )


LANGUAGE = Language(
    "vitest|node|npm|npx|pnpm|yarn|bunx?|tsx",
    ["package.json"],
    _set_up,
    "In JavaScript, put a vitest benchmark in a file such as parse.bench.js.",
    r"\b(vitest|jest|mocha)(\s|$)|\b(p?npm|yarn|bun) +(run +)?test\b|\bnode +--test\b",
    r"""\b(from|import|require)[\s(]*["'](tinybench|mitata)["']""",
)
