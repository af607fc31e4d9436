"""Run independent pieces of work on all cores."""

import os
import sys
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ContextDecorator
from functools import cache
from threading import Lock, local
from typing import TypeVar

from threadpoolctl import ThreadpoolController

MOST_THREADS = 16  # no step has more pieces worth a thread, and each thread has scratch memory of its own

Item = TypeVar("Item")
Result = TypeVar("Result")
Other = TypeVar("Other")


def thread_count() -> int:
    """The cores that this process may use. It follows OMP_NUM_THREADS as torch and NumPy do."""
    asked = os.environ.get("OMP_NUM_THREADS", "")
    if asked.isdigit():
        return max(int(asked), 1)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, MOST_THREADS)


def thread_map(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    listed = list(items)
    if min(thread_count(), len(listed)) < 2:
        return [function(item) for item in listed]
    with _executor(thread_count()) as pool:
        return list(pool.map(function, listed))


def at_once(here: Callable[[], Result], beside: Callable[[], Other]) -> tuple[Result, Other]:
    """Both results; the first is worked out on the caller's own thread."""
    if thread_count() == 1:
        return here(), beside()
    with _executor(1) as pool:
        other = pool.submit(beside)
        return here(), other.result()


def _executor(threads: int) -> ThreadPoolExecutor:
    per_thread = _blas_libraries()[1]
    return ThreadPoolExecutor(threads, initializer=lambda: per_thread.limit(limits=1))


@cache
def _blas_libraries() -> tuple[ThreadpoolController, ThreadpoolController]:
    """Those whose thread limit holds for the whole process, and those where each thread has its own."""
    blas = ThreadpoolController().select(user_api="blas")
    shared: list[str] = []
    own: list[str] = []
    for library in blas.info():
        per_thread = library["internal_api"] == "mkl" or library.get("threading_layer") == "openmp"
        (own if per_thread else shared).append(library["filepath"])
    return blas.select(filepath=shared), blas.select(filepath=own)


def _on_a_new_thread(function: Callable[[], Result]) -> Result:
    """threadpoolctl heeds only the thread that first set a process-wide limit, for as long as that thread lives."""
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(function).result()


class _SerialBlas(ContextDecorator):
    """Hold NumPy's BLAS to one thread, and restore its setting when the last caller leaves.

    After each small product its own threads spin on the cores that ours need, which makes a match half again as slow.
    Its rounding also depends on their number, and a match must be the same from whichever thread it is asked for.
    """

    def __init__(self) -> None:
        self._lock, self._callers, self._thread = Lock(), 0, local()

    def __enter__(self) -> None:
        shared, own = _blas_libraries()
        with self._lock:
            if not self._callers:
                self._limit = _on_a_new_thread(lambda: shared.limit(limits=1))
            self._callers += 1
        vars(self._thread).setdefault("limits", []).append(own.limit(limits=1))

    def __exit__(self, *_error: object) -> None:
        self._thread.limits.pop().restore_original_limits()
        with self._lock:
            self._callers -= 1
            if not self._callers:
                _on_a_new_thread(self._limit.restore_original_limits)


serial_blas = _SerialBlas()


def _after_fork() -> None:
    """A forked child has none of its parent's threads, and torch's OpenMP would wait for them for ever."""
    serial_blas._lock = Lock()
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(1)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
