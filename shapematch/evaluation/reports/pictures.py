"""Pictures of the pairs on which each method did worst."""

import io

import numpy as np
from PIL import Image

from shapematch.evaluation.bench.benchmark import Benchmark
from shapematch.evaluation.bench.results import Results, Row
from shapematch.evaluation.bench.store import Store
from shapematch.evaluation.labels import LabelTruth
from shapematch.evaluation.metric import SurfaceMetric
from shapematch.geometry.nearest import nearest_points
from shapematch.io.shapenet_part import is_shapenet_part
from shapematch.render import MISSING, ColorScale, label_colors, pair_frames, position_colors, render_grid

WORST_SHOWN = 3  # for each method
_CELL = 360, 400
_MOST_POINTS = 5000  # of truth: more would not show, and wrong maps are slow to measure


def _label_picture(benchmark: Benchmark, row: Row, truth: LabelTruth, vertex_map: np.ndarray) -> np.ndarray:
    source, target = benchmark.shapes[row.source], benchmark.shapes[row.target]
    is_upright = is_shapenet_part(benchmark.layout.root)
    ours, theirs = (np.eye(3), np.eye(3)) if is_upright else pair_frames(source, target, vertex_map)
    return render_grid(
        [target, source, source],
        [label_colors(labels) for labels in (truth.target, truth.carried(vertex_map), truth.source)],
        frames=[theirs, ours, ours],
        captions=["target", "source, with the labels of its images", "source, with its own labels"],
        cell=_CELL,
    )


def _picture(benchmark: Benchmark, row: Row, vertex_map: np.ndarray) -> np.ndarray:
    """The target in colours, the source in those of its images, and the source coloured by error."""
    source, target = benchmark.shapes[row.source], benchmark.shapes[row.target]
    truth, protocol = benchmark.truths[row.source, row.target], benchmark.protocol
    if isinstance(truth, LabelTruth):
        return _label_picture(benchmark, row, truth, vertex_map)
    some = np.random.default_rng(0).permutation(len(truth.source))[:_MOST_POINTS]
    starts, ends = truth.source[some], truth.target[some]
    errors = SurfaceMetric(target).errors(vertex_map[starts], ends, protocol)
    nearest = nearest_points(source.vertices[starts], source.vertices)[1]
    # Turned by the truth, so that a map that is back to front looks it.
    ours, theirs = pair_frames(source, target, ends[nearest])
    colors, scale = position_colors(target, theirs), ColorScale(0, 25, f"error x100 ({protocol.name})")
    carried = np.where(vertex_map[:, None] < 0, MISSING, colors[vertex_map])
    return render_grid(
        [target, source, source],
        [colors, carried, scale(100 * errors[nearest])],
        frames=[theirs, ours, ours],
        captions=["target", "source, in the colours of its images", "source, by the nearest known error"],
        legend=scale,
        cell=_CELL,
    )


def _jpeg(image: np.ndarray) -> bytes:
    encoded = io.BytesIO()
    Image.fromarray(image).save(encoded, "JPEG", quality=88)
    return encoded.getvalue()


def worst_pairs(results: Results, store: Store) -> list[tuple[Row, bytes]]:
    pictures = []
    for method in results.methods:
        scored = [row for row in results.rows_of(method.label) if row.score]
        for row in sorted(scored, key=lambda row: -row.badness)[:WORST_SHOWN]:
            pictures.append((row, _jpeg(_picture(results.benchmark, row, store.vertex_map(row.key)))))
    return pictures
