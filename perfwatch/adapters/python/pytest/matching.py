"""Which test of one side is which of the other, and whether both were given the same. No I/O."""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Hashable, Sequence

from perfwatch.adapters.python.pytest.catalogue import Collected, Summary


def partners(baseline: Sequence[Collected], candidate: Sequence[Collected]) -> dict[str, Collected]:
    """The baseline's test for each node of the candidate that has one.

    By value before id, since an id may be no more than a place in a list. Where ids differ from
    run to run, by position.
    """
    counts = [Counter(test.function for test in tests) for tests in (baseline, candidate)]

    def keeps_places(test: Collected) -> bool:
        return counts[0][test.function] == counts[1][test.function]

    keys: list[Callable[[Collected], Hashable]] = [
        lambda test: (test.node, test.values),
        lambda test: (test.function, test.values),
        lambda test: (not test.is_numbered or keeps_places(test) or None) and test.node,
        lambda test: (keeps_places(test) or None) and (test.function, test.position),
    ]
    found: dict[str, Collected] = {}
    for key in keys:
        taken = {test.node for test in found.values()}
        waiting: dict[Hashable, deque[Collected]] = defaultdict(deque)
        for test in baseline:
            if test.node not in taken:
                waiting[key(test)].append(test)
        for test in candidate:
            if test.node not in found and key(test) is not None and waiting[key(test)]:
                found[test.node] = waiting[key(test)].popleft()
    return found


def same_values(
    one: Sequence[Summary], other: Sequence[Summary], *again: Sequence[Summary]
) -> bool:
    """`again` holds `one` and `other` from other processes.

    A value that differs there too, such as the time of day, is compared only by its size.
    """
    if any(len(each) != len(one) for each in (other, *again)):
        return False
    return all(
        old == new or (old[0] == new[0] and later not in ([], [old, new]))
        for old, new, *later in zip(one, other, *again, strict=True)
    )
