"""CI files that perfwatch writes for its users: the samples, with a project's steps filled in."""

import re
import textwrap
from collections.abc import Iterator, Sequence
from importlib.resources import files
from typing import NamedTuple

import yaml

from perfwatch.model.ci_setup import CiSetup, SetupAction

_GAP = re.compile(r"^( *)# Install what your benchmarks need here\.\n", re.MULTILINE)
_NO_ADDRESS = r"( *# (?:HOST and )?OWNER (?:is a|are) placeholder.*\n *#.*\n)"
_CACHE = "actions/cache", "27d5ce7f107fe9357f9df03efb73ab90386fccae", "v5.0.5"
_GITLAB_CACHE = "$CI_PROJECT_DIR/.cache/perfwatch"


class GitAddress(NamedTuple):
    """Where a job can get perfwatch over HTTPS."""

    host: str
    # Such as owner/perfwatch.
    path: str
    commit: str


def pull_request_workflow(setups: Sequence[CiSetup] = (), own: GitAddress | None = None) -> str:
    """The GitHub workflow that gates every pull request."""
    text = _filled(_sample("pull-request.yml"), "".join(_github_steps(setups)))
    if own and own.host == "github.com":
        uses = f"{own.path}@{own.commit}"
        text = re.sub(rf"{_NO_ADDRESS}( *- uses: )OWNER.*", lambda old: old[2] + uses, text)
    return text


def gitlab_jobs(
    setups: Sequence[CiSetup] = (), own: GitAddress | None = None, *, alone: bool = False
) -> str:
    """`alone` if the project has no other jobs."""
    # A language that Debian's packages cannot bring comes first.
    with_image = sorted((e for e in setups if e.image), key=lambda e: bool(e.instead_of_image))
    packages = [name for each in with_image[1:] for name in each.instead_of_image]
    lines = list(_apt([*packages, *(name for each in setups for name in each.packages)]))
    for each in setups:
        lines += [*each.commands, *(f'export {n}="$PWD/{v}"' for n, v in each.variables.items())]
        lines += [f'export PATH="$PWD/{each.programs}:$PATH"'] * bool(each.programs)
    text = _filled(_sample("gitlab-ci.yml"), _yaml(lines) if lines else "")
    moved = {
        cache.variable: cache.value.format(f"{_GITLAB_CACHE}/{cache.variable.lower()}")
        for each in setups
        for cache in each.caches
    }
    if moved:
        text = text.replace("  cache:\n", textwrap.indent(_yaml(moved), "    ") + "  cache:\n", 1)
    if with_image:
        text = re.sub(r"(?m)(?<=^  image: ).*", with_image[0].image, text, count=1)
    if alone:
        text = re.sub(r"(?m)(^  #.*\n)*^  stage: \.post", "  stage: test", text)
    if own:
        source = f"git+https://{own.host}/{own.path}.git@{own.commit}"
        text = re.sub(rf"{_NO_ADDRESS}( *\w+: )git\+.*", lambda old: old[2] + source, text)
    return text


def _sample(name: str) -> str:
    return files("perfwatch.forges").joinpath(name).read_text(encoding="utf-8")


def _filled(sample: str, steps: str) -> str:
    return _GAP.sub(lambda gap: textwrap.indent(steps, gap[1]), sample) if steps else sample


def _github_steps(setups: Sequence[CiSetup]) -> Iterator[str]:
    for each in setups:
        if each.action:
            yield _using(each.action)
        if each.caches:
            start = f"perfwatch-{each.name.lower()}-${{{{ runner.os }}}}-"
            patterns = ", ".join(f"'**/{name}'" for name in each.listed_in)
            inputs = {
                "path": "\n".join(dict.fromkeys(cache.folder for cache in each.caches)),
                "key": f"{start}${{{{ hashFiles({patterns}) }}}}",
                "restore-keys": start,
            }
            yield _using(SetupAction(*_CACHE, inputs))
        lines = [*_apt(each.packages, "sudo "), *each.commands]
        lines += [f'echo "{n}=$PWD/{v}" >> "$GITHUB_ENV"' for n, v in each.variables.items()]
        lines += [f'echo "$PWD/{each.programs}" >> "$GITHUB_PATH"'] * bool(each.programs)
        if lines:
            yield _yaml([{"name": f"Install for {each.name}", "run": "\n".join(lines)}])


def _using(action: SetupAction) -> str:
    inputs = textwrap.indent(_yaml({"with": dict(action.inputs)}), "  ")
    return f"- uses: {action.name}@{action.commit} # {action.release}\n{inputs}"


def _apt(packages: Sequence[str], prefix: str = "") -> Iterator[str]:
    if packages:
        yield f"{prefix}apt-get update -qq"
        yield f"{prefix}apt-get install -qq {' '.join(packages)}"


class _BlockDumper(yaml.SafeDumper):
    """Writes a text of several lines as a block, as people do."""

    def represent_scalar(self, tag: str, value: str, style: str | None = None) -> yaml.ScalarNode:
        if "\n" in value:
            return super().represent_scalar(tag, f"{value}\n", "|")
        return super().represent_scalar(tag, value, style)


def _yaml(tree: object) -> str:
    return yaml.dump(tree, Dumper=_BlockDumper, sort_keys=False, allow_unicode=True, width=10_000)
