"""Whether the sides load the same modules, and the same versions of those outside their trees."""

import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from perfwatch.adapters.python.reach.difference import Difference
from perfwatch.measure.reach.trees import differing_paths, differs

# By a name that is the same on both sides: the file or the package's folder.
Places = Mapping[str, str]


def is_installed(path: str) -> bool:
    return "-packages" in path


def mirrored(difference: Difference, places: Places) -> Places:
    """Where the baseline has what the candidate loaded. Each side has a folder round its tree."""
    old, new = difference.roots["baseline"], difference.roots["candidate"]
    return {
        name: place.replace(str(new), str(old)).replace(str(new.parent), str(old.parent))
        for name, place in places.items()
    }


def differing_places(difference: Difference, old: Places, new: Places) -> Iterator[str]:
    """What is in a tree is left to the `difference`, apart from dependencies that changed."""
    with_installed = difference.has_dependencies
    roots = tuple(f"{root}{os.sep}" for root in difference.roots.values())
    for name in old.keys() | new.keys():
        place = new.get(name) or old[name]
        is_in_tree = place.startswith(roots) and not (with_installed and is_installed(place))
        if name not in old or name not in new:
            if not is_in_tree or is_installed(place) or difference.is_on_both(name):
                yield name
        elif not is_in_tree and _differ(Path(old[name]), Path(new[name])):
            yield name


def joined(parts: Iterable[Places]) -> Places:
    return {name: place for part in parts for name, place in part.items()}


def _differ(old: Path, new: Path) -> bool:
    if old.resolve() == new.resolve():
        return False
    if old.name != new.name:
        return True
    # Each may hold the path of its own side, which is what the two do not have in common.
    pairs = zip(old.parts[::-1], new.parts[::-1], strict=False)
    shared = next(at for at, (one, other) in enumerate(pairs) if one != other)
    before, after, path = (
        old.parents[shared - 1],
        new.parents[shared - 1],
        Path(*new.parts[-shared:]),
    )
    return differs(before, after, str(path)) or any(differing_paths(before, after, str(path)))
