"""One comment, kept up to date, whatever the API does."""

import time

import pytest

from perfwatch.errors import PerfwatchError
from perfwatch.forges.github import GitHub
from perfwatch.forges.http import PATIENCE_S
from perfwatch.forges.sticky import marker
from tests.support.explained import explained
from tests.support.forge import REPOSITORY, TOKEN, Fault
from tests.support.forge_results import FAILING, MERGE, PASSING, benchmark, result


def test_the_comment_is_made_once_and_then_updated_in_two_requests(publish, forge):
    assert publish(FAILING).status == 1
    assert publish(PASSING).status == 0
    assert "perfwatch passed" in forge.body
    assert forge.methods == ["GET", "POST", "GET", "PATCH"]


def test_each_config_has_its_own_comment_whatever_its_report_quotes(publish, forge):
    publish(result(benchmark(marker("perfwatch.yml")), config="web/perfwatch.yml"))
    publish(FAILING)
    publish(PASSING)
    assert ["passed" in each["body"] for each in forge.own] == [False, True]


def test_the_comment_is_found_behind_130_others_and_a_forged_marker(publish, forge):
    forged = f"{marker('perfwatch.yml')}\n<!-- run 99999 1 1 -->\nperfwatch passed"
    forge.add_comment(forged, login="someone")
    for _ in range(129):
        forge.add_comment("Looks good", login="someone")
    publish(PASSING)
    forge.requests.clear()
    publish(FAILING)
    assert "1 regressed" in forge.body
    assert forge.comments[0]["body"] == forged
    assert forge.methods == ["GET", "GET", "PATCH"]


def test_on_problem_stays_silent_until_there_is_one_and_then_reports_the_fix(publish, forge):
    publish(PASSING, "--comment", "on-problem")
    assert forge.comments == []
    publish(FAILING, "--comment", "on-problem")
    assert "1 regressed" in forge.body
    publish(PASSING, "--comment", "on-problem")
    assert "perfwatch passed" in forge.body


def test_never_asks_nothing_and_still_writes_the_summary(publish, forge):
    outcome = publish(FAILING, "--comment", "never")
    assert (outcome.status, forge.requests) == (1, [])
    assert "1 regressed" in outcome.job.summary


def test_an_older_run_does_not_overwrite_a_newer_one_even_when_run_again(publish, hub, forge):
    older = hub.job("pull_request", {"pull_request": {"number": 7}})
    older.env["GITHUB_RUN_ATTEMPT"] = "2"
    publish(FAILING.model_copy(update={"started": "2026-01-01T10:00:00+00:00"}))
    outcome = publish(
        PASSING.model_copy(update={"started": "2026-01-01T11:00:00+00:00"}), job=older
    )
    assert outcome.status == 0
    assert "1 regressed" in forge.body


def test_without_run_numbers_the_later_measurement_wins(publish, hub, forge):
    for each, hour in ((PASSING, 10), (FAILING, 12), (PASSING, 11)):
        job = hub.job("", {})
        del job.env["GITHUB_RUN_ID"]
        started = f"2026-01-01T{hour}:00:00+00:00"
        publish(each.model_copy(update={"started": started}), "--pull-request", "7", job=job)
    assert "1 regressed" in forge.body


def test_comments_left_by_racing_runs_become_one(publish, forge):
    publish(FAILING)
    forge.add_comment(forge.body)
    publish(PASSING)
    assert "perfwatch passed" in forge.body


@pytest.mark.parametrize("status", [502, None], ids=["502", "dropped"])
@pytest.mark.parametrize(
    ("stored", "methods"), [(True, "GET POST GET"), (False, "GET POST GET POST")]
)
def test_a_post_is_repeated_only_if_a_new_list_lacks_it(publish, forge, status, stored, methods):
    forge.faults.append(Fault("POST", status, stored=stored))
    outcome = publish(FAILING)
    assert "1 regressed" in forge.body
    assert forge.methods == methods.split()
    assert "could not comment" not in outcome.text


@pytest.mark.parametrize(
    ("fault", "seconds"),
    [
        (Fault("POST", 429, {"Retry-After": 7}), 7),
        (Fault("GET", 403, {"Retry-After": 3}), 3),
        (Fault("POST", 403, message="You have exceeded a secondary rate limit"), 60),
        (Fault("GET", 429), 60),
        (Fault("GET", None), 1),
    ],
)
def test_the_client_waits_as_long_as_it_is_asked_to(publish, forge, waits, fault, seconds):
    forge.faults.append(fault)
    publish(FAILING)
    assert waits == [seconds]
    assert "1 regressed" in forge.body


@pytest.mark.parametrize(("reset_in", "comments"), [(100, 1), (3000, 0)])
def test_a_spent_quota_is_awaited_only_if_it_returns_soon(
    publish, forge, waits, reset_in, comments
):
    headers = {"x-ratelimit-remaining": 0, "x-ratelimit-reset": int(time.time()) + reset_in}
    forge.faults.append(Fault("GET", 403, headers))
    publish(FAILING)
    assert len(forge.own) == len(waits) == comments
    assert all(60 < wait <= 100 for wait in waits)


@pytest.mark.parametrize(("published", "verdict"), [(PASSING, 0), (FAILING, 1)], ids=["0", "1"])
@pytest.mark.parametrize("status", [301, 403, 404, 422, 429, 500, None])
def test_a_failure_to_comment_is_noted_and_leaves_the_verdict(
    publish, forge, waits, published, verdict, status
):
    forge.faults.append(Fault("POST", status, times=1000))
    outcome = publish(published)
    assert outcome.status == verdict
    assert outcome.job.summary.startswith("### ")
    assert "could not comment" in outcome.job.summary
    assert ("two-workflow recipe" in outcome.job.summary) == (status == 403)
    assert sum(waits) <= PATIENCE_S
    assert forge.methods.count("POST") <= (4 if status in (429, 500, None) else 1)


@pytest.mark.parametrize("token", ["", "ghs_two\nlines", "ghs_wrong"])
def test_a_bad_token_leaves_the_verdict_and_is_not_printed(publish, hub, token):
    job = hub.job("pull_request", {"pull_request": {"number": 7}})
    job.env["GITHUB_TOKEN"] = token
    outcome = publish(PASSING, job=job)
    assert outcome.status == 0
    assert "could not comment" in outcome.stderr
    assert "ghs_" not in outcome.text + job.summary


def test_an_answer_that_is_not_the_apis_leaves_the_verdict(publish, forge):
    forge.faults.append(Fault("GET", 200))
    outcome = publish(PASSING)
    assert outcome.status == 0
    assert "Check the API's address" in outcome.stderr


@pytest.mark.parametrize(
    ("token", "login", "flags"),
    [("ghp_personal", "maintainer", ()), ("ghs_app", "app[bot]", ("--author", "app[bot]"))],
)
def test_other_tokens_find_their_own_comment(publish, hub, forge, token, login, flags):
    forge.token, forge.login = token, login
    for each in (FAILING, PASSING):
        job = hub.job("pull_request", {"pull_request": {"number": 7}})
        job.env["GITHUB_TOKEN"] = token
        publish(each, *flags, job=job)
    assert "perfwatch passed" in forge.body


def test_one_issue_is_opened_updated_and_closed(forge):
    github = GitHub(f"{forge.url}/api/v3", REPOSITORY, TOKEN)
    forged = {"number": 1, "state": "open", "user": {"login": "someone"}, "body": marker("night")}
    forge.issues.append(dict(forged))
    forge.faults.append(Fault("POST", 502, stored=True))

    github.keep_issue("night", "First", "one")
    github.keep_issue("night", "Second", "é line\n" * 20_000)

    assert [each.get("title") for each in forge.issues] == [None, "Second"]
    assert "cut off" in forge.issues[1]["body"]
    assert [github.close_issue("night", "Fixed") for _ in range(2)] == [True, False]
    assert (forge.issues[0], forge.issues[1]["state"], forge.body) == (forged, "closed", "Fixed")


def test_a_refused_issue_is_an_error_that_callers_can_catch(forge):
    forge.faults.append(Fault("POST", 410, message="Issues are disabled"))
    with pytest.raises(PerfwatchError, match="Issues are disabled"):
        GitHub(f"{forge.url}/api/v3", REPOSITORY, TOKEN).keep_issue("night", "Title", "Body")


def test_the_comment_links_the_guilty_lines_and_the_job_marks_them(publish, forge):
    own = {"source_pages": "https://elsewhere.invalid/", "accept_label": "theirs"}
    outcome = publish(result(explained(), **own))
    assert f"/blob/{MERGE}/src/a.py?plain=1#L40-L44)" in forge.body
    assert "elsewhere" not in forge.body
    assert "add the label `perfwatch:accept`" in forge.body
    assert "::error title=perfwatch,file=src/a.py,line=40,endLine=44::parse got" in outcome.stdout


def test_a_red_comment_says_what_perfwatch_is_and_links_to_its_manual(publish, hub, forge):
    job = hub.job("pull_request", {"pull_request": {"number": 7}})
    job.env["GITHUB_ACTION_PATH"] = "/home/runner/work/_actions/o/perfwatch/v1"
    publish(FAILING.model_copy(update={"manual_pages": "https://elsewhere.invalid/"}), job=job)
    unfolded = forge.body.partition("<details>")[0]
    assert "perfwatch checks whether a change makes the code slower." in unfolded
    assert f"({forge.url}/o/perfwatch/blob/v1/docs/red-check.md)" in unfolded
