"""A side's `node_modules`: a copy of the user's, or an install of its own where they differ."""

import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Self

from perfwatch.adapters.node.installers import files, modules
from perfwatch.adapters.node.installers.modules import NAME, RECORDS, Copier
from perfwatch.checkout.git import Git
from perfwatch.measure.dependencies.ecosystem import Ecosystem, SideNeeds, moves
from perfwatch.measure.dependencies.listings import Dependency, Listing, Role, workspace_of
from perfwatch.measure.process.site import Site

_INSTALLS = re.compile(
    r"\b(npm|pnpm|bun|yarn)(@\S+)? +(ci|i|install|add|update)\b|\byarn( +--?[\w-]+)* *($|[;&\n])"
)
_PROGRAMS = r"\b(node|npm|npx|pnpm|yarn|bunx?|deno|tsx|node_modules)\b"
_SOURCES = (".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx", ".vue", ".svelte")
_NPM = ("--include=dev", "--global=false", "--no-audit", "--no-fund")
_BUN = "--backend=copyfile"
# With a lock file, and without one. Where a project has several lock files, the first counts.
COMMANDS = {
    "pnpm": (("pnpm", "install", "--frozen-lockfile"), ("pnpm", "install")),
    "berry": (("yarn", "install", "--immutable"), ("yarn", "install", "--no-immutable")),
    "yarn": (("yarn", "install", "--frozen-lockfile"), ("yarn", "install")),
    "npm": (("npm", "ci", *_NPM), ("npm", "install", *_NPM)),
    "bun": (("bun", "install", "--frozen-lockfile", _BUN), ("bun", "install", _BUN)),
}
# The files of other languages that may use Node's packages, and the words that would show it.
_CALLERS = ("*.py", "*.go", "*.rs", "*.java", "*.kt", "*.c", "*.cc", "*.cpp", "*.sh", "*Makefile")
_CALLS = (
    r"node_modules|(^|[^[:alnum:]_])(p?np[mx]|yarn|bunx?)['\" ]|['\"]node['\" ]|node .*\.[cm]?js"
)
_PNPM_SETTINGS = {
    # Otherwise a side's files are those of the user's store, and so of the user's own packages.
    "package_import_method": "clone-or-copy",
    "enable_global_virtual_store": "false",
    # Or pnpm would start an install of its own before a script.
    "verify_deps_before_run": "false",
}
# Yarn sets these for its scripts, of which perfwatch may be one.
_USERS_MAP = re.compile(r"--[\w-]+ +\S*/\.pnp\.(c?js|loader\.mjs)\S*")


class NodePackages:
    def __init__(self, needs: SideNeeds) -> None:
        self._needs, self._site, self._change = needs, needs.site, needs.change
        manifests = map(Path, (path for path in needs.files if path.endswith("package.json")))
        folders = {Path(), Path(needs.folder), *(path.parent for path in manifests)}
        # Each before those above it.
        self._projects = sorted((each for each in folders if NAME not in each.parts), reverse=True)
        self._places = [p for p in self._projects if (self._site.checkout / p / NAME).is_dir()]
        self._installed: set[PurePosixPath] = set()
        self._workspaces = [each for each in self._change.both if each.role is Role.FACTS]
        self._locked = {each.folder for each in self._change.both if each.role is Role.LOCK}

    def users_folders(self) -> Iterator[Path]:
        for folder in (self._site.checkout / place / NAME for place in self._places):
            yield from (folder, folder / ".pnpm", *folder.glob("@*"))

    def aim(self, site: Site) -> Site:
        return self._apart(site)

    def install(self, site: Site) -> Site:
        needs, site = self._needs, self._apart(site)
        # Such a command brings the changed packages itself.
        is_brought = needs.mentions(_INSTALLS.pattern)
        if not is_brought:
            self._install_missing(site)
        if needs.config.build:
            self._fill(without=self._homes if is_brought else ())
        return site

    def shield(self, site: Site) -> Site:
        return site

    def finish(self, site: Site) -> Site:
        if not _INSTALLS.search(self._needs.benchmarks_text):
            self._install_missing(site)
            self._fill()
        return site

    def versions(self) -> Mapping[str, set[str]]:
        found: dict[str, set[str]] = {}
        for project in self._projects:
            folder = self._site.root / project
            if self._home(PurePosixPath(project)) in self._homes and modules.has_own(folder):
                for path in modules.packages_in(folder / NAME):
                    about = modules.manifest(path) if NAME in path.resolve().parts else {}
                    found.setdefault(str(about.get("name")), set()).add(str(about.get("version")))
        return found

    def follows(self, listing: Listing) -> bool:
        return listing.role is Role.LOCK and listing.folder in self._homes

    def concerns(self, listing: Listing, entry: Dependency) -> bool:
        home = self._home(files.project_folder(listing))
        return modules.has_own(self._site.root / home) or (self._is_in_use(home) and self._may_run)

    def was_measured(self, listing: Listing, entry: Dependency, candidate: Self) -> bool:
        folder = files.project_folder(listing)
        return self._has_own(folder) and candidate._has_own(folder)

    def moved(self, candidate: Self) -> Iterable[str]:
        changed = {entry.package for _, entry in self._change.differences}
        before, after = (
            {name: ", ".join(sorted(v)) for name, v in each.versions().items() if name in changed}
            for each in (self, candidate)
        )
        return moves(before, after)

    @cached_property
    def _may_run(self) -> bool:
        """Without a sign of it, a side gets no packages, and a change to them costs nothing."""
        needs = self._needs
        if needs.mentions(_PROGRAMS) or needs.may_run((*_SOURCES, "package.json")):
            return True
        # The checkout is asked, so that both sides get the same answer.
        git = Git(self._site.checkout).using(GIT_LITERAL_PATHSPECS="0")
        return bool(git.attempt("grep", "-lIE", _CALLS, "--", *_CALLERS))

    def _apart(self, site: Site) -> Site:
        """The site in which no link, setting or variable leads a tool to the user's packages."""
        for folder in (site.root / each / NAME for each in self._projects):
            # One that was committed.
            if folder.is_symlink() and not Path(os.path.realpath(folder)).is_relative_to(site.root):
                folder.unlink()
        names = {PurePosixPath(path).name for path in self._needs.files}
        variables = {"YARN_NM_MODE": "classic"} if ".yarnrc.yml" in names else {}
        if names & {"pnpm-lock.yaml", "pnpm-workspace.yaml"}:
            for tool in ("npm", "pnpm"):
                variables |= {f"{tool}_config_{k}": v for k, v in _PNPM_SETTINGS.items()}
        if options := site.inherited.get("NODE_OPTIONS"):
            variables["NODE_OPTIONS"] = _USERS_MAP.sub("", options)
        own = {str(site.checkout / p / NAME / ".bin"): site.root / p for p in self._places}
        entries = site.inherited.get("PATH", os.defpath).split(os.pathsep)
        turned = (str(own[each] / NAME / ".bin") if each in own else each for each in entries)
        return replace(site, variables={**site.variables, **variables, "PATH": ":".join(turned)})

    @cached_property
    def _homes(self) -> set[PurePosixPath]:
        """The folders to install in because of the change."""
        folders = {files.project_folder(listing) for listing, _ in self._change.differences}
        return set(filter(self._is_needed, map(self._home, folders)))

    def _home(self, folder: PurePosixPath) -> PurePosixPath:
        return folder if folder in self._locked else workspace_of(folder, self._workspaces)

    def _is_in_use(self, home: PurePosixPath) -> bool:
        """Examples and test data have dependency files too, and nobody has installed those."""
        is_installed = any((self._site.checkout / home / n).exists() for n in (NAME, ".pnp.cjs"))
        needs = self._needs
        return is_installed or (needs.folder.is_relative_to(home) and needs.mentions(_PROGRAMS))

    def _has_own(self, folder: PurePosixPath) -> bool:
        """Whether an installer has run here, or above as far as the folder with the lock file."""
        for each in (folder, *folder.parents):
            if each in self._installed or modules.has_own(self._site.root / each):
                return True
            if any((self._site.root / each).glob("*[-.]lock*")):
                break
        return False

    def _fill(self, without: Collection[PurePosixPath] = ()) -> None:
        places = (
            place
            for place in map(PurePosixPath, self._places)
            if not self._has_own(place) and self._home(place) not in without
        )
        if self._places and self._may_run:
            needs = self._needs
            shares = not (needs.has_commands or needs.change)
            Copier(self._site, self._projects, shares=shares).fill(list(map(Path, places)))

    def _install_missing(self, site: Site) -> None:
        needs = self._needs
        homes = set() if needs.config.install else set(self._homes)
        if needs.config.dependencies == "per-side":
            # Yarn's Plug'n'Play has no folder to link: one file maps the whole checkout.
            mapped = (p for p in self._projects if (site.checkout / p / ".pnp.cjs").exists())
            homes |= set(filter(self._is_needed, map(PurePosixPath, mapped)))
        for home in sorted(homes):
            folder = site.root / home
            is_project = any((folder / n).exists() for n in ("package.json", "pnpm-workspace.yaml"))
            if is_project and home not in self._installed and not modules.has_own(folder):
                needs.bring_settings(home, files.SETTINGS_FILES)
                # With `production`, an installer leaves out the tools of a build.
                needs.shell.run(
                    site.with_variables({"NODE_ENV": None}), self._command(home), folder
                )
            self._installed.add(home)

    def _is_needed(self, home: PurePosixPath) -> bool:
        return self._is_in_use(home) and not self._needs.is_aside(home.parts) and self._may_run

    def _command(self, home: PurePosixPath) -> tuple[str, ...]:
        """Of the tool that the project has a lock file for, or else names, or that the user ran."""
        folder = self._site.root / home
        names = [path.name for path in folder.iterdir() if path.is_file()]
        here = list(files.read_listings(names, lambda name: (folder / name).read_bytes()))
        locks = {each.name for each in here if each.role is Role.LOCK}
        named = {each.name for each in here if each.role is not Role.LOCK}
        users = self._site.checkout / home
        used = {tool for tool, record in RECORDS.items() if (users / NAME / record).exists()}
        used |= {"berry"} if (users / ".pnp.cjs").exists() else set()
        tool = max(
            COMMANDS, key=lambda each: (each in locks, each in named, each in used, each == "npm")
        )
        flags = ["--install-links"] if tool == "npm" and "install-links" in named else []
        return (*COMMANDS[tool][tool not in locks], *flags)


NODE = Ecosystem(files.may_matter, files.read_listings, NodePackages)
