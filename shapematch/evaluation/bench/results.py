"""What a run found: a row for each method and pair, and their averages."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np

from shapematch.evaluation.bench.benchmark import Benchmark
from shapematch.evaluation.bench.jobs import LOST, RIGHT, RunSettings, Verdict
from shapematch.evaluation.bench.layout import Pair
from shapematch.evaluation.bench.methods import MethodSpec
from shapematch.evaluation.labels import LabelScore
from shapematch.evaluation.protocols import Protocol
from shapematch.evaluation.scores import Accuracy, Score

_SCORE_FIGURES = "unmapped", "distortion", "coverage", "smoothness", "overlap_iou"


@dataclass(frozen=True)
class Row:
    method: str
    source: str
    target: str
    points: int  # of ground truth
    score: Score | None  # None when the pair failed
    failure: str
    seconds: float | None
    inverted: bool  # the map is the inverse of the match the other way
    key: str
    verdict: Verdict | None = None  # of a method that returns a Match

    @property
    def pair(self) -> Pair:
        return self.source, self.target

    @property
    def is_lost(self) -> bool:
        return bool(self.strict and self.strict.mean > LOST)

    @property
    def is_silent(self) -> bool:
        """Whether it is lost, and its Match did not say that it was poor."""
        return bool(self.verdict and not self.verdict.poor and self.is_lost)

    @property
    def is_false_alarm(self) -> bool:
        return bool(self.verdict and self.verdict.poor and self.strict and self.strict.mean < RIGHT)

    @property
    def flags(self) -> str:
        said = [flag for flag in ("poor", "mirrored") if getattr(self.verdict, flag, False)]
        return ", ".join(said + ["lost in silence"] * self.is_silent)

    @property
    def strict(self) -> Accuracy | None:
        return self.score.strict if self.score else None

    @property
    def flip_allowed(self) -> Accuracy | None:
        return self.score.flip_allowed if self.score else None

    @property
    def labels(self) -> LabelScore | None:
        return self.score.labels if self.score else None

    @property
    def badness(self) -> float:
        """For sorting; infinite for a pair that failed."""
        if self.labels:
            return 1 - self.labels.mean_iou
        return self.strict.mean if self.strict else np.inf

    @property
    def figures(self) -> dict[str, float]:
        """All that was measured, under the headings of pairs.csv."""
        found = {"points": self.points, "inverted": int(self.inverted), "seconds": self.seconds}
        if score := self.score:
            found |= {name: getattr(score, name) for name in _SCORE_FIGURES}
        if strict := self.strict:
            found |= {"error": strict.mean, "median_error": strict.median, "auc": strict.auc}
        if self.flip_allowed:
            found["flip_allowed_error"] = self.flip_allowed.mean
        if verdict := self.verdict:
            found |= {"reliability": verdict.reliability, "poor": int(verdict.poor), "mirrored": int(verdict.mirrored)}
        if self.labels:
            found |= asdict(self.labels)
        return {name: value for name, value in found.items() if value is not None}


@dataclass(frozen=True)
class Average:
    """A failed pair is left out of the mean; in the curve and the AUC, none of its points is within any threshold."""

    mean: float
    auc: float
    curve: tuple[float, ...]


@dataclass(frozen=True)
class Total:
    """One method over all the pairs. Distances are fractions of the root of the area."""

    method: str
    pairs: int
    failed: int
    strict: Average | None
    flip_allowed: Average | None  # only where every pair has a mirrored truth
    worst: float | None
    distortion: float | None
    coverage: float | None
    smoothness: float | None
    seconds: float | None  # a pair
    accuracy: float | None = None  # of part labels
    mean_iou: float | None = None
    overlap_iou: float | None = None
    poor: int | None = None  # how many matches said so of themselves
    mirrored: int | None = None
    lost: int | None = None  # pairs with an error over LOST
    silent: int | None = None  # those of them that were not called poor
    false_alarms: int | None = None  # pairs under RIGHT that were
    splits: dict[str, float | None] = field(default_factory=dict)  # the mean error of each


def _average(rows: Sequence[Row], found: Sequence[Accuracy | None], protocol: Protocol) -> Average | None:
    weights = np.array([row.points if protocol.pooled else 1 for row in rows], float)
    scored, kept = [it for it in found if it], np.array([row.score is not None for row in rows])
    if not scored or len(scored) < kept.sum():
        return None
    mean = np.average([it.mean for it in scored], weights=weights[kept])
    curve = weights[kept] @ np.array([it.curve for it in scored]) / weights.sum()
    return Average(float(mean), protocol.auc(curve), tuple(curve.tolist()))


def _mean(values: Sequence[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return float(np.mean(known)) if known else None


def total_of(rows: Sequence[Row], protocol: Protocol, splits: dict[str, list[Pair]]) -> Total:
    by_pair, verdicts = {row.pair: row for row in rows}, [row.verdict for row in rows if row.verdict]
    parts = {name: [by_pair[pair] for pair in pairs] for name, pairs in splits.items()}
    averages = {name: _average(part, [row.strict for row in part], protocol) for name, part in parts.items()}
    scores, has_errors = [row.score for row in rows if row.score], any(row.strict for row in rows)
    return Total(
        rows[0].method,
        len(rows),
        len(rows) - len(scores),
        _average(rows, [row.strict for row in rows], protocol),
        _average(rows, [row.flip_allowed for row in rows], protocol),
        max((row.strict.mean for row in rows if row.strict), default=None),
        _mean([score.distortion for score in scores]),
        _mean([score.coverage for score in scores]),
        _mean([score.smoothness for score in scores]),
        _mean([row.seconds for row in rows]),
        _mean([score.labels.accuracy for score in scores if score.labels]),
        _mean([score.labels.mean_iou for score in scores if score.labels]),
        _mean([score.overlap_iou for score in scores]),
        sum(verdict.poor for verdict in verdicts) if verdicts else None,
        sum(verdict.mirrored for verdict in verdicts) if verdicts else None,
        sum(row.is_lost for row in rows) if has_errors else None,
        sum(row.is_silent for row in rows) if has_errors and verdicts else None,
        sum(row.is_false_alarm for row in rows) if has_errors and verdicts else None,
        {name: average.mean if average else None for name, average in averages.items()},
    )


@dataclass(frozen=True, eq=False, repr=False)
class Results:
    """What `run_benchmark` found."""

    benchmark: Benchmark
    methods: list[MethodSpec]
    codes: list[str]  # a digest of each method's source
    settings: RunSettings
    rows: list[Row]  # by method, then in the order of the pairs
    reused: int  # rows that an earlier run had finished
    folder: Path
    unused: list[str]  # files in the benchmark, or in a folder of maps, that played no part

    def rows_of(self, method: str) -> list[Row]:
        return [row for row in self.rows if row.method == method]

    @cached_property
    def totals(self) -> list[Total]:
        return [
            total_of(self.rows_of(method.label), self.benchmark.protocol, self.benchmark.splits)
            for method in self.methods
        ]

    def summary(self) -> str:
        """The table, for a terminal."""
        from shapematch.evaluation.reports.tables import terminal_text

        return terminal_text(self)

    def _repr_html_(self) -> str:
        from shapematch.evaluation.reports.page import render_summary

        return render_summary(self)
