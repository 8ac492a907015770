"""perfwatch calibrate on real repositories."""

import pytest

from tests.support.repos import perfwatch

EXACT = "format: number, deterministic: true"


def calibrate(repo, benchmarks, *arguments):
    repo.commit({"perfwatch.yml": f"benchmarks: {{{benchmarks}}}"})
    return repo.run("calibrate", *arguments)


@pytest.fixture(autouse=True)
def _short_sample(monkeypatch):
    monkeypatch.setattr("perfwatch.workflows.calibrate.SAMPLE_PAIRS", 10)


def test_a_command_gets_its_noise_mode_reason_and_advice(repo, tmp_path):
    repo.commit({})
    repo.write({"uncommitted": "sleep 0.01"})
    before, report = repo.state(), tmp_path / "report.md"
    flags = ["--threshold", "1h", "--budget", "2h", "--markdown", report]
    outcome = repo.run("calibrate", *flags, "--", "sh", "uncommitted")
    (told,) = outcome.result["forecasts"]
    assert (outcome.status, outcome.result["budget_s"], repo.state()) == (0, 7200, before)
    assert told["noise"] > 0
    assert told["pair_seconds"] > 0.02
    assert told["use_threshold"] == {"amount": 3600, "unit": "s", "floor": 0, "margin": 0}
    (case,) = outcome.result["measured"]["benchmarks"][0]["cases"]
    assert len(case["baseline"]) == 10
    for text in (outcome.stdout, report.read_text()):
        # The machine's noise has a say in which mode it is.
        assert f"{case['mode']}, because" in text
        assert "is enough" in text


def test_noisy_counts_get_a_wider_threshold_and_exact_values_keep_theirs(repo):
    noisy = "seeded: {command: 'echo $(({seed} % 1000))', format: number, threshold: 1%}"
    outcome = calibrate(repo, f"{noisy}, size: {{command: echo 5, {EXACT}}}", "--seed", "1")
    seeded, size = outcome.result["forecasts"]
    assert seeded["use_threshold"]["amount"] > 0.1
    assert "seeded: a threshold of 1% is out of reach" in outcome.stdout
    assert (size["noise"], size["detects"], size["use_threshold"]["amount"]) == (0, 0.05, 0.05)


def test_a_broken_benchmark_is_shown_and_loses_no_other_forecast(repo, tmp_path):
    benchmarks = f"'<b>|': {{command: echo 0, {EXACT}}}, bad: {{command: 'echo oops; exit 3'}}"
    outcome = calibrate(repo, benchmarks, "--markdown", tmp_path / "report.md")
    assert (outcome.status, len(outcome.result["forecasts"])) == (2, 1)
    assert "oops" in outcome.stdout
    assert "| `<b>\\|` |" in (tmp_path / "report.md").read_text()


def test_too_short_a_duration_gives_no_forecast(repo):
    outcome = calibrate(repo, "b: {command: 'true'}", "--duration", "1us")
    assert (outcome.status, outcome.result["forecasts"]) == (2, [])
    assert "Try --duration" in outcome.stdout


@pytest.mark.parametrize(
    ("arguments", "message"), [(["--duration", "5"], "--duration:"), (["nope"], "not a commit")]
)
def test_a_mistake_is_refused_before_measuring(repo, arguments, message):
    repo.commit({})
    outcome = perfwatch("calibrate", *arguments, "--", "true", cwd=repo.root)
    assert (outcome.status, outcome.stdout, message in outcome.stderr) == (2, "", True)
