"""Run independent pieces of work on all cores."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ContextDecorator
from functools import cached_property
from threading import Lock
from typing import TypeVar

from threadpoolctl import ThreadpoolController

MOST_THREADS = 16  # no step has more pieces worth a thread, and each thread has scratch memory of its own

Item = TypeVar("Item")
Result = TypeVar("Result")
Other = TypeVar("Other")


def thread_count() -> int:
    """Follows OMP_NUM_THREADS as torch and numpy do, so that one setting limits all three."""
    asked = os.environ.get("OMP_NUM_THREADS", "")
    return max(int(asked), 1) if asked.isdigit() else min(os.cpu_count() or 1, MOST_THREADS)


def thread_map(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    with ThreadPoolExecutor(thread_count()) as pool:
        return list(pool.map(function, items))


def at_once(here: Callable[[], Result], beside: Callable[[], Other]) -> tuple[Result, Other]:
    """Both results; the first is worked out on the caller's own thread."""
    if thread_count() == 1:
        return here(), beside()
    with ThreadPoolExecutor(1) as pool:
        other = pool.submit(beside)
        return here(), other.result()


def _on_a_thread_of_its_own(function: Callable[[], Result]) -> Result:
    """threadpoolctl heeds only the thread that first set a limit, for as long as that thread lives."""
    return thread_map(lambda _: function(), [None])[0]


class _SerialBlas(ContextDecorator):
    """Hold NumPy's BLAS to one thread, and restore its setting when the last caller leaves.

    After each small product its own threads spin on the cores that ours need, which makes a match half again as slow.
    Its rounding also depends on their number, and a match must be the same from whichever thread it is asked for.
    """

    def __init__(self) -> None:
        self._lock, self._callers = Lock(), 0

    @cached_property
    def _controller(self) -> ThreadpoolController:
        return ThreadpoolController().select(user_api="blas")

    def __enter__(self) -> None:
        with self._lock:
            if not self._callers:
                self._limit = _on_a_thread_of_its_own(lambda: self._controller.limit(limits=1))
            self._callers += 1

    def __exit__(self, *_error: object) -> None:
        with self._lock:
            self._callers -= 1
            if not self._callers:
                _on_a_thread_of_its_own(self._limit.restore_original_limits)


serial_blas = _SerialBlas()
