"""Reading the whole history, and adding what other tools measured."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

from perfwatch.checkout.repository import Repository
from perfwatch.errors import CheckoutError, ConfigError, InputError
from perfwatch.history import records
from perfwatch.history.imports import read_import, without_known
from perfwatch.history.overview import build_overview
from perfwatch.history.store import Store
from perfwatch.measure.selection import selects
from perfwatch.model.history import Overview
from perfwatch.units import plural
from perfwatch.workflows.shared.origin import commit_pages, origin_url


def read_overview(store: Store, only: Sequence[str] = ()) -> Overview:
    entries = store.entries()
    if not entries:
        raise InputError(
            "\n".join(
                [
                    *store.notices,
                    f"There is no history in {store.place}. Run `perfwatch nightly` to start one, "
                    "or name another place with --branch or --folder.",
                ]
            )
        )
    loaded = (record for _, record in store.load(entries))
    overview = build_overview(loaded, lambda benchmark, case: selects(only, benchmark, case))
    for pattern in only:
        if not any(selects([pattern], each.benchmark, each.name) for each in overview.trends):
            raise ConfigError(f"--only {pattern!r} selects nothing. `perfwatch history` lists all.")
    notices = (*store.notices, *overview.notices)
    return replace(overview, commit_url=_commit_url(), notices=notices)


def import_results(store: Store, paths: Sequence[Path]) -> str:
    """Add what the store does not hold yet, and say what was done. A bad file adds nothing."""
    found = [(path, read_import(path)) for path in paths]
    entries = store.entries()
    # The latest record is read too, so that a history of a newer format is refused.
    wanted = [each for each in entries if each.kind == "import" or each is entries[-1]]
    stored = (record for _, record in store.load(wanted) if isinstance(record, records.Import))
    known = {run.key(value) for record in stored for run in record.runs for value in run.values}
    new, said = [], list[str]()
    for path, each in found:
        runs = without_known(each.runs, known)
        if runs:
            stamp = {"date": records.now(), "perfwatch_version": version("perfwatch")}
            new.append(records.Import.model_validate({**stamp, "tool": each.tool, "runs": runs}))
        old = len(each.runs) - len(runs)
        there = f", and {old:,} {'was' if old == 1 else 'were'} there already" if old else ""
        said += [*each.notices, f"{path}: imported {plural(len(runs), 'run')} as unpaired{there}."]
    if new:
        store.append(*new)
    return "\n".join(said)


def _commit_url() -> str | None:
    # A folder's history can be read outside any checkout.
    with suppress(CheckoutError):
        return commit_pages(origin_url(Repository.containing(Path.cwd())))
    return None
