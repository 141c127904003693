"""networkx's own tests, with the backend put first as a user would."""

import json
import os
import subprocess
import sys
from pathlib import Path

import networkx as nx
import pytest

from suffuse.networkx_backend import FUNCTIONS

ALGORITHMS = Path(nx.algorithms.__file__).parent
TESTS = [
    "link_analysis/tests/test_pagerank.py",
    "community/tests/test_louvain.py",
    "community/tests/test_leiden.py",
    "community/tests/test_label_propagation.py",
    "community/tests/test_quality.py",
]
# These expect the very partition, in the very order, that networkx's random stream gives.
OWN_STREAM = {
    "test_louvain.py::test_karate_club_partition",
    "test_louvain.py::test_undirected_selfloops",
    "test_louvain.py::test_directed_partition",
    "test_louvain.py::test_none_weight_param",
}
# Since networkx 3.7, these expect its own partition, or its last level to be yielded twice.
OWN_LEIDEN = {
    "test_leiden.py::test_expected_stable_across_code_changes_cpm",
    "test_leiden.py::test_cpm_node_weights_on_G",
    "test_leiden.py::test_comms_change_after_aggregation",
    "test_leiden.py::test_partitions_yields_copy",
    # It edits a weight in place, which networkx's cache of converted graphs does not notice.
    "test_leiden.py::test_directed_weights_matter[cpm]",
}


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    folder = tmp_path_factory.mktemp("networkx")
    paths = [str(Path(__file__).parent), *sys.path]
    settings = {
        "NETWORKX_BACKEND_PRIORITY": "suffuse",
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
        "PYTHONPATH": os.pathsep.join(paths),
    }
    options = ["-q", "-c", os.devnull, f"--rootdir={ALGORITHMS}", "--noconftest", "--tb=short"]
    extra = ["-p", "count_calls", "-p", "no:cacheprovider", "--disable-warnings"]
    files = [ALGORITHMS / name for name in TESTS]
    command = [sys.executable, "-m", "pytest", *options, *extra, *files]
    subprocess.run(command, cwd=folder, env=os.environ | settings, check=False)
    return json.loads((folder / "calls.json").read_text())


def test_networkx_tests_pass_unless_they_depend_on_its_random_numbers(report):
    failed = {name for name, test in report.items() if test["outcome"] != "passed"}
    assert failed - OWN_LEIDEN == OWN_STREAM


def test_the_calls_reach_the_backend(report):
    passed = {name: test["calls"] for name, test in report.items() if test["outcome"] == "passed"}
    assert {call for calls in passed.values() for call in calls} == set(FUNCTIONS)
    assert sum(map(bool, passed.values())) >= 60
    assert all(test["calls"] for name, test in report.items() if name.startswith("test_louvain"))
