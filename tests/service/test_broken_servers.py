"""A broken server is never a fast one."""

import os
import select
import socket

import pytest

from perfwatch.measure.service import server
from tests.support.repos import PYTHON

FINE = {"/a": {}}


def failures(outcome):
    assert (outcome.status, outcome.verdicts) == (2, {"api": "failed"})
    return {each["side"]: each for each in outcome.result["benchmarks"][0]["failures"]}


@pytest.mark.parametrize(
    ("route", "reason", "log"),
    [
        ({"status": 500}, "answered GET /a with status 500, not 2xx", '"GET /a HTTP/1.1" 500'),
        ({"dies_at": 4}, "exited with status 3", "out of luck"),
        pytest.param({"size": 9, "sends": 3}, "no whole answer", "200", marks=pytest.mark.slow),
    ],
)
def test_the_candidate_fails_with_the_end_of_its_log(service, route, reason, log):
    outcome = service.check(FINE, {"/a": route})
    ((side, failure),) = failures(outcome).items()
    assert (side, failure["case"]) == ("candidate", "api/a")
    assert reason in failure["reason"]
    assert log in failure["output"]
    assert log in outcome.stdout


@pytest.mark.slow
@pytest.mark.parametrize("new", [{}, {"status": 404}])
def test_errors_on_the_baseline_or_on_both_sides_fail_too(service, new):
    outcome = service.check({"/a": {"status": 404}}, {"/a": new})
    assert set(failures(outcome)) == ({"baseline", "candidate"} if new else {"baseline"})


@pytest.mark.slow
def test_the_other_requests_are_still_judged(service):
    outcome = service.check({"/a": {}, "/b": {}}, {"/a": {"dies_at": 1}, "/b": {}})
    verdicts = {case["name"]: case["verdict"] for case in outcome.cases}
    assert verdicts["api/a"] == "failed"
    assert verdicts["api/b"] in ("unchanged", "improved")


def test_a_request_that_meets_a_closed_connection_is_sent_again(service):
    routes = {"protocol": "HTTP/1.1", "/a": {"hangs_up": 0.005}}
    outcome = service.check(routes, routes, requests=[{"path": "/a", "method": "POST"}])
    assert (outcome.status, outcome.result["benchmarks"][0]["failures"]) == (0, [])


@pytest.mark.slow
def test_one_that_was_read_and_dropped_is_not(service):
    kept_open = {"protocol": "HTTP/1.1"}
    outcome = service.check(kept_open | FINE, kept_open | {"/a": {"raises_at": 3}})
    assert "no whole answer" in failures(outcome)["candidate"]["reason"]


@pytest.mark.slow
def test_a_hang_is_a_timeout(service):
    outcome = service.check(FINE, {"/a": {"sleeps": 600}}, timeout="5s")
    failure = failures(outcome)["candidate"]
    assert failure["kind"] == "timeout"
    assert "did not answer GET /a in 5 s" in failure["reason"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"serve": "echo {port} >&2; exit 4"}, "exited with status 4"),
        ({"serve": f"{PYTHON} -c 'import time; time.sleep(60)' {{port}} &"}, "in the foreground"),
        ({"serve": "sleep 60 {port}", "timeout": "0.2s"}, "nothing listens on its port"),
        ({"ready": "/missing", "timeout": "5s"}, "GET /missing gave status 404"),
    ],
)
def test_a_server_that_does_not_start_fails_every_request(service, settings, reason):
    outcome = service.check({"/a": {}, "/b": {}}, {"/a": {}, "/b": {}}, **settings)
    assert [reason in each["reason"] for each in failures(outcome).values()] == [True, True]
    assert [case["verdict"] for case in outcome.cases] == ["failed", "failed"]
    assert outcome.stdout.count(reason) <= 2


def test_neither_a_redirect_nor_a_proxy_is_followed(service, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as elsewhere:
        url = f"http://127.0.0.1:{elsewhere.getsockname()[1]}/"
        for name in ("http_proxy", "HTTP_PROXY", "ALL_PROXY"):
            monkeypatch.setenv(name, url)
        outcome = service.check(FINE, {"/a": {"status": 302, "location": url}})
        assert not select.select([elsewhere], [], [], 0)[0]
    assert "status 302" in failures(outcome)["candidate"]["reason"]


@pytest.mark.slow
def test_no_request_goes_to_a_port_that_another_process_took(service, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as other:
        free = server._two_free_ports
        monkeypatch.setattr(server, "_two_free_ports", lambda: (other.getsockname()[1], free()[0]))
        serve = f"{service.SERVE} || sleep 60"
        outcome = service.check(FINE, FINE, serve=serve, ready="/a")
        while select.select([other], [], [], 0)[0]:
            with other.accept()[0] as connection:
                assert connection.recv(1) == b""
    assert all("did not start" in each["reason"] for each in failures(outcome).values())


@pytest.mark.slow
def test_a_daemon_ends_with_its_server(service, tmp_path):
    pids = tmp_path / "pids"
    serve = f"(setsid sh -c 'echo $$ >> {pids}; exec sleep 600' &); {service.SERVE}"
    assert service.check(FINE, FINE, serve=serve).status == 0
    started = {*map(int, pids.read_text().split()), *(each["pid"] for each in service.journal)}
    assert len(started) >= 24
    assert not [pid for pid in started if os.path.exists(f"/proc/{pid}")]


@pytest.mark.slow
def test_an_answer_of_another_size_is_noted(service):
    outcome = service.check(
        {"/a": {"size": 900}, "/b": {"size": 900}}, {"/a": {}, "/b": {"size": 950}}
    )
    (note,) = outcome.result["benchmarks"][0]["notes"]
    assert "api/a went from 900 B to 2 B" in note
    assert "went from 900 B" in outcome.stdout


@pytest.mark.slow
@pytest.mark.parametrize(
    ("route", "command", "reason"),
    [
        ({"status": 500}, "", "exited with status 1"),
        ({"dies_at": 2}, " || true", "exited with status 3"),
    ],
)
def test_a_load_generator_cannot_hide_a_broken_server(service, route, command, reason):
    load = f"{PYTHON} -c 'import sys, urllib.request as r; r.urlopen(sys.argv[1])' {{url}}/a"
    outcome = service.check(FINE, {"/a": route}, command=load + command, env={"no_proxy": "*"})
    failure = failures(outcome)["candidate"]
    assert reason in failure["reason"]
    assert "GET /a" in failure["output"]


@pytest.mark.slow
def test_a_server_imports_its_sides_package_and_not_an_installed_copy(service, tmp_path):
    (tmp_path / "installed" / "shop").mkdir(parents=True)
    (tmp_path / "installed" / "shop" / "__init__.py").write_text("")
    settings = {
        "serve": f"{PYTHON} -c 'import shop, server' {{port}}",
        "env": {"PYTHONPATH": str(tmp_path / "installed")},
    }
    service.commit(FINE, {"src/shop/__init__.py": ""}, **settings)
    service.commit(FINE, {"src/shop/__init__.py": "raise SystemExit('my own')"}, **settings)
    assert "my own" in failures(service.repo.check("HEAD~1", "HEAD"))["candidate"]["output"]


@pytest.mark.slow
def test_an_installed_server_that_reads_nothing_of_the_tree_is_refused(service, tmp_path):
    service.commit(FINE)
    installed = tmp_path / "bin"
    installed.mkdir()
    for name in ("server.py", "routes.json"):
        (installed / name).write_text((service.repo.root / name).read_text())
    (installed / "shop").write_text(f'#!/bin/sh\ncd {installed} && exec {PYTHON} server.py "$1"\n')
    (installed / "shop").chmod(0o755)
    outcome = service.check(FINE, {"/a": {"sleeps": 1}}, serve=f"{installed}/shop {{port}}")
    assert "uses nothing of its side's tree" in failures(outcome)["baseline"]["reason"]
