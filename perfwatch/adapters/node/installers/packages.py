"""A side's `node_modules`: links to the user's, or an install of its own where they differ."""

import re
import shutil
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property, partial
from pathlib import Path, PurePosixPath
from typing import Self

from perfwatch.adapters.node.installers import files, links
from perfwatch.adapters.node.installers.links import NAME, Links
from perfwatch.measure.dependencies.ecosystem import Ecosystem, SideNeeds, moves
from perfwatch.measure.dependencies.listings import Dependency, Listing, Role, workspace_of
from perfwatch.measure.process.site import Site

_INSTALLS = re.compile(
    r"\b(npm|pnpm|bun|yarn)(@\S+)? +(ci|i|install|add|update)\b|\byarn( +--?[\w-]+)* *($|[;&\n])"
)
_PROGRAMS = r"\b(node|npm|npx|pnpm|yarn|bunx?|deno|tsx|node_modules)\b"
_SOURCES = (".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx", ".vue", ".svelte")
_NPM = ("--include=dev", "--global=false", "--no-audit", "--no-fund")
# With a lock file, and without one. Where a project has several lock files, the first counts.
_COMMANDS = {
    "pnpm": (("pnpm", "install", "--frozen-lockfile"), ("pnpm", "install")),
    "berry": (("yarn", "install", "--immutable"), ("yarn", "install", "--no-immutable")),
    "yarn": (("yarn", "install", "--frozen-lockfile"), ("yarn", "install")),
    "npm": (("npm", "ci", *_NPM), ("npm", "install", *_NPM)),
    "bun": (("bun", "install", "--frozen-lockfile"), ("bun", "install")),
}
# What each leaves in `node_modules`.
_RECORDS = {
    "pnpm": ".modules.yaml",
    "berry": ".yarn-state.yml",
    "yarn": ".yarn-integrity",
    "npm": ".package-lock.json",
}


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
        for modules in (self._site.checkout / place / NAME for place in self._places):
            yield from (modules, modules / ".pnpm", *modules.glob("@*"))

    def aim(self, site: Site) -> Site:
        return site

    def install(self, site: Site) -> Site:
        needs = self._needs
        # Such a command brings its own packages, and could write through links.
        if not needs.mentions(_INSTALLS.pattern):
            self._install_missing(site)
            if needs.config.build:
                self._fill()
        if needs.config.build:
            # Node also looks in the folders above the tree, and installers leave those alone.
            above = [each for each in self._places if needs.folder.is_relative_to(each)]
            for place in above or self._places:
                self._links.fill(place, site.root.parent / NAME)
        if not self._places:
            return site
        return links.guarded(site, self._projects, partial(needs.shell.find, site))

    def finish(self, site: Site) -> None:
        shutil.rmtree(site.root.parent / NAME, ignore_errors=True)
        if not _INSTALLS.search(self._needs.benchmarks_text):
            self._install_missing(site)
            self._fill()

    def versions(self) -> Mapping[str, set[str]]:
        found: dict[str, set[str]] = {}
        for project in self._projects:
            folder = self._site.root / project
            if self._home(PurePosixPath(project)) in self._homes and links.has_own(folder):
                for path in links.packages_in(folder / NAME):
                    about = links.manifest(path) if NAME in path.resolve().parts else {}
                    found.setdefault(str(about.get("name")), set()).add(str(about.get("version")))
        return found

    def follows(self, listing: Listing) -> bool:
        return listing.role is Role.LOCK and listing.folder in self._homes

    def concerns(self, listing: Listing, entry: Dependency) -> bool:
        home = self._home(files.project_folder(listing))
        return self._is_in_use(home) or links.has_own(self._site.root / home)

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
    def _links(self) -> Links:
        return Links(self._site, self._projects)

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
            if each in self._installed or links.has_own(self._site.root / each):
                return True
            if any((self._site.root / each).glob("*[-.]lock*")):
                break
        return False

    def _fill(self) -> None:
        for place in self._places:
            if not self._has_own(PurePosixPath(place)):
                self._links.fill(place)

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
            if is_project and home not in self._installed and not links.has_own(folder):
                needs.bring_settings(home, files.SETTINGS_FILES)
                # With `production`, an installer leaves out the tools of a build.
                needs.shell.run(
                    site.with_variables({"NODE_ENV": None}), self._command(home), folder
                )
            self._installed.add(home)

    def _is_needed(self, home: PurePosixPath) -> bool:
        needs = self._needs
        may_run = needs.mentions(_PROGRAMS) or needs.may_run(_SOURCES)
        return may_run and self._is_in_use(home) and not needs.is_aside(home.parts)

    def _command(self, home: PurePosixPath) -> tuple[str, ...]:
        """Of the tool that the project has a lock file for, or else names, or that the user ran."""
        folder = self._site.root / home
        names = [path.name for path in folder.iterdir() if path.is_file()]
        here = list(files.read_listings(names, lambda name: (folder / name).read_bytes()))
        locks = {each.name for each in here if each.role is Role.LOCK}
        named = {each.name for each in here if each.role is not Role.LOCK}
        users = self._site.checkout / home
        used = {tool for tool, record in _RECORDS.items() if (users / NAME / record).exists()}
        used |= {"berry"} if (users / ".pnp.cjs").exists() else set()
        tool = max(
            _COMMANDS, key=lambda each: (each in locks, each in named, each in used, each == "npm")
        )
        flags = ["--install-links"] if tool == "npm" and "install-links" in named else []
        return (*_COMMANDS[tool][tool not in locks], *flags)


NODE = Ecosystem(files.may_matter, files.read_listings, NodePackages)
