"""`--only`, `--exclude`, `--select` and `--build`, and how cases are dealt to shards."""

import random
from collections import Counter

import pytest

from perfwatch.errors import ConfigError
from perfwatch.measure.selection import Selection, ShardPart
from perfwatch.workflows.shared.project import Options, open_project

CONFIG = """
select: changed
benchmarks:
  parse: {command: "echo {size}", params: {size: [1, 2]}}
  suite: {python: benchmarks}
"""


@pytest.fixture
def project(repo):
    repo.commit({"perfwatch.yml": CONFIG})
    return lambda **options: open_project(repo.root, Options(**options))


@pytest.mark.parametrize(
    ("selection", "wanted"),
    [
        (Selection(), True),
        (Selection(only=["s/graphs.time_a"]), True),
        (Selection(only=["s/graphs"]), True),
        (Selection(only=["s/*.time_a"]), True),
        (Selection(only=["s/trees.*"]), False),
        (Selection(only=["s/gr"]), False),
        (Selection(exclude=["s/graphs"]), False),
        (Selection(exclude=["s/graphs.*"]), False),
        (Selection(exclude=["*graphs*"]), False),
        (Selection(exclude=["s/graphs.time_b", "s/graphs.?", "s/graphs2*"]), True),
    ],
)
def test_a_module_is_passed_over_only_if_none_of_its_cases_is_taken(selection, wanted):
    assert selection.may_take_under("s/graphs.") is wanted
    assert selection.takes("s/graphs.time_a[n=1]", "s/graphs.time_a", "s/graphs") is wanted


@pytest.mark.parametrize(
    ("exclude", "left"),
    [
        ("parse", {"suite": (["suite"], [])}),
        ("suite/*", {"parse": (["parse[size=1]", "parse[size=2]"], [])}),
        ("*size=1]", {"parse": (["parse[size=2]"], []), "suite": (["suite"], ["*size=1]"])}),
    ],
)
def test_exclude_leaves_out_benchmarks_and_jobs_and_reaches_into_suites(project, exclude, left):
    plans = project(exclude=[exclude]).plans
    assert {plan.name: (list(plan.tasks), plan.selection.exclude) for plan in plans} == left


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"exclude": ["prase"]}, "matches nothing"),
        ({"only": ["*time_sort"]}, "selects nothing.*starts with its name"),
        ({"exclude": ["*"]}, "leaves nothing"),
        ({"select": "some"}, "all or changed"),
        ({"build": " "}, "--build is empty"),
    ],
)
def test_a_slip_in_a_flag_is_refused(project, options, message):
    with pytest.raises(ConfigError, match=message):
        project(**options)


def test_only_a_check_clears_cases_without_timing_them(project):
    assert {plan.select for plan in project().plans} == {"all"}
    assert {plan.select for plan in project().for_check().plans} == {"changed"}
    assert {plan.select for plan in project(select="all").for_check().plans} == {"all"}


def test_the_line_to_reproduce_repeats_the_flags(project):
    opened = project(exclude=["parse"], select="all", build="make -j2", seed=1).for_check()
    assert opened.config.build == "make -j2"
    assert opened.command_line("check") == (
        "perfwatch check --exclude parse --select all --build 'make -j2' --seed 1"
    )


@pytest.mark.parametrize("seats", [1, 2, 3, 4, 7])
@pytest.mark.parametrize("sizes", [1, 3, 4, 5])
def test_shards_get_every_case_once_and_even_loads_in_whatever_order_they_list(seats, sizes):
    names = [f"s/m.time_{each}[n={size}]" for each in range(28) for size in range(sizes)]
    hands = [
        Selection(shard_part=ShardPart(seat, seats)).share(
            random.Random(seat).sample(names, len(names))
        )
        for seat in range(seats)
    ]
    assert Counter(name for hand in hands for name in hand) == Counter(names)
    assert max(map(len, hands)) - min(map(len, hands)) <= 1
    largest = [sum(name.endswith(f"={sizes - 1}]") for name in hand) for hand in hands]
    assert max(largest) <= 28 / seats + 2


def _hands(sizes, seats):
    names = [f"m{at}.time_{each}" for at, size in enumerate(sizes) for each in range(size)]
    hands = [
        Selection(shard_part=ShardPart(seat, seats)).share(
            random.Random(seat).sample(names, len(names)), lambda name: name.partition(".")[0]
        )
        for seat in range(seats)
    ]
    assert Counter(name for hand in hands for name in hand) == Counter(names)
    return [Counter(name.partition(".")[0] for name in hand) for hand in hands]


def test_a_small_module_is_imported_by_one_shard_and_a_large_one_is_spread():
    hands = _hands([80] + [10] * 8, seats=4)
    assert [(hand["m0"], len(hand), hand.total()) for hand in hands] == [(20, 3, 40)] * 4


@pytest.mark.parametrize("seed", range(20))
def test_no_shard_gets_far_more_than_its_share_whatever_the_sizes_of_the_modules(seed):
    chance = random.Random(seed)
    sizes = [chance.randint(1, 60) for _ in range(chance.randint(1, 15))]
    seats = chance.randint(2, 8)
    assert max(hand.total() for hand in _hands(sizes, seats)) <= 1.5 * sum(sizes) / seats + 1
