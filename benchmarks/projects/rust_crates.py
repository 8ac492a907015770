"""Published crates under the config that `init` writes, beside `cargo bench`.

The targets: a Criterion suite is settled in a fifth of the time that `cargo bench` takes for both
commits; a planted 10% is caught on each of three cases in 9 of 10 checks; and harmless edits are
red in at most 1 of 40 checks in all. Builds are left out of both tools' times, and each commit is
built once. Criterion's verdict is that of its saved baseline. Results are kept in --cache, so a
run that was stopped goes on where it was. The plant repeats every tenth call. It also changes how
the function is compiled, so read its real size from the changes that are printed.
"""

import argparse
import json
import os
import re
import shutil
import sys
import time
from pathlib import Path
from statistics import median
from typing import NamedTuple

from benchmarks.support.published import download
from benchmarks.support.scratch import THIS_PERFWATCH, commit, repository, run
from perfwatch.workflows.shared.lab import Lab, open_lab
from perfwatch.workflows.shared.project import Options, open_project


class Crate(NamedTuple):
    release: str
    # The file, the start of the functions that are made slower, and how each calls itself again.
    file: str
    slowed: dict[str, str]
    # How the names of three cases that run them end.
    cases: tuple[str, ...]
    # A file and a function in it, which is moved to its end.
    moved: tuple[str, str]
    is_criterion: bool = True


CRATES = {
    "semver": Crate(
        "1.0.28",
        "src/parse.rs",
        {"fn from_str(": "Self::from_str(black_box(text))"},
        ("parse Prerelease", "parse Version", "parse VersionReq"),
        ("src/parse.rs", "numeric_identifier"),
    ),
    "httpdate": Crate(
        "1.0.4",
        "src/lib.rs",
        {"pub fn parse_http_date(": "parse_http_date(black_box(s))"},
        ("parse_imf_fixdate", "parse_rfc850_date", "parse_asctime"),
        ("src/date.rs", "parse_imf_fixdate"),
    ),
    "strsim": Crate(
        "0.11.1",
        "src/lib.rs",
        {
            f"pub fn {name}(": f"{name}(black_box(a), b)"
            for name in ("jaro", "levenshtein", "osa_distance")
        },
        ("bench_jaro", "bench_levenshtein", "bench_osa_distance"),
        ("src/lib.rs", "damerau_levenshtein_impl"),
        is_criterion=False,
    ),
}
HARMLESS = ("added", "moved")
# True for one call in eleven, the repeated call among them: ten calls do the work of eleven.
AGAIN = """
fn again() -> bool {
    use std::sync::atomic::{AtomicU8, Ordering::Relaxed};
    static LEFT: AtomicU8 = AtomicU8::new(10);
    let left = LEFT.load(Relaxed);
    LEFT.store(left.checked_sub(1).unwrap_or(10), Relaxed);
    left == 0
}
"""


def edits(crate: Crate, root: Path) -> dict[str, dict[str, str]]:
    slower = (root / crate.file).read_text()
    for start, call in crate.slowed.items():
        twice = f" if again() {{ use std::hint::black_box; let _ = black_box({call}); }}"
        slower = re.sub(rf"{re.escape(start)}.*\{{", rf"\g<0>{twice}", slower)
    (file,) = root.glob("benches/*.rs")
    added = file.read_text()
    if crate.is_criterion:
        one = 'c.bench_function("added", |b| b.iter(|| 7.to_string()));'
        added = added.replace("c.bench_function(", f"{one}\nc.bench_function(", 1)
    else:
        added += "#[bench]\nfn added(b: &mut Bencher) { b.iter(|| 7.to_string()) }\n"
    path, name = crate.moved
    text = (root / path).read_text()
    (function,) = re.findall(rf"^fn {name}\b.*?^\}}\n", text, re.MULTILINE | re.DOTALL)
    return {
        "planted": {crate.file: slower + AGAIN},
        "added": {str(file.relative_to(root)): added},
        "moved": {path: text.replace(function, "") + function},
    }


def by_perfwatch(lab: Lab, edit: str, seed: int) -> dict:
    old, new = lab.workspace.commit("base"), lab.workspace.commit(edit)
    lab.sites(old, new, new)
    result = lab.compare(old, new, policy=lab.project.policy.model_copy(update={"seed": seed}))
    (suite,) = result.benchmarks
    cases = json.loads(suite.model_dump_json())["cases"]
    print(*(f"  {c['name']}: {c['verdict']} {c.get('change')}" for c in cases), sep="\n")
    return {
        "seconds": result.seconds,
        "slower": [case["name"] for case in cases if case["verdict"] == "regressed"],
        "red": suite.verdict in ("regressed", "failed"),
        "settled": not any(case["verdict"] in ("inconclusive", "flaky") for case in cases),
    }


def by_cargo(lab: Lab, edit: str, crate: Crate) -> dict:
    """libtest compares nothing, so it gives only its time."""
    root, seconds = lab.project.repository.root, 0.0
    env = os.environ | lab.project.config.env | {"CARGO_TARGET_DIR": str(root / "target")}
    cargo = ("cargo", "bench", *lab.project.plans[0].benchmark.cargo)
    for tag, flag in (("base", "--save-baseline"), (edit, "--baseline-lenient")):
        run(root, "git", "checkout", "--quiet", tag)
        run(root, *cargo, "--no-run", env=env)
        started = time.perf_counter()
        printed = run(root, *cargo, "--", *([flag, "base"] if crate.is_criterion else []), env=env)
        seconds += time.perf_counter() - started
    print(printed)
    parts = re.split(r"^(\S.*?)\s+time:", printed, flags=re.MULTILINE)[1:]
    reports = zip(parts[::2], parts[1::2], strict=True)
    slower = [name for name, report in reports if "has regressed" in report]
    return {"seconds": seconds, "slower": slower, "red": bool(slower), "settled": True}


def measure(name: str, options: argparse.Namespace) -> dict[str, dict]:
    """By tool, edit and repeat."""
    crate, store = CRATES[name], options.cache / f"{name}.json"
    results = json.loads(store.read_text()) if store.exists() else {}
    with repository() as root:
        source = download("crate", name, crate.release, options.cache)
        shutil.copytree(source, root, dirs_exist_ok=True)
        run(root, *THIS_PERFWATCH, "init")
        commit(root, "base", {".gitignore": "target\nCargo.lock\n"})
        for edit, files in edits(crate, root).items():
            commit(root, edit, files)
            run(root, "git", "checkout", "--quiet", "base")
        with open_lab(open_project(root, Options())) as lab:
            for edit in ("planted", *HARMLESS):
                for repeat in range(options.repeats):
                    for tool in ("perfwatch", "cargo")[: 1 + (repeat < options.peer_repeats)]:
                        if (key := f"{tool} {edit} {repeat}") not in results:
                            results[key] = (
                                by_cargo(lab, edit, crate)
                                if tool == "cargo"
                                else by_perfwatch(lab, edit, repeat)
                            )
                            print(name, key, results[key], flush=True)
                            store.write_text(json.dumps(results))
    return results


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("crates", nargs="*", default=["semver", "httpdate"], help=str([*CRATES]))
    parser.add_argument("--cache", type=Path, required=True)
    parser.add_argument("--repeats", type=int, default=10, help="checks of each edit")
    parser.add_argument("--peer-repeats", type=int, default=10, help="of them, with `cargo bench`")
    options = parser.parse_args()
    options.cache = options.cache.resolve()
    met, alarms = True, []
    for name in options.crates:
        results, crate, seconds = measure(name, options), CRATES[name], {}
        for tool in dict.fromkeys(key.split()[0] for key in results):
            planted, harmless = (
                [each for key, each in results.items() if re.match(f"{tool} ({edit}) ", key)]
                for edit in ("planted", "|".join(HARMLESS))
            )
            caught = [
                sum(any(slower.endswith(case) for slower in each["slower"]) for each in planted)
                for case in crate.cases
            ]
            red, settled = ([each[key] for each in harmless] for key in ("red", "settled"))
            seconds[tool] = median(each["seconds"] for each in harmless)
            verdicts = f"caught {caught} of {len(planted)}; harmless: {sum(red)} red and "
            verdicts += f"{sum(settled)} settled of {len(red)}, "
            has_verdicts = tool == "perfwatch" or crate.is_criterion
            print(f"{name}, {tool}: {verdicts * has_verdicts}{seconds[tool]:.1f} s")
            if tool == "perfwatch":
                alarms += red
                met &= min(caught) >= 0.9 * len(planted) and all(settled)
        if crate.is_criterion and "cargo" in seconds:
            met &= seconds["perfwatch"] <= seconds["cargo"] / 5
    return int(not met or sum(alarms) > len(alarms) / 40)


if __name__ == "__main__":
    sys.exit(main())
