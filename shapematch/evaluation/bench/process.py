"""A child process that runs functions for its parent, and may raise, crash or hang without harming it."""

import faulthandler
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from shapematch.errors import InputError

Result = TypeVar("Result")

_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS"), "1")
_LONGEST_MESSAGE = 400


class Failure(Exception):
    """Why a call gave no result, in one line."""


class Killed(Failure):
    """By something else, such as the system when memory runs out."""


def _kill_group(leader: int) -> None:
    """With any programs that it has started."""
    with suppress(OSError):
        if sys.platform == "win32":
            os.kill(leader, signal.SIGTERM)
        else:
            os.killpg(leader, signal.SIGKILL)


class Child:
    def __init__(self) -> None:
        places = os.pathsep.join(filter(None, sys.path))
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", f"from {__name__} import serve; serve({os.getpid()})"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | _ONE_THREAD | {"PYTHONPATH": places, "PYTHONHASHSEED": "0"},
            start_new_session=True,
        )
        self.alive = True

    def call(self, limit: float, function: Callable[..., Result], *arguments: Any) -> Result:
        """`function(*arguments)` in the child, which is killed after `limit` seconds."""
        requests, replies, start = self._process.stdin, self._process.stdout, time.monotonic()
        assert requests and replies
        alarm = threading.Timer(limit, self.kill)
        alarm.daemon = True
        alarm.start()
        try:
            requests.write(pickle.dumps((limit, function, arguments)))
            requests.flush()
            succeeded, answer = pickle.load(replies)
        except (EOFError, OSError, pickle.UnpicklingError):
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(5)  # for its own exit status, rather than that of our kill
            raise self._cause_of_death(time.monotonic() - start >= limit, limit) from None
        finally:
            alarm.cancel()
        if not succeeded:
            raise Failure(answer)
        return answer

    def _cause_of_death(self, is_late: bool, limit: float) -> Failure:
        status = self.close()
        if is_late:
            return Failure(f"timed out after {limit:g} s")
        if status >= 0:
            return Failure(f"crashed: exit status {status}")
        kind = Killed if -status in (signal.SIGKILL, signal.SIGTERM) else Failure
        return kind(f"crashed: {signal.strsignal(-status)}")

    def kill(self) -> None:
        if self.alive:
            self.alive = False
            _kill_group(self._process.pid)

    def close(self) -> int:
        self.kill()
        for pipe in filter(None, (self._process.stdin, self._process.stdout)):
            with suppress(OSError):
                pipe.close()
        return self._process.wait()


def _described(error: BaseException) -> str:
    text = str(error)
    if not isinstance(error, InputError):
        frames = traceback.extract_tb(error.__traceback__)
        theirs = [
            at for at in frames if Path(at.filename).parent != Path(__file__).parent and Path(at.filename).is_file()
        ]
        is_told = theirs and not isinstance(error, ImportError | SyntaxError)
        place = f" ({Path(theirs[-1].filename).name}, line {theirs[-1].lineno})" if is_told else ""
        text = f"{type(error).__name__}: {text[:_LONGEST_MESSAGE]}{place}"
    return " ".join(text.split())


def _end_with(parent: int) -> None:
    while os.getppid() == parent or sys.platform == "win32":
        time.sleep(0.2)
    _kill_group(os.getpid())


def serve(parent: int) -> None:
    """The child's side. The pipes move out of the way first, so that a method may print."""
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    threading.Thread(target=_end_with, args=(parent,), daemon=True).start()
    with suppress(EOFError, BrokenPipeError, pickle.UnpicklingError):
        while True:
            limit, function, arguments = pickle.load(requests)
            # Ends an orphan that hangs while holding the interpreter's lock, which no Python thread could.
            faulthandler.dump_traceback_later(limit + 10, exit=True)
            try:
                reply = True, function(*arguments)
            except (Exception, SystemExit) as error:
                reply = False, _described(error)
            faulthandler.cancel_dump_traceback_later()
            replies.write(pickle.dumps(reply))
            replies.flush()
    _kill_group(os.getpid())
