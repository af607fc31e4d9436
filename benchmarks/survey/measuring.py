"""Time and memory of one cell, in a process of its own, so that a crash or a hang costs only that cell."""

import ctypes
import gc
import inspect
import multiprocessing
import os
import re
import resource
import time
import warnings
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

from survey.inputs import Inputs
from survey.rows import ROWS, Peak

ENOUGH, MOST_REPEATS = 0.4, 5  # a call is repeated until it has taken this many seconds, and its best run counts


@dataclass(frozen=True)
class Cost:
    wall: float
    processor: float  # with that of child processes
    megabytes: float


def _clocks():
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.perf_counter(), time.process_time() + children.ru_utime + children.ru_stime


def _peak():
    return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def _once(job, inputs):
    """A job names its inputs by its parameters. They are made before the clock starts."""
    arguments = [getattr(inputs, name) for name in inspect.signature(job).parameters]
    ctypes.CDLL(None).malloc_trim(0)  # or memory that earlier calls freed would be used again unseen
    Path("/proc/self/clear_refs").write_text("5")  # the peak starts again from the present size
    held, start = _peak(), _clocks()
    answer = job(*arguments)
    times = [after - before for before, after in zip(start, _clocks(), strict=True)]
    return Cost(*times, answer if isinstance(answer, Peak) else _peak() - held)


def _best(job, inputs):
    costs = [_once(job, inputs)]
    while len(costs) < MOST_REPEATS and sum(cost.wall for cost in costs) < ENOUGH:
        costs.append(_once(job, inputs))
    return min(costs, key=lambda cost: cost.wall)


def _serve(pipe, folder):
    warnings.simplefilter("ignore")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # peers print, and the table goes there
    inputs_of, warmed = cache(partial(Inputs, folder)), set()
    while True:
        name, size, peer = pipe.recv()
        row = ROWS[name]
        job, counts = row.peers[peer] if peer else row.job, row.scale.counts
        try:
            if row.warms_up and job not in warmed:
                _once(job, inputs_of(min(counts.values())))
                warmed.add(job)
                gc.freeze()  # a full collection of the libraries' objects would land in some call at random
            pipe.send(_best(job, inputs_of(counts[size])))
        except Exception as error:
            pipe.send(f"{type(error).__name__}: {error}")


class Worker(AbstractContextManager):
    def __init__(self, folder, patience):
        self._folder, self._patience, self._process = folder, patience, None

    def measure(self, name, size, peer=None):
        """A Cost, or why there is none."""
        if self._process is None:
            context = multiprocessing.get_context("spawn")
            self._pipe, there = context.Pipe()
            self._process = context.Process(target=_serve, args=(there, self._folder))
            self._process.start()
            there.close()
        self._pipe.send((name, size, peer))
        try:
            if self._pipe.poll(self._patience):
                return self._pipe.recv()
            failure = f"not done after {self._patience:g} s"
        except (EOFError, ConnectionError):
            failure = "the process crashed"
        self.__exit__()
        return failure

    def __exit__(self, *_error):
        if self._process:
            self._process.kill()
            self._process.join()
        self._process = None
