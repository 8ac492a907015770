"""Checking out, building and measuring commits of one project. Each tree is built once."""

import math
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from importlib.metadata import version
from pathlib import Path

from perfwatch.adapters import compilers, ecosystems
from perfwatch.checkout.workspace import (
    Revision,
    Workspace,
    changed_in_submodules,
    open_workspace,
    overlay,
)
from perfwatch.errors import CheckoutError
from perfwatch.gate.paired.drift import suite_drift
from perfwatch.gate.paired.loop import LoopProgress, LoopResult, run_loop
from perfwatch.measure.build import build, refuse_shared_builds
from perfwatch.measure.dependencies.sides import Changes, Dependencies
from perfwatch.measure.layout import layout_caveats
from perfwatch.measure.own_code.hidden_failures import weigh_builds
from perfwatch.measure.own_code.installed_programs import InstalledPrograms
from perfwatch.measure.own_code.twin_check import TwinCheck
from perfwatch.measure.plan import Plan
from perfwatch.measure.process.client import Launcher
from perfwatch.measure.process.machine import describe_machine
from perfwatch.measure.process.site import Site
from perfwatch.measure.suite.idle import failed_if_idle
from perfwatch.model.caveat import Caveat, CaveatKind
from perfwatch.model.result import Policy, Result, SideName
from perfwatch.model.sampling import Subject
from perfwatch.report.wording import describe_side
from perfwatch.units import some_of
from perfwatch.workflows.shared.covering import changes_of, coverage_of
from perfwatch.workflows.shared.growing import Growing
from perfwatch.workflows.shared.project import Project
from perfwatch.workflows.shared.subjects import open_subjects, open_unguarded


class Progress:
    """Told what is going on. This one says nothing."""

    def stage(self, text: str) -> None:
        pass

    def step(self, step: LoopProgress) -> None:
        pass


@contextmanager
def open_lab(project: Project, progress: Progress | None = None) -> Iterator["Lab"]:
    with (
        open_workspace(project.repository) as workspace,
        closing(Launcher(workspace.folder)) as builder,
    ):
        yield Lab(project, workspace, builder, progress or Progress())


class Lab:
    def __init__(
        self, project: Project, workspace: Workspace, builder: Launcher, progress: Progress
    ) -> None:
        self.project, self.workspace, self.progress = project, workspace, progress
        # By benchmark, the plans that measure the grown inputs of the last comparison.
        self.grown: dict[str, Plan] = {}
        self._builder = builder
        self._sites: dict[tuple[object, ...], Site] = {}
        self._templates: dict[str, Path] = {}
        self._dependencies = Dependencies(
            ecosystems(), project.config, project.plans, workspace, builder
        )
        self._programs = InstalledPrograms(project.config)

    def prepare(
        self,
        revision: Revision,
        benchmarks_from: Revision,
        copy: int = 0,
        changed: Sequence[str] = (),
        beside: Revision | None = None,
    ) -> Site:
        """A built tree, with the `from_candidate` paths of another revision. Raises BuildError.

        It will be compared with `beside`, which by default is that other revision.
        """
        needs = self._dependencies.to_install(revision, beside or benchmarks_from)
        paths = self.project.config.from_candidate
        key = (revision.content, benchmarks_from.content if paths else None, copy, needs)
        if key in self._sites:
            return self._sites[key]
        name = describe_side(revision.side)
        self.progress.stage(f"Preparing {name}")
        root = self.workspace.checkout(revision, key[1])
        self._sites[key] = self._build(root, name, benchmarks_from, needs, changed)
        return self._sites[key]

    def sites(
        self, baseline: Revision, candidate: Revision, benchmarks_from: Revision
    ) -> dict[SideName, Site]:
        changed = self.workspace.changed_paths(baseline, candidate)
        copy = int(baseline.content == candidate.content)
        return {
            "baseline": self.prepare(baseline, benchmarks_from, 0, changed, candidate),
            "candidate": self.prepare(candidate, benchmarks_from, copy, changed, baseline),
        }

    @contextmanager
    def scratch_site(
        self,
        revision: Revision,
        benchmarks_from: Revision,
        ends: tuple[Revision, Revision],
        seconds: float,
    ) -> Iterator[Site]:
        """A built tree that lies between two others. It goes, with all that its build started.

        Raises BuildError, also if a step of the build takes more than `seconds`.
        """
        config, workspace = self.project.config, self.workspace
        config = config.model_copy(update={"build_timeout": min(config.build_timeout, seconds)})
        # If the ends have dependencies of their own, so must it, to be compared with either.
        needs = self._dependencies.to_install(revision, ends[0])
        needs = needs or self._dependencies.to_install(revision, ends[1])
        with ExitStack() as stack:
            root = workspace.checkout(revision, benchmarks_from.content)
            stack.callback(workspace.discard, root)
            builder = stack.enter_context(closing(Launcher()))
            own = Lab(replace(self.project, config=config), workspace, builder, self.progress)
            own._templates = self._templates
            changed = workspace.changed_paths(*ends)
            yield own._build(root, "a part of the change", benchmarks_from, needs, changed)

    def changed_between(
        self, baseline: Revision, candidate: Revision, sites: Mapping[SideName, Site]
    ) -> list[str]:
        """The paths that differ. Raises an error if the sites could not show that they do."""
        changed = self.workspace.changed_paths(baseline, candidate)
        roots = sites["baseline"].root, sites["candidate"].root
        changed = [*changed, *changed_in_submodules(*roots, changed)]
        self._refuse_unfetched_submodules(changed)
        refuse_shared_builds(sites, changed)
        return changed

    @contextmanager
    def subjects(
        self, plans: Sequence[Plan], sites: Mapping[SideName, Site], changed: Sequence[str]
    ) -> Iterator[list[Subject]]:
        with (
            tempfile.TemporaryDirectory(
                dir=self.workspace.folder, ignore_cleanup_errors=True
            ) as runs,
            open_subjects(plans, sites, changed, Path(runs)) as subjects,
        ):
            yield subjects

    def compare(
        self,
        baseline: Revision,
        candidate: Revision,
        *,
        benchmarks_from: Revision | None = None,
        plans: Sequence[Plan] | None = None,
        policy: Policy | None = None,
        follows_change: bool = False,
    ) -> Result:
        """Measure and judge. By default the project's benchmarks, as the candidate has them.

        If it `follows_change`, it counts how much of that was timed, and adds cases to time more.
        """
        started, since = datetime.now(UTC), time.monotonic()
        policy = policy or self.project.policy
        if plans is None:
            plans, _ = self.project.against(baseline.side.commit or baseline.content)
        sites = self.sites(baseline, candidate, benchmarks_from or candidate)
        if self._dependencies.reach_benchmarks(baseline, candidate, sites):
            # Only a check that follows the change can tell which cases that leaves alone.
            plans = [
                replace(p, changes_dependencies=True)
                if follows_change
                else replace(p, select="all")
                for p in plans
            ]
        if follows_change:
            changes = changes_of(self.project, self.workspace, baseline, candidate)
            plans = [replace(plan, changes=changes) for plan in plans]
        changed = self.changed_between(baseline, candidate, sites)
        self.progress.stage("Measuring")
        grow_s = self.project.grow_s if follows_change else 0
        outcome, subjects = self._measure(plans, sites, changed, policy, grow_s)
        measured = zip(plans, subjects, outcome.benchmarks, strict=True)
        split = {plan.name for plan in plans if plan.shard_part}
        benchmarks = [b if b.name in split else failed_if_idle(b) for b in outcome.benchmarks]
        layout = layout_caveats(plans, sites, benchmarks) if self.project.config.align else []
        # Again, since a server may die after its build has ended.
        builds = weigh_builds(sites)
        dependencies = self._dependencies.caveats(baseline, candidate, sites)
        return Result(
            baseline=baseline.side,
            candidate=candidate.side,
            benchmarks=tuple(benchmarks),
            coverage=coverage_of(measured) if follows_change else None,
            policy=policy,
            machine=describe_machine(),
            drift=None if self.project.shard else suite_drift(outcome.benchmarks, policy.alpha),
            shard=self.project.shard,
            errors=outcome.errors,
            interrupted=outcome.interrupted,
            config=self.project.config_path,
            started=started.isoformat(timespec="seconds"),
            seconds=time.monotonic() - since,
            perfwatch_version=version("perfwatch"),
        ).with_caveats(
            [*outcome.caveats, *self._not_fetched(changed), *layout, *builds, *dependencies]
        )

    def _measure(
        self,
        plans: Sequence[Plan],
        sites: Mapping[SideName, Site],
        changed: Sequence[str],
        policy: Policy,
        grow_s: float,
    ) -> tuple[LoopResult, list[Subject]]:
        sources = {suffix for compiler in compilers() for suffix in compiler.sources}
        twins = TwinCheck(plans, sites, changed, sources, self._programs.replaced(sites))
        with twins.watching(), self.subjects(plans, sites, changed) as subjects:
            growing = Growing.search(subjects, grow_s, self.progress.stage)
            outcome = run_loop(
                subjects, growing.rest_of(policy), time.monotonic, self.progress.step
            )
        self.grown = {plan.name: plan for plan in growing.plans(plans)}
        opening = partial(self.subjects, sites=sites, changed=changed)
        outcome = growing.proven(outcome, plans, policy, opening, self.progress.step)
        if outcome.interrupted:
            return outcome, subjects
        reopen = partial(open_unguarded, sites, changed, self.workspace.folder)
        most_s = policy.budget_s or math.inf
        try:
            results = [twins.failed_if_misled(each, reopen, most_s) for each in outcome.benchmarks]
        except KeyboardInterrupt:
            return replace(outcome, interrupted=True), subjects
        caveats = (*outcome.caveats, *twins.caveats)
        return replace(outcome, benchmarks=tuple(results), caveats=caveats), subjects

    def _build(
        self,
        root: Path,
        name: str,
        benchmarks_from: Revision,
        needs: Changes,
        changed: Sequence[str],
    ) -> Site:
        config, plans, folder = self.project.config, self.project.plans, root / self.project.folder
        folder.mkdir(parents=True, exist_ok=True)
        if paths := config.from_candidate:
            overlay(self._unbuilt(benchmarks_from) / self.project.folder, folder, paths)

        def built(site: Site) -> Site:
            with self._programs.watching(site):
                return build(config, plans, site, self._builder, name, changed, compilers())

        site = Site(root, folder, self.project.repository.root)
        return self._dependencies.provide(site, needs, name, built)

    def _unbuilt(self, revision: Revision) -> Path:
        if revision.content not in self._templates:
            self._templates[revision.content] = self.workspace.checkout(revision)
        return self._templates[revision.content]

    def _refuse_unfetched_submodules(self, changed: Sequence[str]) -> None:
        for path in sorted(self.workspace.empty_submodules.intersection(changed)):
            raise CheckoutError(
                f"The submodule {path} differs between the sides but is not in your checkout. "
                "Run `git submodule update --init --recursive` at a commit that has it."
            )

    def _not_fetched(self, changed: Sequence[str]) -> Iterator[Caveat]:
        for path in sorted(self.workspace.empty_submodules):
            text = f"The submodule {path} is empty on both sides, as it is in the checkout."
            yield Caveat(CaveatKind.NOTE, text)
        root, pointers = self.project.repository.root, self.workspace.pointers
        if paths := [path for path in changed if root / path in pointers]:
            text = (
                f"The checkout lacks the Git LFS content of {some_of(paths)}, so the change to it "
                "was not measured. If a benchmark needs it, run `git lfs pull` first."
            )
            yield Caveat(CaveatKind.CHANGE_ON_BOTH_SIDES, text)
