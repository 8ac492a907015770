"""A real JMH suite, as `init` sets it up, with planted slowdowns and with harmless edits.

Give it a clone of a Maven or Gradle project, JMH's names of the benchmarks to check, and the
methods in which they spend their time. A planted method does its work twice in 15 of 100 calls.
The targets: each case is caught in 9 of 10 checks, at most 1 of 40 harmless edits is red, and a
check settles all in a fifth of the time that JMH's own run of both commits takes. That run, which
also shows how large the plant really is, takes about 17 minutes a case. Builds are in both times.
"""

import argparse
import json
import os
import re
import shutil
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median

import yaml

from benchmarks.support.scratch import THIS_PERFWATCH, check, commit, repository, run

PERCENT = 15


def found(text: str, method: str) -> tuple[re.Match[str], int]:
    """The head of the first public method of that name, and where its body ends."""
    head = re.search(rf"public [^(;=]*?(\w+)\S* {method}\(([^)]*)\)[^{{;]*\{{", text)
    if not head:
        sys.exit(f"There is no public method {method}.")
    depth = 1
    for brace in re.finditer("[{}]", text[head.end() :]):
        depth += 1 if brace[0] == "{" else -1
        if not depth:
            break
    return head, head.end() + brace.end()


def slowed(text: str, method: str) -> str:
    head, _ = found(text, method)
    call = f"{method}({', '.join(re.findall(r'([A-Za-z0-9_]+) *(?:,|$)', head[2]))})"
    again = call if head[1] == "void" else f"{method}Kept = {call}"
    # The repeated call adds its own share, which is taken off too.
    fields = f"static int {method}Due; static Object {method}Kept; "
    due = f"if (({method}Due += {PERCENT}) >= 100) {{ {method}Due -= {100 + PERCENT}; {again}; }}"
    start = text.rfind("\n\n", 0, head.start()) + 1
    return text[:start] + fields + text[start : head.end()] + due + text[head.end() :]


def at_end(text: str, member: str) -> str:
    body, _, rest = text.rpartition("}")
    return f"{body}{member}\n}}{rest}"


def moved(text: str, method: str) -> str:
    head, end = found(text, method)
    start = text.rfind("\n\n", 0, head.start()) + 1
    return at_end(text[:start] + text[end:], text[start:end])


def edited(root: Path, methods: list[str], edit: Callable[[str, str], str]) -> dict[str, str]:
    files: dict[str, str] = {}
    for path, _, method in (each.rpartition(":") for each in methods):
        files[path] = edit(files.get(path) or (root / path).read_text(), method)
    return files


def harmless(root: Path, options: argparse.Namespace) -> Iterator[dict[str, str]]:
    yield edited(root, options.method, moved)
    owner = options.benchmark[0].rpartition(".")[0].replace(".", "/")
    source = next(root.glob(f"**/{owner}.java"))
    added = "@Benchmark public int added() { return hashCode(); }"
    yield {str(source.relative_to(root)): at_end(source.read_text(), added)}
    unused = "static int {}Unused(int x) {{ return 3 * x; }}"
    yield edited(root, options.method, lambda text, name: at_end(text, unused.format(name)))
    yield edited(root, options.method, lambda text, _: f"// A comment.\n{text}")


def checked(root: Path, tag: str, benchmarks: list[str], budget: str) -> dict:
    config = yaml.safe_load((root / "perfwatch.yml").read_text())
    names = [f"{suite}/{each}" for suite in list(config["benchmarks"])[:1] for each in benchmarks]
    flags = [*(f"--only={each}" for each in names), "--explain=false", f"--budget={budget}"]
    done, result, seconds = check(root, "base", tag, "--verbose", *flags)
    print(done.stdout, flush=True)
    cases = [case for each in result["benchmarks"] for case in each["cases"]]
    verdicts = {case["name"]: case["verdict"] for case in cases}
    return {"status": done.returncode, "seconds": seconds, "verdicts": verdicts}


def under_jmh(root: Path, benchmarks: list[str]) -> dict:
    config, started, scores = yaml.safe_load((root / "perfwatch.yml").read_text()), time.time(), {}
    places = next(iter(config["benchmarks"].values()))["jmh"]
    for tag in ("base", "planted"):
        run(root, "git", "worktree", "add", "--detach", tree := root.parent / tag, tag)
        run(tree, "sh", "-c", config["build"])
        patterns = [places] if isinstance(places, str) else places
        class_path = os.pathsep.join(str(path) for each in patterns for path in tree.glob(each))
        wanted = (f"^{re.escape(each)}$" for each in benchmarks)
        run(tree, "java", "-cp", class_path, "org.openjdk.jmh.Main", *wanted, "-rf", "json")
        for each in json.loads((tree / "jmh-result.json").read_text()):
            figures = [each["primaryMetric"][key] for key in ("score", "scoreError", "scoreUnit")]
            scores.setdefault(f"{each['benchmark']} {each.get('params', '')}", []).append(figures)
    return {"seconds": time.time() - started, "scores": scores}


def summary(log: dict[str, dict]) -> bool:
    planted, quiet = ([log[key] for key in log if kind in key] for kind in ("planted", "harmless"))
    met = True
    for name in planted[0]["verdicts"] if planted else ():
        caught = sum(each["verdicts"].get(name) == "regressed" for each in planted)
        print(f"{name}: caught in {caught} of {len(planted)}")
        met &= caught >= 0.9 * len(planted)
    if quiet:
        red = sum(each["status"] != 0 for each in quiet)
        settled = sum("inconclusive" not in each["verdicts"].values() for each in quiet)
        seconds = median(each["seconds"] for each in quiet)
        print(f"harmless: {red} red and {settled} settled of {len(quiet)}; median {seconds:.0f} s")
        met &= red <= len(quiet) / 40 and 2 * settled > len(quiet)
        if peer := log.get("jmh"):
            print(f"JMH: {peer['seconds']:.0f} s; ratio {seconds / peer['seconds']:.3f}")
            print(*(f"{name}: {scores}" for name, scores in peer["scores"].items()), sep="\n")
            met &= seconds <= peer["seconds"] / 5
    return met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clone", type=Path)
    parser.add_argument("--benchmark", action="append", required=True, metavar="CLASS.METHOD")
    parser.add_argument("--method", action="append", required=True, metavar="FILE:NAME")
    parser.add_argument("--planted", type=int, default=10, help="how many checks")
    parser.add_argument("--harmless", type=int, default=40, help="how many checks")
    parser.add_argument("--budget", default="10m")
    parser.add_argument("--no-jmh", action="store_true", help="leave out JMH's own run")
    parser.add_argument("--log", type=Path, required=True, help="a later run goes on from it")
    options = parser.parse_args()
    log = json.loads(options.log.read_text()) if options.log.exists() else {}
    with repository() as root:
        ignored = shutil.ignore_patterns(".git", "perfwatch.yml")
        shutil.copytree(options.clone, root, ignore=ignored, dirs_exist_ok=True)
        run(root, *THIS_PERFWATCH, "init")
        commit(root, "base", {})
        edits = {f"edit{at}": files for at, files in enumerate(harmless(root, options))}
        for tag, files in {**edits, "planted": edited(root, options.method, slowed)}.items():
            commit(root, tag, files)
            run(root, "git", "checkout", "--quiet", "base")
        tags = {f"planted {at}": "planted" for at in range(options.planted)}
        tags |= {f"harmless {at}": f"edit{at % len(edits)}" for at in range(options.harmless)}
        for key in [*tags, *["jmh"] * (not options.no_jmh)]:
            if key in tags and key not in log:
                log[key] = checked(root, tags[key], options.benchmark, options.budget)
            elif key not in log:
                log[key] = under_jmh(root, options.benchmark)
            options.log.write_text(json.dumps(log, indent=1))
    return int(not summary(log))


if __name__ == "__main__":
    sys.exit(main())
