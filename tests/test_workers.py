"""The worker pool. tests/evaluation/test_bench_processes.py tries it on a cluster, and with its parent killed."""

import os
import signal
import subprocess
import sys
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import psutil
import pytest

from shapematch.errors import InputError
from shapematch.workers import TaskFailure, Worker, open_pool

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="uses POSIX signals")


def test_a_task_that_goes_wrong_fails_alone(tmp_path):
    def task(name):
        if name == "raises":
            raise RuntimeError("no\nluck")
        if name == "refuses":
            raise InputError("a.ply: is empty")
        if name == "crashes":
            os.kill(os.getpid(), signal.SIGSEGV)
        if name == "exits":
            os._exit(3)
        if name == "killed once" and not (tmp_path / "killed").exists():
            (tmp_path / "killed").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        if name == "warns":
            warnings.warn("look here", stacklevel=1)
        return os.environ["OMP_NUM_THREADS"]

    with open_pool(2) as pool, pytest.warns(UserWarning, match="look here"):
        found = dict(pool.map(task, ["raises", "refuses", "crashes", "exits", "killed once", "warns"]))
    assert found.pop("killed once") == found.pop("warns") == "1"
    assert all(isinstance(failure, TaskFailure) for failure in found.values())
    assert str(found["raises"]).startswith("RuntimeError: no luck")
    assert str(found["crashes"]).startswith("crashed: Segmentation fault")
    assert (str(found["refuses"]), str(found["exits"])) == ("a.ply: is empty", "crashed: exit status 3")


def test_a_timeout_ends_the_programs_that_the_task_started():
    def routine(worker, _):
        helper = psutil.Process(worker.call(lambda: subprocess.Popen(["sleep", "60"]).pid))
        with pytest.raises(TaskFailure, match=r"timed out after 0\.2 s"):
            worker.call(sum, range(10**15), timeout=0.2)  # holds the GIL
        return helper

    with open_pool(1) as pool:
        [(_, helper)] = pool.supervise(routine, [None])
    deadline = time.monotonic() + 30
    with suppress(psutil.NoSuchProcess):
        while helper.status() != psutil.STATUS_ZOMBIE:
            assert time.monotonic() < deadline


def test_a_script_needs_no_main_guard_and_ends_quietly_on_ctrl_c(tmp_path):
    (tmp_path / "random.py").write_text("raise SystemExit('the current folder was searched first')")
    script = """
import os, signal, time
from shapematch.workers import open_pool
signal.signal(signal.SIGINT, signal.default_int_handler)  # a job in the background inherits it as ignored
print("started", flush=True)
try:
    with open_pool(1) as pool:
        for _, pid in pool.map(lambda seconds: time.sleep(seconds) or os.getpid(), [0, 600, 600]):
            print(pid, flush=True)
            os.killpg(0, signal.SIGINT)
except KeyboardInterrupt:
    os._exit(0)
"""
    (tmp_path / "script.py").write_text(script)
    command = [sys.executable, "-P", "script.py"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=120, start_new_session=True)
    started, pid = done.stdout.split()
    assert (started, done.stderr, psutil.pid_exists(int(pid))) == ("started", "", False)


def test_a_worker_with_other_code_than_the_clients_is_refused():
    with ThreadPoolExecutor(1) as thread, pytest.raises(InputError, match="differs from this machine's"):
        thread.submit(Worker(client_code="another digest").call, os.getpid).result()
