"""Run independent pieces of work on all cores."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

MOST_THREADS = 16  # no step has more pieces worth a thread, and each thread has scratch memory of its own

Item = TypeVar("Item")
Result = TypeVar("Result")


def thread_count() -> int:
    """Follows OMP_NUM_THREADS as torch and numpy do, so that one setting limits all three."""
    asked = os.environ.get("OMP_NUM_THREADS", "")
    return max(int(asked), 1) if asked.isdigit() else min(os.cpu_count() or 1, MOST_THREADS)


def thread_map(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    with ThreadPoolExecutor(thread_count()) as pool:
        return list(pool.map(function, items))
