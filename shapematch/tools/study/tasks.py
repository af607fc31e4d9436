"""A task for each specimen, on all cores or a cluster; or in this process, where starting others would not pay."""

import secrets
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import chain, islice
from typing import Any, Protocol, TypeVar

from shapematch.errors import InputError
from shapematch.workers import TaskFailure, WorkerPool, check_pool_options, open_pool, worker_count

Item = TypeVar("Item")
Result = TypeVar("Result")

_FEWEST_FOR_A_POOL = 6
_resident: dict[str, Callable[[Any], Any]] = {}


class TaskMap(Protocol):
    def __call__(
        self, function: Callable[[Item], Result], items: Iterable[Item]
    ) -> Iterator[tuple[Item, Result | TaskFailure]]:
        """Each item with its result or failure, in the order of finishing."""


def _call_resident(token: str, function: Callable[[Item], Result], item: Item) -> Result:
    """Each task brings a copy of the function. The first copy is kept, with the templates that it has prepared."""
    if token not in _resident:
        _resident.clear()
        _resident[token] = function
    return _resident[token](item)


def _call_here(function: Callable[[Item], Result], item: Item) -> Result | TaskFailure:
    try:
        return function(item)
    except Exception as error:  # whatever one specimen does, the others go on
        return TaskFailure(str(error) if isinstance(error, InputError) else repr(error))


@contextmanager
def open_task_map(workers: int | None, scheduler: str | None) -> Iterator[TaskMap]:
    """The pool is started by the first call that needs it."""
    check_pool_options(workers, scheduler)
    pools: list[WorkerPool] = []
    is_serial = not scheduler and (workers or worker_count()) == 1

    def map_tasks(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[tuple[Item, Any]]:
        waiting, fewest = iter(items), 1 if workers or scheduler or pools else _FEWEST_FOR_A_POOL
        first = [] if is_serial else list(islice(waiting, fewest))
        if len(first) < fewest:
            return ((item, _call_here(function, item)) for item in chain(first, waiting))
        if not pools:
            pools.append(stack.enter_context(open_pool(workers, scheduler)))
        return pools[0].map(partial(_call_resident, secrets.token_hex(8), function), chain(first, waiting))

    with ExitStack() as stack:
        yield map_tasks
