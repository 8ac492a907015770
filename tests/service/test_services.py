"""What is measured of a service, and the commands that measure it."""

import json
import os
import shutil
import socket
import threading
import time
from pathlib import Path

import pytest

from perfwatch.config.requests import Request
from perfwatch.measure.process.tree import Spent
from perfwatch.measure.service.client import Client
from perfwatch.measure.service.turns import without_queueing
from tests.support.repos import PYTHON, perfwatch

EXAMPLE = Path(__file__).parents[2] / "configs" / "service"
TWO = {"/a": {}, "/b": {}}
SLOW = {"sleeps": 0.02}


def having(verdict, outcome):
    return {(case["name"], case["metric"]) for case in outcome.cases if case["verdict"] == verdict}


@pytest.mark.parametrize(
    ("threads", "latency"),
    [
        ([], 10),
        ([(3, 0)], 10),
        ([(3, 6), (1, 9)], 4),
        # It also queued after answering.
        ([(3, 20)], 3),
        # It went on working after answering.
        ([(15, 0)], 10),
        ([(0, 20)], 10),
    ],
)
def test_the_queue_for_a_core_is_no_part_of_a_latency(threads, latency):
    assert without_queueing(10, (Spent(*each) for each in threads)) == latency


def test_a_client_that_is_slow_to_read_adds_nothing(monkeypatch):
    sent, read = threading.Event(), Client._read
    times = {}

    def answer(listener):
        with listener.accept()[0] as connection:
            connection.recv(4096)
            connection.sendall(b"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 200 OK\r\n\r\nabc")
        sent.set()

    def late(self, link, sent_ns, deadline):
        sent.wait()
        times["before reading"] = (time.time_ns() - sent_ns) / 1e9
        return read(self, link, sent_ns, deadline)

    monkeypatch.setattr(Client, "_read", late)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        client = Client(listener.getsockname()[1])
        threading.Thread(target=answer, args=[listener]).start()
        # The kernel starts to stamp packets a moment after it is asked to.
        time.sleep(0.3)
        got = client.ask(Request(path="/"), 60)
        client.close()
    assert (got.status, got.size, got.start) == (200, 3, b"abc")
    assert 0 < got.seconds < times["before reading"]


@pytest.mark.slow
@pytest.mark.parametrize("protocol", ["HTTP/1.0", "HTTP/1.1"])
def test_each_pair_has_fresh_servers_and_its_requests_share_a_seed(service, protocol):
    routes = {
        "protocol": protocol,
        "/a": {},
        "/caf%C3%A9%201": {"status": 404},
        "/up": {"after": 2},
    }
    requests = [
        {"path": "/a", "method": "POST", "json": {"item": 7}, "headers": {"x-key": "k"}},
        {"path": "/café 1", "method": "PUT", "body": "é", "status": 404},
    ]
    outcome = service.check(routes, routes, requests=requests, ready="/up", threshold="1h")
    first, second = outcome.cases
    assert (outcome.status, first["name"], second["name"]) == (0, "api/a", "api/café 1")
    assert first["seeds"] == second["seeds"]
    by_server = {}
    for each in service.journal:
        by_server.setdefault(each["pid"], []).append((each["line"], each["body"]))
    assert len(by_server) == 2 * len(set(first["seeds"])) == 2 * len(first["baseline"])
    expected = [("GET /up", "")] * 3 + [("POST /a", '{"item": 7}')] * 6
    assert {tuple(each) for each in by_server.values()} == {
        (*expected, *[("PUT /caf%C3%A9%201", "é")] * 6)
    }
    posts = [each for each in service.journal if each["line"] == "POST /a"]
    assert (posts[0]["headers"]["X-Key"], posts[0]["headers"]["Content-Type"]) == (
        "k",
        "application/json",
    )
    assert all(
        one["pid"] != other["pid"] for one, other in zip(posts[::2], posts[1::2], strict=True)
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("route", "regressed"),
    [
        (SLOW, {("api/a", "time"), ("api/a", "tail")}),
        ({"sleeps": 0.025, "every": 5}, {("api/a", "tail")}),
        ({"sleeps": 0.15, "every": 10}, {("api/a", "time"), ("api/a", "tail")}),
        ({"keeps": 150_000_000}, {("api", "memory")}),
    ],
)
def test_each_metric_sees_its_own_kind_of_change(service, route, regressed):
    limits = {"time": "10ms", "tail": "10ms", "cpu": "10ms", "memory": "100MB"}
    sides = {"/a": {}}, {"/a": route}
    outcome = service.check(
        *sides, "--exclude", "* (first call)", metrics=[*limits], threshold=limits
    )
    assert (outcome.status, having("regressed", outcome)) == (1, regressed)


@pytest.mark.slow
def test_a_slower_first_answer_is_a_case_that_can_be_named_and_explained(service):
    service.commit(TWO, {"other.py": "a = 1"}, threshold="50ms")
    service.commit({"/a": {}, "/b": {"first_sleeps": 0.2}}, {"other.py": "a = 2"}, threshold="50ms")
    outcome, name = service.repo.check("HEAD~1", "HEAD", "--explain", "false"), "api/b (first call)"
    verdicts = {case["name"]: case["verdict"] for case in outcome.cases}
    assert verdicts == {"api/a": "unchanged", "api/b": "unchanged", name: "regressed"}
    assert f"--only '{name}'" in outcome.stdout
    outcome = service.repo.run("explain", "HEAD~1", "HEAD", "--only", name)
    (cause,) = outcome.result["benchmarks"][0]["causes"]
    assert (cause["case"], cause["path"]) == (name, "routes.json")


@pytest.mark.slow
def test_a_first_call_that_is_named_leaves_the_servers_setup_to_earlier_requests(service):
    outcome = service.check(TWO, TWO, "--only", "api/b (first call)")
    assert having("unchanged", outcome) == {("api/b", "time"), ("api/b (first call)", "time")}
    by_server = {}
    for each in service.journal:
        by_server.setdefault(each["pid"], []).append(each["line"])
    assert set(map(tuple, by_server.values())) == {("GET /a", *["GET /b"] * 6)}


@pytest.mark.slow
def test_cpu_counts_children_that_have_ended(service):
    child = "import time\nwhile time.process_time() < 0.03: pass"
    outcome = service.check({"/a": {}}, {"/a": {"child": child}}, metrics="cpu", threshold="10ms")
    assert outcome.case["verdict"] == "regressed"
    assert min(outcome.case["candidate"]) > 0.025


@pytest.mark.slow
def test_only_a_thread_that_answers_alone_is_held_to_one_core(service):
    routes = {"/alone": {"sleeps": 0.001}, "/parallel": {"threads": 2}}
    assert service.check(routes, routes, threshold="1h").status == 0
    cores = {line: set() for line in ("GET /alone", "GET /parallel", "thread")}
    for each in service.journal:
        cores[each["line"]].add(each["cores"])
    every = len(os.sched_getaffinity(0))
    assert cores == {"GET /alone": {1, every}, "GET /parallel": {every}, "thread": {every}}


@pytest.mark.slow
def test_explain_names_the_file_that_slowed_a_request(service):
    service.commit({"/a": {}}, {"other.py": "a = 1"}, threshold="5ms")
    service.commit({"/a": SLOW}, {"other.py": "a = 2"}, threshold="5ms")
    outcome = service.repo.run("explain", "HEAD~1", "HEAD")
    (cause,) = outcome.result["benchmarks"][0]["causes"]
    assert (outcome.status, cause["case"], cause["path"]) == (1, "api/a", "routes.json")


@pytest.mark.slow
def test_requests_that_the_change_adds_or_drops_are_accounted_for(service):
    service.commit({"/a": {}, "/old": {}}, metrics=["time", "memory"])
    service.commit({"/new": {}, "/a": {}}, metrics=["time", "memory"])
    outcome = service.repo.check("HEAD~1", "HEAD")
    assert outcome.status == 0
    assert having("new", outcome) == {("api/new", "time")}
    assert having("removed", outcome) == {("api/old", "time")}
    assert outcome.result["tally"]["settled"] == 2
    assert "it edits the requests of api" in outcome.stdout


@pytest.mark.slow
def test_only_and_exclude_choose_requests(service):
    outcome = service.check(TWO, TWO, "--only", "api/b")
    assert (outcome.status, outcome.case["name"]) == (0, "api/b")
    assert service.repo.check("HEAD~1", "HEAD", "--exclude", "api/a").case["name"] == "api/b"
    assert {each["line"] for each in service.journal} == {"GET /b"}
    missed = service.repo.check("HEAD~1", "HEAD", "--only", "api/c")
    assert missed.status == 2
    assert "api/a, api/b" in missed.text


@pytest.mark.slow
def test_shards_split_the_requests(service, tmp_path):
    for routes in (TWO, {"/a": {}, "/b": SLOW}):
        service.commit(routes, metrics=["time", "memory"])
    for index in "12":
        shard = service.repo.check("HEAD~1", "HEAD", "--shard", f"{index}/2")
        assert 0 < len(shard.cases) < 3
        (tmp_path / index).write_text(json.dumps(shard.result))
    assert perfwatch("report", "1", "2", "--json", "merged", cwd=tmp_path).status == 1
    (merged,) = json.loads((tmp_path / "merged").read_text())["benchmarks"]
    assert [case["name"] for case in merged["cases"]] == ["api", "api/a", "api/b"]


@pytest.mark.slow
def test_bisect_and_nightly_find_a_slower_request(service):
    good = service.commit(TWO)
    assert service.repo.run("nightly").status == 0
    service.commit(TWO, {"notes": "1"})
    bad = service.commit({"/a": {}, "/b": SLOW})
    assert service.repo.run("nightly").status == 1
    assert service.repo.run("bisect", good, "HEAD").result["commit"] == bad


@pytest.mark.slow
def test_calibrate_forecasts_a_service(service, monkeypatch):
    monkeypatch.setattr("perfwatch.workflows.calibrate.SAMPLE_PAIRS", 10)
    service.commit({"/a": {}})
    outcome = service.repo.run("calibrate")
    assert (outcome.status, len(outcome.result["forecasts"])) == (0, 1)


@pytest.mark.slow
def test_a_load_generator_is_timed_against_its_own_sides_server(service):
    load = (
        "import socket, sys; link = socket.create_connection(('127.0.0.1', sys.argv[1])); "
        "link.sendall(b'GET /a HTTP/1.0\\r\\n\\r\\n'); link.makefile().read()"
    )
    settings = {"command": [*PYTHON.split(), "-c", load, "{port}"], "metrics": None}
    # This server takes one connection at a time, so the wait for `ready` must not keep its own.
    old = {"protocol": "HTTP/1.1", "/a": {}, "/up": {}}
    new = old | {"/a": {"sleeps": 0.2}}
    outcome = service.check(old, new, ready="/up", threshold="80ms", timeout="20s", **settings)
    assert having("regressed", outcome) == {("api", "time")}
    assert having("unchanged", outcome) == {("api", "cpu")}


def example(repo, old, new):
    shutil.copytree(EXAMPLE, repo.root, dirs_exist_ok=True)
    repo.commit({})
    source = (EXAMPLE / "app.py").read_text()
    assert old in source
    repo.commit({"app.py": source.replace(old, new, 1)})


def with_a_query_for_each_row(repo):
    one_more = "dict(db.execute('SELECT name FROM customers WHERE id = ?', [row[1]]).fetchone())"
    example(repo, "[dict(row) for", f"[dict(row) | {one_more} for")


@pytest.mark.slow
def test_the_example_fails_on_latency_and_on_the_query_count(repo):
    with_a_query_for_each_row(repo)
    outcome = repo.check("HEAD~1", "HEAD", "--alpha", "0.2", "--threshold", "30%")
    assert outcome.status == 1
    assert having("regressed", outcome) - {("api/orders (first call)", "time")} == {
        ("api/orders", "time"),
        ("api/orders", "cpu"),
        ("queries", "value"),
    }
    assert (outcome.cases[-1]["baseline"][0], outcome.cases[-1]["candidate"][0]) == (1, 601)


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("wrk"), reason="not installed: wrk")
def test_the_recipe_for_wrk_fails_the_side_that_answers_errors(repo):
    example(repo, "LIMIT 600", "LIMIT")
    outcome = repo.check("HEAD~1", "HEAD", "--config", "wrk.yml")
    sides = {each["side"] for each in outcome.result["benchmarks"][0]["failures"]}
    assert (outcome.status, sides) == (2, {"candidate"}), outcome.stdout
    assert "requests failed: status" in outcome.stdout
