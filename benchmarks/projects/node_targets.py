"""JavaScript projects under the config that `init` writes, beside `vitest bench --compare`.

Give it clones of jshttp/cookie or pillarjs/path-to-regexp with their packages. The targets: the
whole suite is settled in twice the time that vitest takes for both commits, and in half of it when
one function changes; a planted 15% is caught on each of three cases in 9 of 10 checks; and
harmless edits are red in at most 1 of 40 checks in all. vitest gives no verdict, so a case counts
as slower there if its mean is, by the same 5% and by more than both margins of error.

With --shipped, two slowdowns between releases on npm must be caught, and their lines named.
Results are kept in --cache, so a run that was stopped goes on where it was.
"""

import argparse
import json
import re
import shutil
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import median
from typing import NamedTuple

from benchmarks.support.published import download
from benchmarks.support.scratch import THIS_PERFWATCH, check, commit, repository, run


class Project(NamedTuple):
    # The file and the function that is made slower, and three cases that run little else.
    file: str
    slowed: str
    cases: tuple[str, ...]
    # What stands in for that function, which is renamed to `once`.
    slower: str
    # A function of that file, which is moved to its end.
    moved: str
    benchmarks: str


PROJECTS = {
    "cookie": Project(
        "src/index.ts",
        "parseCookie",
        tuple(f"*parseCookie > {each}" for each in ("decode", "10 cookies", "100 cookies")),
        # Twenty calls do the work of 23.
        """export function parseCookie(first: any, second?: any) {
          if ((owed += 3) >= 20) (owed -= 20), (globalThis.again = once(first, second));
          return once(first, second);
        }""",
        "endIndex",
        "src/parse-cookie.bench.ts",
    ),
    "path-to-regexp": Project(
        "src/index.ts",
        "match",
        tuple(f"*match > {each}" for each in ("multi segment", "multi pattern", "asterisk")),
        # 13 calls do the work of 15, which falls evenly on the six inputs of a case.
        """export function match(first: any, second?: any) {
          const matches = once(first, second);
          return (input: string) => {
            if ((owed += 2) >= 13) (owed -= 13), (globalThis.again = matches(input));
            return matches(input);
          };
        }""",
        "negate",
        "src/index.bench.ts",
    ),
}
HARMLESS = ("added", "moved")
SHIPPED = {
    "fast-xml-parser": (
        ("5.3.7", "5.5.9"),
        """import { XMLParser } from "../src/fxp.js";
        const item = (n) => `<item id="${n}"><name>Item ${n}</name><price>${n}.5</price></item>`;
        const text = `<items>${Array.from({ length: 100 }, (_, n) => item(n)).join("")}</items>`;
        export const bench_parse = () => new XMLParser({ ignoreAttributes: false }).parse(text);
        """,
    ),
    "marked": (
        ("18.0.10", "18.0.11"),
        r"""import { marked } from "../lib/marked.esm.js";
        const text = "\\[".repeat(2000);
        export const bench_brackets = () => marked.parse(text);
        """,
    ),
}


def edits(project: Project, root: Path) -> dict[str, dict[str, str]]:
    text, name = (root / project.file).read_text(), project.slowed
    renamed = re.sub(rf"export function {name}\b", "function once", text)
    pattern = rf"^(?:export )?function {project.moved}\(.*?^\}}\n"
    (function,) = re.findall(pattern, text, re.MULTILINE | re.DOTALL)
    added = '\nbench("added", () => void JSON.stringify({ a: [1] }));\ndescribe('
    benchmarks = (root / project.benchmarks).read_text().replace("\ndescribe(", added, 1)
    return {
        "planted": {project.file: f"{renamed}\nlet owed = 0;\n{project.slower}\n"},
        "added": {project.benchmarks: benchmarks},
        "moved": {project.file: text.replace(function, "") + function},
        # Only the function's own text changes.
        "one": {project.file: re.sub(rf"function {name}\(.*\{{", r"\g<0> let unused;", text)},
    }


def by_perfwatch(root: Path, edit: str, *flags: str) -> dict:
    done, result, seconds = check(root, "base", edit, "--explain", "false", *flags)
    cases = result["benchmarks"][0]["cases"]
    return {
        "seconds": seconds,
        "slower": [case["name"] for case in cases if case["verdict"] == "regressed"],
        "red": done.returncode != 0,
        "settled": not any(case["verdict"] in ("inconclusive", "flaky") for case in cases),
    }


def by_vitest(root: Path, edit: str) -> dict:
    files, started = [root.parent / f"{tag}.json" for tag in ("base", edit)], time.perf_counter()
    for file, more in zip(files, ([], ["--compare", files[0]]), strict=True):
        run(root, "git", "checkout", "--quiet", file.stem)
        run(root, "npx", "--no", "--", "vitest", "bench", "--run", "--outputJson", file, *more)
    seconds = time.perf_counter() - started
    run(root, "git", "checkout", "--quiet", "base")
    old, new = (dict(_means(file)) for file in files)
    slower = [
        name
        for name in old.keys() & new.keys()
        for (before, one), (after, other) in [(old[name], new[name])]
        if after - before > max(0.05 * before, one + other)
    ]
    return {"seconds": seconds, "slower": slower, "red": bool(slower), "settled": True}


def _means(path: Path) -> Iterator[tuple[str, tuple[float, float]]]:
    groups = (group for file in json.loads(path.read_text())["files"] for group in file["groups"])
    for group in groups:
        for each in (each for each in group["benchmarks"] if "mean" in each):
            yield f"{group['fullName']} > {each['name']}", (each["mean"], each["moe"])


def trials(
    root: Path, project: Project, options: argparse.Namespace
) -> Iterator[tuple[str, Callable[[], dict]]]:
    three = [word for case in project.cases for word in ("--only", f"vitest/{case}")]
    # A harmless edit must stay green when it is timed, so selection does not get to clear it.
    every = ["--select", "all", *three * options.three_cases]
    flags = {"planted": three, "added": every, "moved": every, "one": three * options.three_cases}
    for repeat in range(options.repeats):
        for edit in options.edits:
            yield f"perfwatch {edit} {repeat}", partial(by_perfwatch, root, edit, *flags[edit])
            if repeat < options.peer_repeats and edit != "one":
                yield f"vitest {edit} {repeat}", partial(by_vitest, root, edit)


def measure(clone: Path, name: str, options: argparse.Namespace) -> dict[str, dict]:
    store = options.cache / f"{name}.json"
    results = json.loads(store.read_text()) if store.exists() else {}
    with repository() as root:
        ignore = shutil.ignore_patterns(".git", "perfwatch.yml")
        shutil.copytree(clone, root, symlinks=True, ignore=ignore, dirs_exist_ok=True)
        run(root, *THIS_PERFWATCH, "init")
        commit(root, "base", {})
        for edit, files in edits(PROJECTS[name], root).items():
            commit(root, edit, files)
            run(root, "git", "checkout", "--quiet", "base")
        for key, trial in trials(root, PROJECTS[name], options):
            if key not in results:
                results[key] = trial()
                print(name, key, results[key], flush=True)
                store.write_text(json.dumps(results))
    return results


def summarise(name: str, results: dict[str, dict]) -> tuple[bool, list[bool]]:
    """Whether the project meets its own targets, and which harmless checks were red."""

    def of(tool: str, *edits: str) -> list[dict]:
        return [v for k, v in results.items() if k.split()[0] == tool and k.split()[1] in edits]

    def seconds(found: list[dict]) -> float:
        return median([each["seconds"] for each in found] or [float("nan")])

    met = True
    for tool in ("vitest", "perfwatch"):
        planted, harmless = of(tool, "planted"), of(tool, *HARMLESS)
        patterns = [re.escape(case).replace(r"\*", ".*") for case in PROJECTS[name].cases]
        caught = [
            sum(any(re.fullmatch(pattern, case) for case in each["slower"]) for each in planted)
            for pattern in patterns
        ]
        red, settled = ([each[key] for each in harmless] for key in ("red", "settled"))
        print(
            f"{name}, {tool}: caught {caught} of {len(planted)}; harmless: {sum(red)} red and "
            f"{sum(settled)} settled of {len(red)}, {seconds(harmless):.1f} s"
        )
        met = min(caught) >= 0.9 * len(planted) and all(settled)
    peer = seconds(of("vitest", *HARMLESS))
    whole, one = seconds(harmless) / peer, seconds(of("perfwatch", "one")) / peer
    print(f"{name}, of vitest's time: the whole suite {whole:.2f}, one function {one:.2f}")
    return met and whole <= 2 and one <= 0.5, red


def shipped(name: str, cache: Path) -> bool:
    (releases, workload), wanted = SHIPPED[name], {}
    with repository() as root:
        for tag, release in zip(("base", "slow"), releases, strict=True):
            run(root, "git", "rm", "-r", "--quiet", "--ignore-unmatch", ".")
            shutil.copytree(download("npm", name, release, cache), root, dirs_exist_ok=True)
            manifest = json.loads((root / "package.json").read_text())
            # Both get the later release's packages, so that only the project's own lines differ.
            wanted |= manifest.get("dependencies", {})
            files = {"package.json": '{"type": "module"}', "bench/workload.js": workload}
            commit(root, tag, files | {".gitignore": "node_modules\nperfwatch.yml\n.github\n"})
        if packages := [f"{each}@{version}" for each, version in wanted.items()]:
            run(root, "npm", "install", "--no-save", "--no-audit", "--no-fund", *packages)
        run(root, *THIS_PERFWATCH, "init")
        done, result, seconds = check(root, "base", "slow")
    print(f"{done.stdout}{name}: {seconds:.0f} s", flush=True)
    return done.returncode == 1 and bool(result["benchmarks"][0]["causes"])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clones", nargs="*", type=Path)
    parser.add_argument("--cache", type=Path, required=True)
    parser.add_argument("--shipped", nargs="*", choices=SHIPPED, default=[*SHIPPED])
    parser.add_argument("--edits", nargs="+", default=["planted", *HARMLESS, "one"])
    parser.add_argument("--repeats", type=int, default=10, help="checks of each edit")
    parser.add_argument("--peer-repeats", type=int, default=10, help="of them, with vitest")
    parser.add_argument("--three-cases", action="store_true", help="a trial: no whole suites")
    options = parser.parse_args()
    options.cache = options.cache.resolve()
    options.cache.mkdir(parents=True, exist_ok=True)
    met, alarms = [shipped(name, options.cache) for name in options.shipped], []
    for clone in options.clones:
        name = json.loads((clone / "package.json").read_text())["name"]
        is_met, red = summarise(name, measure(clone, name, options))
        met.append(is_met)
        alarms += red
    return int(not all(met) or sum(alarms) > len(alarms) / 40)


if __name__ == "__main__":
    sys.exit(main())
