"""A Dask cluster as an executor, after checking that it can run this release's tasks."""

from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from importlib import import_module, metadata
from typing import Any

from rlx_mc.errors import InputError, listing
from rlx_mc.montecarlo.tasks import RELEASE

_CONNECTING_S = 5
_FIRST_WORKER_S = 30


@contextmanager
def connected(address: str) -> Iterator[Executor]:
    """Yields an executor for the Dask scheduler at `address`."""
    try:
        distributed = import_module("distributed")
    except ImportError:
        raise InputError("a cluster needs Dask; install rlxmc with its [cluster] extra") from None
    example = "start one with `dask scheduler`, and give its address, like tcp://host:8786"
    if not address.strip():  # Dask would start a cluster of its own
        raise InputError(f"the cluster's address is empty; a cluster needs a Dask scheduler: {example}")
    try:
        client = distributed.Client(address, timeout=_CONNECTING_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"no Dask scheduler answers at {address} ({error}); {example}") from None
    try:
        try:
            client.wait_for_workers(1, timeout=_FIRST_WORKER_S)
        except TimeoutError:
            raise InputError(f"the scheduler has no workers; start some with `dask worker {address}`") from None
        _check_releases(client)
        executor = client.get_executor(pure=False)  # else two runs would share tasks, and cancel each other's
        executor._max_workers = sum(client.nthreads().values())
        yield executor
    except distributed.KilledWorker as error:
        raise InputError(
            f"one task has killed several workers; give them more memory, or see their logs: {error}"
        ) from None
    finally:
        client.close()


def _check_releases(client: Any) -> None:
    """Raises unless the workers and the scheduler, which unpickles tasks too, have this release.

    The question needs no rlxmc to answer.
    """
    found = client.run(metadata.version, "rlxmc", on_error="return")
    try:
        found["the scheduler"] = client.run_on_scheduler(metadata.version, "rlxmc")
    except metadata.PackageNotFoundError as error:
        found["the scheduler"] = error
    releases = {name: x if isinstance(x, str) else "none" for name, x in found.items() if not isinstance(x, OSError)}
    if others := [f"{name} has {release}" for name, release in releases.items() if release != RELEASE]:
        wanted = f"rlxmc[cluster]=={RELEASE}"
        raise InputError(f"the cluster needs this release of rlxmc, but {listing(others, 3)}; install {wanted} there")
