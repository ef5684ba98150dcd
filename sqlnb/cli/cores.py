"""Worker processes for large jobs. None starts unless the input fills more than one chunk."""

import os
import signal
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager

_MOST = 4  # one process reads and writes for all of them


@contextmanager
def cores() -> Iterator[Executor | None]:
    linux = sys.platform == "linux"
    available = len(os.sched_getaffinity(0)) if linux else os.cpu_count() or 1
    if available < 2:
        yield None
        return
    from concurrent.futures import ProcessPoolExecutor
    from multiprocessing import get_context

    context = get_context("fork" if linux else "spawn")
    with ProcessPoolExecutor(min(available, _MOST), context, _start_worker) as executor:
        yield executor


def _start_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    threading.Thread(target=_leave_with_parent, daemon=True).start()


def _leave_with_parent() -> None:
    from multiprocessing import parent_process

    if parent := parent_process():
        parent.join()
        os._exit(1)
