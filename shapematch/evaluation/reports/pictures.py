"""The pairs on which the methods did worst, drawn with the methods side by side."""

import io
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from shapematch.evaluation.bench.benchmark import Benchmark
from shapematch.evaluation.bench.layout import Pair
from shapematch.evaluation.bench.store import OutcomeStore
from shapematch.evaluation.labels import LabelTruth
from shapematch.evaluation.metric import SurfaceMetric
from shapematch.evaluation.truth import Truth
from shapematch.geometry.measures import face_areas
from shapematch.geometry.nearest import nearest_points
from shapematch.io.shapenet_part import is_shapenet_part
from shapematch.render import MISSING, ColorScale, label_colors, legend_image, position_colors, render_grid
from shapematch.render.layout import following_frame
from shapematch.render.standing import standing_frame
from shapematch.shape import Shape

if TYPE_CHECKING:
    from shapematch.evaluation.bench.results import Results, Row

WORST_SHOWN, MOST_PAIRS_SHOWN = 3, 9  # for each method, and in all
ERROR_SCALE = ColorScale(0, 25, "error x100")
_CELL = 340, 320
_VOTERS, _SAME_UP = 12, 0.8
_MOST_POINTS = 2000  # of truth: more would hardly show, and wrong maps are slow to measure

Maps = dict["Row", np.ndarray | None]  # each method's map of one pair, or None where it failed


@dataclass(frozen=True)
class MethodPanel:
    """JPEG pictures of the source under one method; None where the pair failed."""

    row: "Row"
    mapped: bytes | None = None
    errors: bytes | None = None


@dataclass(frozen=True)
class PairFigure:
    pair: Pair
    source: bytes
    target: bytes
    panels: list[MethodPanel]


def _encode(image: np.ndarray) -> bytes:
    Image.fromarray(image).save(encoded := io.BytesIO(), "JPEG", quality=88)
    return encoded.getvalue()


def _draw(shape: Shape, colors: np.ndarray, frame: np.ndarray) -> bytes:
    return _encode(render_grid([shape], [colors], frames=frame, cell=_CELL))


def draw_legend() -> bytes:
    return _encode(legend_image(ERROR_SCALE, 720, 64))


def find_shared_up(shapes: list[Shape]) -> np.ndarray | None:
    """The axis along which most of a set's files stand, if there is one. A cut piece does not show it by itself."""
    if len(shapes) < _VOTERS // 2:
        return None
    axes, voters = np.r_[np.eye(3), -np.eye(3)], shapes[:: max(len(shapes) // _VOTERS, 1)][:_VOTERS]
    ups = np.array([standing_frame(shape.vertices)[1] for shape in voters])  # as clouds, so no opening counts
    votes = (ups @ axes.T > _SAME_UP).sum(axis=0)
    second, first = np.sort(votes)[-2:]
    return axes[votes.argmax()] if first >= max(len(voters) / 3, 2.5 * second) else None


def _stand(shape: Shape, up: np.ndarray | None) -> np.ndarray:
    """Its own standing frame; or where that disagrees with `up`, one that shows its longest side."""
    frame = standing_frame(shape)
    if up is None or frame[1] @ up > _SAME_UP:
        return frame
    level = np.eye(3) - np.outer(up, up)
    right = np.linalg.eigh(level @ np.cov(shape.vertices.T) @ level - np.outer(up, up))[1][:, -1]
    return np.array([right, up, np.cross(right, up)])


def _draw_labels(benchmark: Benchmark, pair: Pair, truth: LabelTruth, maps: Maps, up: np.ndarray | None) -> PairFigure:
    source, target = (benchmark.shapes[name] for name in pair)
    is_upright = is_shapenet_part(benchmark.layout.root)
    ours, theirs = (np.eye(3) if is_upright else _stand(shape, up) for shape in (source, target))
    panels = [
        MethodPanel(row, None if images is None else _draw(source, label_colors(truth.carried(images)), ours))
        for row, images in maps.items()
    ]
    drawn = _draw(source, label_colors(truth.source), ours), _draw(target, label_colors(truth.target), theirs)
    return PairFigure(pair, *drawn, panels)


def _draw_maps(benchmark: Benchmark, pair: Pair, truth: Truth, maps: Maps, up: np.ndarray | None) -> PairFigure:
    source, target = (benchmark.shapes[name] for name in pair)
    some = np.random.default_rng(0).permutation(len(truth.source))[:_MOST_POINTS]
    starts, ends = truth.source[some], truth.target[some]
    # The target is the whole one in partial sets. The source follows by the truth, so a wrong map cannot tip it over.
    theirs = _stand(target, up)
    ours = following_frame(target.vertices[ends] @ theirs.T, source.vertices[starts], _stand(source, up))
    colors, metric = position_colors(target, theirs), SurfaceMetric(target)
    gaps, nearest = nearest_points(source.vertices[starts], source.vertices)
    reach = 2.5 * np.sqrt(face_areas(source.vertices, source.faces).sum() / len(starts)) or np.inf
    is_shared = gaps <= reach if truth.overlap is None else truth.overlap

    def draw_source(shades: np.ndarray, is_known: np.ndarray) -> bytes:
        return _draw(source, np.where(is_known[:, None], shades, MISSING), ours)

    def draw_panel(row: "Row", images: np.ndarray) -> MethodPanel:
        errors = ERROR_SCALE(100 * metric.errors(images[starts], ends, benchmark.protocol)[nearest])
        return MethodPanel(row, draw_source(colors[images], (images >= 0) & is_shared), draw_source(errors, is_shared))

    panels = [MethodPanel(row) if images is None else draw_panel(row, images) for row, images in maps.items()]
    true = truth.target[nearest_points(source.vertices[truth.source], source.vertices)[1]]
    return PairFigure(pair, draw_source(colors[true], is_shared), _draw(target, colors, theirs), panels)


def draw_worst_pairs(results: "Results", store: OutcomeStore) -> list[PairFigure]:
    """Each method's worst pair, then each one's second worst, and so on."""
    scored = ([row for row in results.rows_of(method.label) if row.score] for method in results.methods)
    worst = [sorted(rows, key=lambda row: -row.badness) for rows in scored]
    pairs = dict.fromkeys(rows[rank].pair for rank in range(WORST_SHOWN) for rows in worst if rank < len(rows))
    figures, up = [], find_shared_up([*results.benchmark.shapes.values()])
    for pair in [*pairs][:MOST_PAIRS_SHOWN]:
        maps = {row: store.vertex_map(row.key) if row.score else None for row in results.rows if row.pair == pair}
        if isinstance(truth := results.benchmark.truths[pair], LabelTruth):
            figures.append(_draw_labels(results.benchmark, pair, truth, maps, up))
        else:
            figures.append(_draw_maps(results.benchmark, pair, truth, maps, up))
    return figures
