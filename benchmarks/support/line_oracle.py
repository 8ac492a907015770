"""A pytest plugin that traces each test with `sys.settrace`. It shares no code with perfwatch.

For each test it saves the lines that ran, the names that their instructions load, and the class of
`self` in each call. The variable ORACLE names the file.
"""

import dis
import json
import os
import sys
import threading
from collections import defaultdict
from functools import cache

import pytest

_ROOT = os.getcwd() + os.sep
_LOADS = ("LOAD_GLOBAL", "LOAD_ATTR", "LOAD_METHOD", "IMPORT_FROM")
_lines, _calls, _found = set(), set(), defaultdict(list)


def _on_line(frame, event, _):
    _lines.add((frame.f_code, frame.f_lineno))
    return _on_line


def _on_call(frame, event, _):
    code = frame.f_code
    if not code.co_filename.startswith(_ROOT):
        return None
    if code.co_varnames[:1] == ("self",):
        _calls.add(f"call {code.co_name} of {type(frame.f_locals.get('self')).__name__}")
    return _on_line


@cache
def _names_by_line(code):
    names = defaultdict(set)
    for each in dis.get_instructions(code):
        if each.opname in _LOADS:
            names[each.positions.lineno].add(f"read {each.argval}")
    return names


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_protocol(item):
    _lines.clear()
    _calls.clear()
    threading.settrace(_on_call)
    sys.settrace(_on_call)
    yield
    sys.settrace(None)
    facts = {f"run {code.co_filename[len(_ROOT) :]}:{line}" for code, line in _lines}
    for fact in facts.union(_calls, *(_names_by_line(code)[line] for code, line in _lines)):
        _found[fact].append(item.nodeid)


def pytest_runtest_logreport(report):
    if not report.passed:
        _found["not pass"].append(report.nodeid)


def pytest_sessionfinish():
    with open(os.environ["ORACLE"], "w") as file:
        json.dump(_found, file)
