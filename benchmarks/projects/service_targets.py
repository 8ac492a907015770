"""Two services with three endpoints each, under perfwatch and under wrk.

The Flask application is that of configs/service, and the Node server is service_server.js. In a
`slower` trial one endpoint of the three does about 10% more work. After each check, wrk loads one
side and then the other, for as long in all as the check took, and their median latencies are
compared. wrk's threshold is chosen afterwards, as the one that makes the fewest mistakes.

The targets: an unchanged service is cleared on `time` and `cpu` in 60 s, 19 of 20 slower ones are
caught, and none of 20 unchanged ones is red. A trial takes under a minute. Each is added to the
results file, so the script can be stopped and started again.
"""

import argparse
import json
import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import product
from pathlib import Path
from statistics import median
from urllib.request import ProxyHandler, build_opener

import yaml

from benchmarks.support.disturbances import MACHINES, machine
from benchmarks.support.scratch import check, commit, environment, repository

HERE = Path(__file__).parent
EXAMPLE = HERE.parents[1] / "configs" / "service"
SERVICES, CHANGES = ("flask", "node"), ("unchanged", "slower")
# Of the CPU time that the handler sees, such that the latency grows by 10%.
EXTRA = {"flask": 0.115, "node": 0.1}
CLEARED_IN_S = 60
SLOWED = """
from time import thread_time

EXTRA = 0
unslowed = app.wsgi_app


def slowed(environ, start_response):
    started = thread_time()
    answer = unslowed(environ, start_response)
    is_slowed = (environ["REQUEST_METHOD"], environ["PATH_INFO"]) == ("GET", "/orders")
    until = thread_time() + (thread_time() - started) * EXTRA * is_slowed
    while thread_time() < until:
        pass
    return answer


app.wsgi_app = slowed
"""
POST = """
wrk.method = "POST"
wrk.body = '{"customer": 7, "cents": 1250}'
wrk.headers["Content-Type"] = "application/json"
"""
LOADS = (("/orders", "median.lua"), ("/sales", "median.lua"), ("/orders", "post.lua"))


def make(root: Path, service: str) -> dict:
    """Tags `base` and each of the changes, and returns the config."""
    config = yaml.safe_load((EXAMPLE / "perfwatch.yml").read_text())
    del config["benchmarks"]["queries"]
    files = {name: (EXAMPLE / name).read_text() for name in ("seed.py", "median.lua")}
    files["post.lua"] = POST + files["median.lua"]
    name, source = "app.py", (EXAMPLE / "app.py").read_text() + SLOWED
    if service == "node":
        name, source = "server.js", (HERE / "service_server.js").read_text()
        config["benchmarks"]["api"]["serve"] = "node server.js {port}"
        del config["build"]
    commit(root, "base", {**files, name: source, "perfwatch.yml": yaml.safe_dump(config)})
    commit(root, "unchanged", {name: source + "\n"})
    commit(root, "slower", {name: source.replace("EXTRA = 0", f"EXTRA = {EXTRA[service]}")})
    return config


@contextmanager
def serving(root: Path, config: dict, tag: str) -> Iterator[str]:
    for command in ("git clean -qfdx", f"git checkout -q {tag}", config.get("build", "true")):
        subprocess.run(command, shell=True, cwd=root, env=environment(), check=True)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = config["benchmarks"]["api"]["serve"].replace("{port}", str(port))
    env = environment() | {"TMPDIR": str(root.parent)}
    url, opener = f"http://127.0.0.1:{port}", build_opener(ProxyHandler({}))
    with subprocess.Popen(
        command, shell=True, cwd=root, env=env, stderr=subprocess.DEVNULL, process_group=0
    ) as server:
        try:
            while server.poll() is None:
                with suppress(OSError), opener.open(f"{url}/health"):
                    break
                time.sleep(0.05)
            yield url
        finally:
            os.killpg(server.pid, 9)


def wrk_changes(root: Path, config: dict, change: str, seconds: float) -> list[float]:
    """For each endpoint. Starting the servers is not counted against its time."""
    each_s, medians = max(1, round(seconds / 2 / len(LOADS))), []
    for tag in ("base", change):
        with serving(root, config, tag) as url:
            for path, script in LOADS:
                command = ["wrk", "-t1", "-c1", f"-d{each_s}s", "-s", script, url + path]
                done = subprocess.run(command, cwd=root, check=True, capture_output=True)
                medians.append(float(done.stdout.split()[-1]))
    old, new = medians[: len(LOADS)], medians[len(LOADS) :]
    return [after / before - 1 for before, after in zip(old, new, strict=True)]


def trial(service: str, change: str, options: argparse.Namespace) -> dict:
    with repository() as root, machine(options.machine):
        config = make(root, service)
        done, result, seconds = check(root, "base", change, "--budget", options.budget)
        load = os.getloadavg()[0]
        by_wrk = None if options.no_wrk else wrk_changes(root, config, change, seconds)
    cases = result["benchmarks"][0]["cases"]
    times = [case for case in cases if case["metric"] == "time"]
    return {
        "service": service,
        "change": change,
        "machine": options.machine,
        "load": load,
        "status": done.returncode,
        "seconds": seconds,
        "verdicts": {f"{case['name']} {case['metric']}": case["verdict"] for case in cases},
        "pairs": max(len(case["baseline"]) for case in cases),
        "latency_ms": [1000 * median(case["baseline"] or [0]) for case in times],
        "estimate": (times[0]["change"] or {}).get("estimate"),
        "wrk": by_wrk,
    }


def is_cleared(row: dict) -> bool:
    return row["status"] == 0 and set(row["verdicts"].values()) == {"unchanged"}


def describe(row: dict) -> str:
    outcome = "cleared" if is_cleared(row) else ("unsettled", "red", "exit 2")[row["status"]]
    latencies = "/".join(f"{each:.1f}" for each in row["latency_ms"])
    by_wrk = " ".join(f"{each:+.0%}" for each in row["wrk"] or ())
    return (
        f"{row['service']:5} {row['change']:9} load {row['load']:4.1f}  {outcome:9} "
        f"{row['seconds']:3.0f} s {row['pairs']:3} pairs  {latencies} ms  "
        f"{row['estimate'] or 0:+.1%}  wrk {by_wrk or 'not run'}"
    )


def summarise(rows: list[dict]) -> bool:
    """Of one service. Returns whether its targets are met, as far as it was tried."""
    same, slower = ([row for row in rows if row["change"] == each] for each in CHANGES)
    red, caught = sum(row["status"] != 0 for row in same), sum(row["status"] == 1 for row in slower)
    quick = sum(is_cleared(row) and row["seconds"] <= CLEARED_IN_S for row in same)
    loads = [row["load"] for row in rows]
    print(f"\n{rows[0]['service']}, load {min(loads):.1f} to {max(loads):.1f}")
    print(f"  perfwatch  {red} of {len(same)} unchanged red, {caught} of {len(slower)} caught")
    print(f"             {quick} of {len(same)} unchanged cleared in {CLEARED_IN_S} s")
    for part in filter(None, (same, slower)):
        seconds = [row["seconds"] for row in part]
        print(
            f"             {part[0]['change']}: {median(row['estimate'] or 0 for row in part):+.1%}"
            f" in {median(seconds):.0f} s (at most {max(seconds):.0f})"
        )
    old, new = ([max(row["wrk"]) for row in part if row["wrk"]] for part in (same, slower))
    if old and new:
        alarms, misses, threshold = min(
            (
                (sum(each > limit for each in old), sum(each <= limit for each in new), limit)
                for limit in (percent / 100 for percent in range(1, 501))
            ),
            key=lambda score: (score[0] + score[1], score[0]),
        )
        print(
            f"  wrk        {alarms} of {len(old)} unchanged red, {len(new) - misses} of {len(new)} "
            f"caught, at its best threshold of {threshold:.0%}"
        )
    return not red and 20 * caught >= 19 * len(slower) and quick == len(same)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, help="a file of JSON lines, which is added to")
    parser.add_argument("--trials", type=int, default=20, help="for each service and change")
    parser.add_argument("--at-most", type=int, help="stop after this many new trials")
    parser.add_argument("--services", nargs="+", choices=SERVICES, default=SERVICES)
    parser.add_argument("--changes", nargs="+", choices=CHANGES, default=CHANGES)
    parser.add_argument("--machine", choices=MACHINES, default="quiet", help="what to add")
    parser.add_argument("--budget", default="2m")
    parser.add_argument("--no-wrk", action="store_true")
    options = parser.parse_args()
    options.results.touch()
    rows = list(map(json.loads, options.results.read_text().splitlines()))
    rows = [row for row in rows if row["machine"] == options.machine]
    due = [
        (service, change)
        for number, service, change in product(
            range(options.trials), options.services, options.changes
        )
        if number >= sum((row["service"], row["change"]) == (service, change) for row in rows)
    ]
    for service, change in due[: options.at_most]:
        rows.append(trial(service, change, options))
        with options.results.open("a") as file:
            print(json.dumps(rows[-1]), file=file)
        print(describe(rows[-1]), flush=True)
    parts = ([row for row in rows if row["service"] == service] for service in SERVICES)
    met = [summarise(part) for part in parts if part]
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
