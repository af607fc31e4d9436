"""Run time against the number of points, and a trained slicer on a million points a side."""

import multiprocessing
import re
import time
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import shapematch
from reproduction import random_orthogonal, table
from reproduction.animals import pairs_of

SIZES = 100, 250, 500, 1000, 2000
PATIENCE = 150  # seconds; POT is stopped then, and its time is given as a bound


def seconds(function, *arguments, **options):
    start = time.process_time()
    function(*arguments, **options)
    return time.process_time() - start


def in_fresh_process(function, *arguments, patience=None):
    """What the generator yields second, or None if that comes over `patience` seconds after the first."""
    context = multiprocessing.get_context("spawn")
    here, there = context.Pipe()
    child = context.Process(target=send_each, args=(there, function, *arguments))
    child.start()
    there.close()
    try:
        here.recv()
        return here.recv() if here.poll(patience) else None
    finally:
        child.kill()
        child.join()


def send_each(pipe, function, *arguments):
    for value in function(*arguments):
        pipe.send(value)


def time_pot(source, target):
    import ot

    yield
    yield seconds(
        ot.gromov.gromov_wasserstein,
        source.distances,
        target.distances,
        source.weights,
        target.weights,
        numItermaxEmd=2**31 - 1,
    )


def run_times(settings):
    from shapematch.transport import sliced

    shapes = [shape for shape, _ in pairs_of("horse-horse", settings)[0]]
    times, sizes = {}, []
    for size in SIZES[:1] + SIZES:  # the first round warms up
        samplings = [shape.sampled(size) for shape in shapes]
        spaces = [sampling.space() for sampling in samplings]
        points = [shape.vertices[sampling.vertex_of_sample] for shape, sampling in zip(shapes, samplings, strict=True)]
        slicer = shapematch.couple(*spaces, trials=0).slicer
        found = {
            "POT": in_fresh_process(time_pot, *spaces, patience=PATIENCE) or np.inf,
            "min-GSGW, with training": min(seconds(shapematch.couple, *spaces) for _ in range(2)),
            "min-GSGW, trained": seconds(slicer.couple, *spaces),
            "Sinkhorn": seconds(shapematch.couple, *spaces, "sinkhorn"),
            "SGW": seconds(sliced.sliced_gw, *points),
            "RI-SGW": seconds(sliced.rotation_invariant_sliced_gw, *points),
            "MSGW": seconds(sliced.max_sliced_gw, *points),
        }
        sizes.append(min(map(len, spaces)))
        for name, value in found.items():
            times.setdefault(name, []).append(value)
    sizes, times = sizes[1:], {name: np.array(values[1:]) for name, values in times.items()}
    drawing = Figure((7.5, 4), 100, layout="constrained")
    axes = drawing.add_subplot(xlabel="points a side", ylabel="CPU seconds", xscale="log", yscale="log")
    for name, values in times.items():
        axes.plot(sizes, values.clip(max=PATIENCE), marker="o", label=name)
    if np.isinf(times["POT"]).any():
        axes.axhline(PATIENCE, color="grey", linestyle=":", label="POT stopped")
    drawing.legend(loc="outside right center")
    drawing.savefig(settings.output / "papers-timing.png")
    rows = [[name, *map(cell, values)] for name, values in times.items()]
    ratios = times["POT"].clip(max=PATIENCE) / times["min-GSGW, with training"]
    rows.append(
        [
            "POT over min-GSGW with training",
            *(
                f"{'over ' * (pot == np.inf)}{ratio:.1f}"
                for pot, ratio in zip(times["POT"].tolist(), ratios, strict=True)
            ),
        ]
    )
    yield table(["CPU seconds", *sizes], rows)
    yield "![Run times](papers-timing.png)"


def cell(value):
    return f"over {PATIENCE}" if np.isinf(value) else f"{value:.3g}"


def time_slicer(count):
    rng = np.random.default_rng(0)
    source, unturned = rng.exponential(size=(2, count, 3)) * [3, 2, 1]
    target = unturned @ random_orthogonal(3, rng)
    slicer = shapematch.couple(source[:1000], target[:1000]).slicer
    yield
    start = time.process_time()
    coupling = slicer.couple(source, target)
    elapsed = time.process_time() - start
    # Linux's own figure: getrusage would count the parent's peak too.
    peak = int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1e6
    rows, columns = coupling.plan.nonzero()
    yield elapsed, peak, np.median(np.linalg.norm(source[rows] - unturned[columns], axis=1)) / np.sqrt(14)


def million_points(settings):
    elapsed, peak, miss = in_fresh_process(time_slicer, 1_000_000)
    header = ["points a side", "seconds for the plan", "peak memory, GB", "median miss over the cloud's radius"]
    yield table(header, [["1,000,000", f"{elapsed:.1f}", f"{peak:.2f}", f"{miss:.3f}"]])
