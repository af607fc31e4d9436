"""What a pair costs in `shapematch bench --all-pairs`, against a lone `match` from two paths.

python benchmarks/batch.py [FOLDER] [OPTION...]

The batch is the whole command: starting, reading, matching, scoring and reports. The lone match is the library's, warm
and unscored. The start is the time until the first pair can begin.
With no folder, 20 poses of our own figure are used. Options go to the command.
"""

import os
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil

import shapematch
from shapematch.evaluation import open_benchmark, write_figure_benchmark


def clocks():
    """Seconds on the wall, and of processor time with that of ended children."""
    return np.array([time.perf_counter(), sum(os.times()[:4])])


def lone_matches(pairs):
    start = clocks()
    for source, target in pairs:
        _ = shapematch.match(source, target).vertex_map
    return (clocks() - start) / len(pairs)


def run_command(command, run):
    """Wall and processor seconds until settings.json appears, which is the last thing before the first pair."""
    start = time.perf_counter()
    with psutil.Popen(command) as process:
        while not (run / "settings.json").exists() and process.poll() is None:
            time.sleep(0.01)
        seconds = time.perf_counter() - start
        used = sum(sum(each.cpu_times()[:2]) for each in [process, *process.children(recursive=True)])
    return seconds, used


def main(folder, options, run):
    benchmark = open_benchmark(folder, all_pairs=True)
    pairs = [[benchmark.layout.shapes[name] for name in pair] for pair in benchmark.truths]
    some = pairs[:: max(len(pairs) // 10, 1)]
    lone_matches(some[:1])
    before, start = lone_matches(some), clocks()
    command = [sys.executable, "-m", "shapematch", "bench", folder, "-o", run, "--all-pairs", *options]
    starting = run_command(command, run)
    batch = (clocks() - start) / len(pairs)
    lone = (before + lone_matches(some)) / 2
    print(
        f"\n| {len(pairs)} pairs | Lone match, s | A pair of the batch, s | Ratio | Start, s |\n|---|---|---|---|---|"
    )
    for clock, alone, together, first in zip(("Wall time", "Processor time"), lone, batch, starting, strict=True):
        print(f"| {clock} | {alone:.3f} | {together:.3f} | {together / alone:.2f} | {first:.2f} |")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        given = sys.argv[1:]
        if not given or given[0].startswith("-"):
            given.insert(0, write_figure_benchmark(Path(scratch, "people"), poses=20, vertices=5000))
        main(Path(given[0]), given[1:], Path(scratch, "run"))
