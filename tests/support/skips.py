"""Hooks with which a test that is skipped for want of a tool fails, if CI asks for that.

Such a skip's reason starts with "not installed". One for want of what CI does not bring, such as
another Python, a kernel's feature or data from elsewhere, is worded in any other way.
"""

import os

import pytest

# The second is how `importorskip` words it.
_WANTS_A_TOOL = ("not installed", "could not import")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _strict((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _strict((yield))


def _strict(report):
    if os.environ.get("TESTS_NEED_EVERY_TOOL") and isinstance(report.longrepr, tuple):
        reason = report.longrepr[2].removeprefix("Skipped: ")
        if reason.startswith(_WANTS_A_TOOL):
            report.outcome, report.longrepr = "failed", f"{reason}. Have .ci/run install it."
    return report
