"""The `shapematch` command, and how it ends. Nothing slow is imported before Ctrl-C is looked after."""

import atexit
import contextlib
import gc
import io
import os
import signal
import sys
import threading
import warnings
from typing import Any

from shapematch.errors import InputError


def main(arguments: list[str] | None = None) -> None:
    """Run a command and exit. Whatever a user can put right is reported in one line."""
    from typer import TyperException

    from shapematch.cli.app import build_app

    arguments = sys.argv[1:] if arguments is None else arguments
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_: print(f"note: {message}", file=sys.stderr)  # type: ignore[assignment]
            status = build_app()(arguments or ["--help"], prog_name="shapematch", standalone_mode=False)
    except TyperException as error:
        print(f"error: {error.format_message()} (--help shows the usage)", file=sys.stderr)
        status = error.exit_code
    except (InputError, OSError) as error:
        status = f"error: {error}"
    except MemoryError:
        status = "error: out of memory; simplify the shapes, or close other programs"
    sys.exit(status or 0)


def program() -> None:
    """`main` as a whole process."""
    gc.set_threshold(1_000_000)  # torch and numba make a million lasting objects, which are slow to keep scanning
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a file's name may be any bytes
    sys.unraisablehook = _interrupt_again
    interrupted = _watch_for_interrupt()
    succeeded = threading.Event()
    atexit.register(_leave_at_once, succeeded)  # the first to be registered is the last to run
    try:
        main()
    except SystemExit as ending:
        if not ending.code:
            succeeded.set()
        raise
    finally:
        gc.freeze()
        # Libraries turn an interrupt into errors of their own, above all while they are being imported.
        if interrupted.is_set():
            signal.signal(signal.SIGINT, signal.SIG_DFL)
            print("interrupted", file=sys.stderr)
            signal.raise_signal(signal.SIGINT)  # waits for no thread, and stops a shell's loop as well


def _leave_at_once(succeeded: threading.Event) -> None:
    """Taking torch and LLVM apart would cost as much as a match."""
    if not succeeded.is_set():
        return
    with contextlib.suppress(OSError, AttributeError):  # a stream that is closed is left to Python's own ending
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(0)


def _watch_for_interrupt() -> threading.Event:
    interrupted = threading.Event()

    def interrupt(*_: object) -> None:
        interrupted.set()
        raise KeyboardInterrupt

    if signal.getsignal(signal.SIGINT) is not signal.SIG_IGN:  # as it is for a job in the background
        signal.signal(signal.SIGINT, interrupt)
    return interrupted


def _interrupt_again(ignored: Any) -> None:
    """Python drops an interrupt that lands in a finalizer or a callback, and numba's compiler has many."""
    if isinstance(ignored.exc_value, KeyboardInterrupt):
        threading.Timer(0.01, signal.raise_signal, [signal.SIGINT]).start()
    elif ignored.object is not sys.stdout:  # a full disk there has been reported once
        sys.__unraisablehook__(ignored)
