"""Promise 7: calls share the process with other threads, signals and forks."""

import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import time
import traceback
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from contracts.registry import arrays_of
from contracts.test_promises import each

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs fork and Linux's limits")
pytestmark = pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning")

NOBODY = 65534
# Long enough for validation to end, so that the signal meets a kernel.
SIGNAL_AFTER = 0.5


def in_a_fork(function):
    """The function's result from a child process, where a hang or a crash harms no other test."""
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)

    def report():
        try:
            sender.send((function(), None))
        except BaseException:
            sender.send((None, traceback.format_exc()))

    child = context.Process(target=report)
    child.start()
    sender.close()
    try:
        assert receiver.poll(60), "the child hangs"
        result, error = receiver.recv()
    finally:
        child.kill()
        child.join()
    assert error is None, error
    return result


def quick_call(entry):
    data = entry.sample()
    return lambda: arrays_of(entry.call(data, n_jobs=2))


@each()
def test_calls_from_several_threads_agree(entry):
    call = quick_call(entry)
    with ThreadPoolExecutor(3) as pool:
        results = [pool.submit(call) for _ in range(3)]
    np.testing.assert_equal([result.result() for result in results], [call()] * 3)


@linux_only
@each()
def test_a_call_works_after_fork(entry):
    call = quick_call(entry)
    expected = call()
    np.testing.assert_equal(in_a_fork(call), expected)


@linux_only
@each(lambda entry: entry.name != "read_labels")  # Arrow reads tables on threads of its own.
def test_a_call_works_when_no_thread_can_be_started(entry):
    import resource

    call = quick_call(entry)

    def without_threads():
        if os.getuid() == 0:  # The limit does not bind root.
            os.setuid(NOBODY)
        resource.setrlimit(resource.RLIMIT_NPROC, (0, 0))
        with pytest.raises(RuntimeError, match="start new thread"):
            threading.Thread().start()
        return call()

    with threadpool_limits(1):  # OpenBLAS aborts if it cannot restart its own threads.
        expected = call()
        np.testing.assert_equal(in_a_fork(without_threads), expected)


@linux_only
@each(lambda entry: entry.slow)
def test_the_gil_is_released_and_ctrl_c_is_answered(entry):
    call = quick_call(entry)
    expected = call()

    def interrupt():
        slow = entry.slow()
        signal.signal(signal.SIGINT, signal.default_int_handler)
        # The timer is a Python thread, so it fires on time only if the GIL is free.
        threading.Timer(SIGNAL_AFTER, os.kill, (os.getpid(), signal.SIGINT)).start()
        # Processor time on one thread, unlike the clock, does not grow on a busy machine.
        start = time.process_time()
        with pytest.raises(KeyboardInterrupt):
            slow(n_jobs=1)
        return time.process_time() - start - SIGNAL_AFTER, call()

    delay, afterwards = in_a_fork(interrupt)
    assert delay < 1
    np.testing.assert_equal(afterwards, expected)


def test_labelling_loads_neither_scikit_learn_nor_a_table_reader():
    program = (
        "import sys, suffuse; suffuse.label([[0], [1], [5]], ['a', None, 'b']); print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert "suffuse._core" in loaded
    assert not {"sklearn", "pandas", "polars", "pyarrow", "networkx", "igraph"} & set(loaded)


def test_finding_clusters_loads_neither_scikit_learn_nor_an_optimiser():
    code = "import sys, suffuse; suffuse.find_clusters([0, 1, 2, 9, 10, 11]); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"sklearn", "scipy.optimize"} & set(loaded)
