"""The parts of the reports that differ when part labels are scored."""

from typing import Any

import numpy as np

from shapematch.evaluation.bench.benchmark import Benchmark
from shapematch.evaluation.bench.results import Results, Row
from shapematch.evaluation.labels import LabelTruth
from shapematch.io.landmarks.cells import as_text, write_rows
from shapematch.io.shapenet_part import is_shapenet_part
from shapematch.render import label_colors, pair_frames, render_grid

MEASURE = (
    "Each source vertex takes the label of its image. Accuracy: the share of vertices that is right. mIoU: the mean "
    "intersection over union of the source's parts. Both are averaged over pairs."
)


def pairs_csv(results: Results) -> str:
    rows: list[list[Any]] = [["method", "source", "target", "status", "accuracy", "mean_iou", "seconds", "failure"]]
    for row in results.rows:
        figures = [row.labels and row.labels.accuracy, row.labels and row.labels.mean_iou, row.seconds]
        names = map(as_text, (row.method, row.source, row.target))
        cells = ("" if value is None else f"{value:.6f}" for value in figures)
        rows.append([*names, "ok" if row.score else "failed", *cells, as_text(row.failure)])
    return write_rows(rows)


def picture(benchmark: Benchmark, row: Row, truth: LabelTruth, vertex_map: np.ndarray) -> np.ndarray:
    source, target = benchmark.shapes[row.source], benchmark.shapes[row.target]
    is_upright = is_shapenet_part(benchmark.layout.root)
    ours, theirs = (np.eye(3), np.eye(3)) if is_upright else pair_frames(source, target, vertex_map)
    return render_grid(
        [target, source, source],
        [label_colors(labels) for labels in (truth.target, truth.carried(vertex_map), truth.source)],
        frames=[theirs, ours, ours],
        captions=["target", "source, with the labels of its images", "source, with its own labels"],
        cell=(360, 400),
    )
