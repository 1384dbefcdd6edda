"""The `rlxmc` command: a thin layer over the Python API."""

import gc
import os
import sys
from contextlib import suppress


def main() -> None:
    # Batches run on rlxmc's own threads; more inside LAPACK would only compete with them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Start-up makes many objects and no garbage, and searching it takes a tenth of a short run.
    gc.set_threshold(200_000)
    from rlx_mc.cli.commands import rlxmc
    from rlx_mc.cli.console import messages, reopen_closed_streams

    reopen_closed_streams()
    try:
        with messages():  # for what is written outside any command, such as the help
            rlxmc(prog_name="rlxmc")
    except SystemExit as end:
        _leave_threads_behind(end.code)
        raise
    finally:
        gc.freeze()


def _leave_threads_behind(status: object) -> None:
    """Exits at once if a cancelled thread is still compiling. A usual exit would wait for it."""
    from rlx_mc.threads import still_running

    if still_running() and isinstance(status, int):
        with suppress(OSError):
            sys.stdout.flush()
        os._exit(status)
