"""Helpers for Dask: finding the client, waiting for tasks, and values with a known size."""

from typing import Any

import numpy as np
from dask.sizeof import sizeof
from distributed import Client, Future, as_completed, get_client, get_worker

from suffuse._base.errors import InputError, InputTypeError
from suffuse._base.runtime import Runtime


class Sized:
    """A record of arrays. Dask spills and places values by their size, so it must know it."""

    def __sizeof__(self) -> int:
        return sum(map(sizeof, vars(self).values()))

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Arrays that come back from disk lie at any address, and the kernels need them aligned.
        for name, value in state.items():
            is_array = isinstance(value, np.ndarray)
            vars(self)[name] = np.require(value, requirements="A") if is_array else value


def find_client(client: Any) -> Client:
    """`client`, or else the current one."""
    if isinstance(client, Client):
        return client
    if client is not None:
        raise InputTypeError(
            f"client must be a dask.distributed.Client, not {client!r:.60}", code="bad_type"
        )
    try:
        return get_client()
    except ValueError:
        raise InputError(
            "no Dask client is running",
            "connect with dask.distributed.Client(ADDRESS) first",
            code="no_cluster",
        ) from None


def workers_of(client: Client) -> dict[str, dict[str, Any]]:
    """Each worker's description by its address, once there is at least one."""
    client.wait_for_workers(1)
    return dict(sorted(client.sync(client.scheduler.identity)["workers"].items()))


def task_runtime(n_jobs: int | None) -> Runtime:
    """The threads of one task: by default all of its worker's, which runs one block at a time."""
    return Runtime(get_worker().state.nthreads if n_jobs is None else n_jobs)


def wait_for(futures: list[Future], stage: str, progress: bool) -> None:
    """Return once all `futures` are done, or raise the first error among them."""
    bar = Runtime(1, progress).bar
    for n_done, future in enumerate(as_completed(futures), 1):
        if future.status == "error":
            future.result()
        if bar is not None:
            bar.show(stage, n_done, len(futures))
    if bar is not None:
        bar.close()


def no_distributed_form(option: str, remedy: str) -> InputError:
    """The error for an option that only the local function has."""
    return InputError(
        f"{option} has no distributed form", remedy, code="no_distributed_form", argument=option
    )
