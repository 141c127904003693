"""A pytest plugin that writes each test's outcome and its calls of the backend to calls.json."""

import json
import random
from collections import defaultdict
from functools import wraps
from pathlib import Path

from suffuse.networkx_backend import FUNCTIONS, _functions

calls = []
tests = defaultdict(lambda: {"outcome": "passed", "calls": []})


def counted(function):
    @wraps(function)
    def call(*args, **kwargs):
        calls.append(function.__name__)
        return function(*args, **kwargs)

    return call


def pytest_configure():
    for name in FUNCTIONS:
        setattr(_functions, name, counted(getattr(_functions, name)))


def pytest_runtest_setup():
    random.seed(0)  # Some of the tests give no seed.


def pytest_runtest_logreport(report):
    test = tests[report.nodeid.rpartition("/")[2]]
    test["calls"] += calls
    calls.clear()
    if not report.passed:
        test["outcome"] = report.outcome


def pytest_sessionfinish():
    Path("calls.json").write_text(json.dumps(tests))
