"""One cluster of two worker processes on loopback, shared by the tests of this folder."""

import pytest
from distributed import Client, LocalCluster


@pytest.fixture(scope="session")
def cluster():
    with LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        processes=True,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        memory_limit=0,
    ) as started:
        yield started


@pytest.fixture
def client(cluster):
    """The default client for one test. Both workers are up, even after a test that killed one."""
    with Client(cluster, timeout=120) as connected:
        connected.wait_for_workers(2, timeout=120)
        yield connected
