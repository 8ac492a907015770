"""What a report may show of an input. An argument may hold a secret from the environment."""

import ast
from collections.abc import Iterable, Iterator
from contextlib import suppress

from perfwatch.adapters.python.grow.targets import parsed, strings_in
from perfwatch.checkout.git import Git
from perfwatch.errors import InputError
from perfwatch.files import MEGABYTE, read_text
from perfwatch.measure.process.site import Site

_LARGEST_HARMLESS_NUMBER = 999


class PublicTexts:
    def __init__(self, site: Site, likely: Iterable[str], own_making: Iterable[str]) -> None:
        """In the `likely` files, the values of strings count as well as their spelling."""
        self._root, self._likely, self._own = site.root, set(likely), "\n".join(own_making)
        tracked = Git(site.checkout).listing("ls-files", "-z")
        self._paths = sorted(tracked, key=lambda path: path not in self._likely)

    def cover(self, code: str) -> bool:
        """Whether each line of each constant in the code occurs in a tracked file."""
        tree = ast.parse(code)
        values = (each.value for each in ast.walk(tree) if isinstance(each, ast.Constant))
        numbers = (each for each in values if isinstance(each, int | float))
        pieces = {str(n) for n in numbers if isinstance(n, float) or n > _LARGEST_HARMLESS_NUMBER}
        for text in strings_in(tree):
            parts = text.replace("%d", "\n").replace("%%", "%").splitlines()
            pieces.update(part.strip() for part in parts if part.strip("\0 \t"))
        for text in self._texts():
            if not (pieces := {each for each in pieces if each not in text}):
                return True
        return False

    def _texts(self) -> Iterator[str]:
        yield self._own
        for path in self._paths:
            # A link may lead to a file that git ignores.
            if not (self._root / path).is_symlink():
                with suppress(InputError):
                    yield (text := read_text(self._root / path, 2 * MEGABYTE))
                    if path in self._likely:
                        yield "\n".join(strings_in(parsed(text)))
