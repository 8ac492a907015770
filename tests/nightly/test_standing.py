"""Which commits a night is held to, given the records before it."""

import shutil

import pytest

from perfwatch.history.records import Anchor
from perfwatch.history.standing import find_standings
from perfwatch.history.store import FolderStore
from tests.support.nights import case, commit, night


def anchor(number, reason=None, names=("bench",)):
    date = night(number, {}).date
    return Anchor(date=date, commit=commit(number), benchmarks=names, reason=reason)


@pytest.fixture
def standing(tmp_path):
    def after(*writers, head=9, name="bench", configured=()):
        """Each writer has a list of records, and has not seen those of the others."""
        for records in writers:
            FolderStore(tmp_path / "apart").append(*records)
            shutil.copytree(tmp_path / "apart", tmp_path / "merged", dirs_exist_ok=True)
            shutil.rmtree(tmp_path / "apart")
        store = FolderStore(tmp_path / "merged")
        return find_standings(store, commit(head), {name: "runs"}, [name, *configured]).benchmarks[
            name
        ]

    return after


def test_of_first_nights_that_did_not_see_each_other_the_earliest_is_the_anchor(standing):
    others = [anchor(0, names=["other"])] * 3
    writers = [[anchor(2)], [*others[:1], anchor(1)], [*others, anchor(3)]]

    assert standing(*writers).anchor == commit(1)


def test_only_a_later_acceptance_undoes_an_acceptance(standing):
    unaware = [anchor(0, names=["other"])] * 3 + [anchor(5)]

    found = standing([anchor(0), anchor(1, "Why")], [anchor(0), anchor(2, "Why")], unaware)

    assert found.anchor == commit(2)


def test_the_record_that_makes_up_for_a_damaged_acceptance_is_in_force(standing, tmp_path):
    standing([anchor(0), anchor(1, "Why"), night(2, {1: case(0)}, anchor=1), anchor(1)])
    next((tmp_path / "merged").rglob("000002-*")).write_text("{")

    assert (standing().anchor, standing().unrecorded) == (commit(1), False)


SAME, WORSE = case(0), case(0.5, verdict="regressed")
OTHER = case(0.5, verdict="regressed", name="bench[n=2]")


@pytest.mark.parametrize(
    ("against", "failing", "later", "previous"),
    [
        ({0: SAME, 1: SAME}, False, [], 2),
        ({0: WORSE, 1: WORSE}, True, [], 2),
        ({0: WORSE, 1: SAME}, True, [], 2),
        ({0: SAME, 1: WORSE}, True, [], 1),
        ({0: WORSE, 1: OTHER}, True, [], 1),
        ({0: SAME, 1: WORSE}, True, [anchor(2, "Why")], 2),
    ],
)
def test_a_failure_that_the_anchor_does_not_show_is_no_baseline(
    standing, against, failing, later, previous
):
    last = night(2, against, previous=commit(1), failing=failing)

    assert standing([anchor(0), last, *later]).previous == commit(previous)


def test_an_old_name_is_found_behind_the_records_of_other_jobs(standing):
    records = [
        anchor(0, names=["old", "other"]),
        night(1, {0: SAME}, name="old", definition="runs"),
        night(1, {0: SAME}, name="other"),
    ]

    found = standing(records, configured=["other"])

    assert (found.renamed_from, found.anchor, found.previous) == ("old", commit(0), commit(1))


def test_an_old_name_is_given_away_once(standing):
    records = [
        anchor(0, names=["old", "other"]),
        night(1, {0: SAME}, name="old", definition="runs"),
        night(2, {0: SAME}, name="other", definition="runs", renamed_from="old"),
    ]

    assert standing(records, configured=["other"]).is_new


def test_a_night_without_the_anchor_adds_nothing_to_what_the_anchor_must_run(standing):
    records = [anchor(0), night(1, {0: SAME}), night(2, {1: case(0, name="bench[n=2]")})]

    assert standing(records).anchored_cases == {("", "time")}
