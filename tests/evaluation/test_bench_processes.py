"""Runs that are killed, methods that misbehave, and a real Dask cluster on loopback."""

import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
from bench_samples import read_pairs, write_set

from shapematch.cli import main
from shapematch.evaluation import run_benchmark
from shapematch.evaluation.reports import writing
from shapematch.evaluation.reports.data import pairs_csv
from shapematch.io.manifest import Manifest

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="uses POSIX signals")


def wait_for(condition):
    deadline = time.monotonic() + 300
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def calls(log):
    """Source, target, process and its parent."""
    return [line.split() for line in log.read_text().splitlines()] if log.exists() else []


def has_ended(process):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(int(process)).status() == psutil.STATUS_ZOMBIE
    return True


def table(run):
    return [{key: value for key, value in row.items() if key not in ("method", "seconds")} for row in read_pairs(run)]


@pytest.fixture(scope="module", autouse=True)
def only_the_table():
    """Drawing the other reports takes most of a small run."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            writing, "write_reports", lambda found, _: Manifest(found.folder).write_text("pairs.csv", pairs_csv(found))
        )
        yield


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    root = tmp_path_factory.mktemp("undisturbed")
    write_set(root / "set", "abcd")
    run_benchmark(root / "set", root / "run", [f"bench_samples:logged,log={root / 'log'}"], workers=1)
    assert len({row["error"] for row in read_pairs(root / "run")}) == 12
    return root / "set", table(root / "run")


def test_a_killed_run_resumes_to_the_same_table(undisturbed, tmp_path, capsys):
    (folder, expected), log = undisturbed, tmp_path / "log"
    command = [sys.executable, "-m", "shapematch", "bench", folder, "-o", tmp_path / "run", "--workers", "1"]
    command += ["-m", f"bench_samples:logged,log={log},stall_at=bd"]
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[1])}
    with subprocess.Popen(command, env=environment) as first:
        try:
            wait_for(lambda: (tmp_path / "log.stalled").exists() or first.poll() is not None)
            wait_for(lambda: stored(tmp_path / "run") == 5)
        finally:
            first.send_signal(signal.SIGKILL)
    wait_for(lambda: has_ended(calls(log)[5][2]))

    with pytest.raises(SystemExit, match="0"):
        main(list(map(str, command[3:])))
    assert "5 of the 12 results were kept" in capsys.readouterr().out
    assert table(tmp_path / "run") == expected
    pairs = [call[:2] for call in calls(log)]
    assert len(pairs) == 13
    assert [pair for pair in pairs if pairs.count(pair) > 1] == [pairs[5]] * 2


def test_an_interrupted_run_leaves_no_worker(undisturbed, tmp_path):
    def interrupt(stage, _):
        if "5 of 12" in stage:
            wait_for((tmp_path / "log.stalled").exists)
            raise KeyboardInterrupt

    methods = [f"bench_samples:logged,log={tmp_path / 'log'},stall_at=bd"]
    with pytest.raises(KeyboardInterrupt):
        run_benchmark(undisturbed[0], tmp_path / "run", methods, workers=1, progress=interrupt)
    assert has_ended(calls(tmp_path / "log")[-1][2])
    assert stored(tmp_path / "run") == 5


def stored(run):
    return len(Manifest(run).records("outcome/"))


def test_pairs_that_go_wrong_are_counted_and_the_rest_go_on(tmp_path):
    troubles = "raises", "short", "vandal", "calm", "hangs"
    write_set(tmp_path / "set", [*troubles, "fine"])
    (tmp_path / "set" / "pairs.txt").write_text("".join(f"{name} fine\n" for name in troubles))
    arguments = tmp_path / "set", tmp_path / "run", ["bench_samples:troubled"]
    results = run_benchmark(*arguments, timeout=1, workers=1)
    failures = {row.source: row.failure for row in results.rows}
    assert failures.pop("raises").startswith("RuntimeError: no luck (bench_samples.py, line ")
    assert "143 entries" in failures.pop("short")
    assert failures == {"hangs": "timed out after 1 s", "vandal": "", "calm": ""}
    total = results.totals[0]
    assert (total.pairs, total.failed, total.strict.mean, total.strict.auc) == pytest.approx((5, 3, 0, 2 / 5))
    assert run_benchmark(*arguments, timeout=1).reused == 5
    (tmp_path / "set" / "pairs.txt").write_text("raises fine\ncalm fine\n")
    assert run_benchmark(*arguments, timeout=1, workers=1, redo="failed").reused == 1


def test_a_dask_cluster_gives_the_same_table_though_a_worker_is_killed(undisturbed, tmp_path):
    from distributed import LocalCluster

    (folder, expected), log = undisturbed, tmp_path / "log"
    methods = [f"bench_samples:logged,log={log},stall_at=bd"]
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
    cluster = LocalCluster(n_workers=2, threads_per_worker=1, local_directory=tmp_path, **loopback)
    with ThreadPoolExecutor(1) as background, cluster:
        run = background.submit(run_benchmark, folder, tmp_path / "run", methods, scheduler=cluster.scheduler_address)
        wait_for(lambda: (tmp_path / "log.stalled").exists() or run.done())
        worker = next(int(call[3]) for call in calls(log) if call[:2] == ["b", "d"])
        assert worker in [nanny.pid for nanny in cluster.workers.values()]
        os.kill(worker, signal.SIGKILL)
        assert run.result(300).totals[0].failed == 0
        wait_for(lambda: all(has_ended(call[2]) for call in calls(log)))
    assert table(tmp_path / "run") == expected
    assert len(calls(log)) >= 13
