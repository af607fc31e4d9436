"""Everything that is measured of one map."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from shapematch.arguments import require, require_instance
from shapematch.evaluation import quality
from shapematch.evaluation.labels import LabelScore
from shapematch.evaluation.metric import SAMPLES, SurfaceMetric, has_area
from shapematch.evaluation.protocols import Protocol, protocol_named
from shapematch.evaluation.truth import Truth
from shapematch.io import as_shape
from shapematch.io.given import checked_map, vertex_numbers
from shapematch.shape import Shape


@dataclass(frozen=True)
class Accuracy:
    """Errors against one truth, as fractions of the root of the target's area."""

    points: int
    mean: float
    median: float
    auc: float
    curve: tuple[float, ...]  # the fraction of the points within each of the protocol's thresholds

    @classmethod
    def of(cls, errors: np.ndarray, protocol: Protocol) -> "Accuracy":
        curve = protocol.curve(errors)
        mean, median = float(errors.mean()), float(np.median(errors))
        return cls(len(errors), mean, median, protocol.auc(curve), tuple(curve.tolist()))


@dataclass(frozen=True)
class Score:
    """A measure is None when what it needs was not given. Distances are fractions of the root of the area."""

    protocol: str
    unmapped: int  # source vertices with no image
    coverage: float | None
    distortion: float | None = None
    smoothness: float | None = None
    round_trip: float | None = None
    strict: Accuracy | None = None
    flip_allowed: Accuracy | None = None  # against the true or the mirrored map, whichever has the lower mean
    labels: LabelScore | None = None
    overlap_iou: float | None = None  # of the source vertices said to have a counterpart, with those that have one

    @classmethod
    def from_dict(cls, fields: dict) -> "Score":
        """The inverse of `dataclasses.asdict`, by way of JSON."""
        for name in "strict", "flip_allowed":
            if found := fields[name]:
                fields = fields | {name: Accuracy(**found | {"curve": tuple(found["curve"])})}
        if found := fields.get("labels"):
            fields = fields | {"labels": LabelScore(**found)}
        return cls(**fields)

    def summary(self) -> str:
        """A few lines for a person to read. Distances are printed times 100, as papers do."""
        protocol = protocol_named(self.protocol)
        lines = [f"{protocol.name} protocol: {protocol.measure}, x100"]
        for rule, found in ("strict", self.strict), ("flip-allowed", self.flip_allowed):
            if found:
                lines.append(
                    f"error ({protocol.name}, {rule}): mean {100 * found.mean:.2f}, median {100 * found.median:.2f}, "
                    f"AUC to {protocol.curve_end:.2f} {found.auc:.3f}, over {found.points:,} points"
                )
        for label, value, scale in (
            (f"round-trip error ({protocol.name}, on the source, x100)", self.round_trip, 100),
            (f"distortion (of geodesics between {SAMPLES} samples, x100)", self.distortion, 100),
            ("overlap IoU (% of source vertices, taking those with no truth to lie outside)", self.overlap_iou, 100),
            ("coverage (% of the target's area)", self.coverage, 100),
            ("smoothness (Dirichlet energy, 1 for an isometry)", self.smoothness, 1),
        ):
            if value is not None:
                lines.append(f"{label}: {scale * value:.2f}")
        if self.unmapped:
            lines.append(f"{self.unmapped:,} source vertices have no image; each counts as an error of 200")
        return "\n".join(lines)


def _score_flip_allowed(
    target: SurfaceMetric, vertex_map: np.ndarray, mirrored: Truth, strict: Accuracy, rules: Protocol
) -> Accuracy:
    predicted = vertex_map[mirrored.source]
    # Long paths are the costly ones, and straight lines usually show that the mirror cannot win.
    if target.least_errors(predicted, mirrored.target).mean() >= strict.mean:
        return strict
    flipped = Accuracy.of(target.errors(predicted, mirrored.target, rules), rules)
    return flipped if flipped.mean < strict.mean else strict


def predicted_overlap(answer: object, vertex_map: np.ndarray) -> np.ndarray:
    """(n_source,) the vertices said to have a counterpart: a Match's `matched`, or else those with an image."""
    return (vertex_map >= 0) & getattr(answer, "matched", True)


def measure_map(
    source: SurfaceMetric | None,
    target: SurfaceMetric,
    vertex_map: np.ndarray,
    overlap: np.ndarray,
    truth: Truth | None,
    rules: Protocol,
) -> Score:
    """`score_map` on checked input. `source` is None for a point cloud."""
    shared = truth.overlap if truth else None
    strict = Accuracy.of(target.errors(vertex_map[truth.source], truth.target, rules), rules) if truth else None
    mirrored = truth and truth.mirrored
    return Score(
        rules.name,
        int((vertex_map < 0).sum()),
        quality.coverage(target, vertex_map),
        quality.distortion(source, target, vertex_map) if source else None,
        quality.smoothness(source, target, vertex_map) if source else None,
        strict=strict,
        flip_allowed=_score_flip_allowed(target, vertex_map, mirrored, strict, rules) if mirrored and strict else None,
        overlap_iou=None if shared is None else float((overlap & shared).sum() / max((overlap | shared).sum(), 1)),
    )


def checked_overlap(mask: object, source: Shape) -> np.ndarray:
    def is_mask(values: Any) -> bool:
        return np.shape(values) == (len(source.vertices),) and bool(np.isin(values, (0, 1)).all())

    require(is_mask, f"give True or False for each vertex of {source.name}", overlap=mask)
    return np.asarray(mask, bool)


def _checked_truth(truth: Truth, source: Shape, target: Shape) -> Truth:
    require_instance(Truth | None, "another Truth, or None", mirrored=truth.mirrored)
    starts = vertex_numbers(truth.source, source, "truth", gaps=True)
    ends = vertex_numbers(truth.target, target, "truth", gaps=True)
    mirrored = truth.mirrored and _checked_truth(truth.mirrored, source, target)
    overlap = None if truth.overlap is None else checked_overlap(truth.overlap, source)
    return replace(Truth.between(starts, ends), mirrored=mirrored, overlap=overlap)


def score_map(
    source: object,
    target: object,
    vertex_map: object,
    truth: Truth | ArrayLike | None = None,
    *,
    back: object = None,
    protocol: str = "princeton",
) -> Score:
    """Measure a Match, or (n_source,) target vertices counted from 0 with -1 for none.

    `truth` is the true map or a Truth; `back` is a map from the target to the source, for the round trip.
    """
    source, target, rules = as_shape(source, "source"), as_shape(target, "target"), protocol_named(protocol)
    images = checked_map(vertex_map, source, target, "vertex_map", gaps=True)
    if isinstance(truth, Truth):
        truth = _checked_truth(truth, source, target)
    elif truth is not None:
        truth = Truth.from_map(checked_map(truth, source, target, "truth", gaps=True))
    returning = None if back is None else checked_map(back, target, source, "back", gaps=True)
    metric = SurfaceMetric(source) if has_area(source) else None
    score = measure_map(metric, SurfaceMetric(target), images, predicted_overlap(vertex_map, images), truth, rules)
    if returning is None or metric is None:
        return score
    return replace(score, round_trip=quality.round_trip_error(metric, images, returning, rules))
