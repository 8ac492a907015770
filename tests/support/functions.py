"""Checks of a Python suite in a real repository."""

import json
import sys


def check(repo, files, *arguments, changed=None, python="bench/suite.py", top=None, **settings):
    """`lib.N` is 1 on the baseline and 5 on the candidate. Its import is not timed."""
    benchmark = {"python": python, "interpreter": sys.executable, **settings}
    files = {python: files} if isinstance(files, str) else files
    config = json.dumps({"benchmarks": {"s": benchmark}, **(top or {})})
    repo.commit({"perfwatch.yml": config, "lib.py": "N = 1\n", **files})
    repo.write({"lib.py": "N = 5\n", **(changed or {})})
    return repo.check("HEAD", "--exclude", "s (import)", *arguments)


def verdicts(outcome):
    return {case["name"]: case["verdict"] for case in outcome.cases}
