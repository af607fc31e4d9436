"""What became of a batch of specimens: records, tables and a summary."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from shapematch.io import Landmarks
from shapematch.io.landmarks.cells import as_text, write_rows

_SHOWN_IN_SUMMARY = 5


@dataclass(frozen=True, eq=False)
class Specimen:
    """`status` is "new", "unchanged" (from an earlier run), "corrected" (the user's file), "template" or "failed"."""

    name: str
    status: str
    landmarks: Landmarks | None = None  # in the mesh's coordinates
    path: Path | None = None  # of its landmark file
    size: float = np.nan  # the diagonal of its bounding box
    uncertainty: np.ndarray | None = None  # (k,) in its units; None for what no match placed
    confidence: np.ndarray | None = None  # (k,) in [0, 1]
    problem: str = ""  # why it failed

    @property
    def doubt(self) -> np.ndarray:
        """(k,) uncertainty over size, or with one template, lack of confidence. 0 for what a person placed."""
        if self.uncertainty is None or self.confidence is None:
            return np.zeros(len(self.landmarks or ()))
        return self.uncertainty / self.size if np.isfinite(self.uncertainty).any() else 1 - self.confidence


@dataclass(frozen=True, eq=False)
class Batch:
    specimens: tuple[Specimen, ...]  # those most in need of a look first
    titles: tuple[str, ...]  # of the k landmarks
    template_names: tuple[str, ...]
    left_out_errors: np.ndarray | None  # (templates, k) in each template's units; None with one template
    tables: tuple[Path, ...] = ()

    @property
    def failed(self) -> list[Specimen]:
        return [specimen for specimen in self.specimens if specimen.status == "failed"]

    def summary(self) -> str:
        statuses = [specimen.status for specimen in self.specimens]
        counts = ", ".join(f"{statuses.count(status)} {status}" for status in sorted(set(statuses)))
        lines = [f"{len(self.titles)} landmarks on {len(statuses)} specimen{'s' * (len(statuses) != 1)}: {counts}"]
        if self.left_out_errors is not None:
            lines.append("Each template from the others (mean error, in its file's units):")
            pairs = zip(self.template_names, self.left_out_errors, strict=True)
            lines += [f"  {name}: {_mean(errors):.3g}" for name, errors in pairs]
        if doubted := [specimen for specimen in self.specimens if specimen.confidence is not None]:
            lines.append("Look at these first:")
        for specimen in doubted[:_SHOWN_IN_SUMMARY]:
            notes = [f"confidence {_mean(specimen.confidence):.2f}", f"least sure of {self._least_sure(specimen)}"]
            if np.isfinite(uncertainty := _mean(specimen.uncertainty)):
                notes.insert(0, f"uncertainty {uncertainty:.3g}")
            if missing := _missing(specimen):
                notes.append(f"{missing} missing")
            lines.append(f"  {specimen.name}: {', '.join(notes)}")
        lines += [f"Failed: {specimen.problem}" for specimen in self.failed]
        return "\n".join([*lines, "Tables: " + ", ".join(map(str, self.tables))])

    def table_texts(self) -> dict[str, str]:
        """CSV text by table name."""
        placed = sorted((s for s in self.specimens if s.landmarks), key=lambda specimen: specimen.name)
        titles = self.titles
        if len(set(titles)) < len(titles):
            titles = tuple(f"{title}_{number}" for number, title in enumerate(titles, 1))
        tables: dict[str, list[list[object]]] = {
            "landmarks": [
                ["specimen", *(f"{title}_{axis}" for title in titles for axis in "xyz")],
                *([s.name, *s.landmarks.points.ravel().tolist()] for s in placed if s.landmarks),
            ],
            "review": [
                ["specimen", "status", "uncertainty", "confidence", "missing", "least_sure", "problem"],
                *map(self._review_row, self.specimens),
            ],
        }
        if self.left_out_errors is not None:
            measured = [[s.name, *s.uncertainty.tolist()] for s in placed if s.uncertainty is not None]
            errors = zip(self.template_names, self.left_out_errors, strict=True)
            tables["uncertainty"] = [["specimen", *titles], *measured]
            tables["leave_one_out"] = [["template", "mean", *titles], *([n, _mean(e), *e.tolist()] for n, e in errors)]
        return {name: write_rows([list(map(_cell, row)) for row in rows]) for name, rows in tables.items()}

    def _review_row(self, specimen: Specimen) -> list[object]:
        scores = _mean(specimen.uncertainty), _mean(specimen.confidence), _missing(specimen)
        return [specimen.name, specimen.status, *scores, self._least_sure(specimen), specimen.problem]

    def _least_sure(self, specimen: Specimen) -> str:
        return "" if specimen.confidence is None else self.titles[np.argmax(np.nan_to_num(specimen.doubt))]


def review_order(specimens: list[Specimen]) -> tuple[Specimen, ...]:
    """Failures, then those with landmarks that no match could place, then by mean doubt; the user's own come last."""

    def urgency(specimen: Specimen) -> tuple[bool, bool, int, float]:
        is_estimate = specimen.confidence is not None
        return specimen.status == "failed", is_estimate, _missing(specimen), np.nan_to_num(_mean(specimen.doubt))

    return tuple(sorted(specimens, key=urgency, reverse=True))


def _missing(specimen: Specimen) -> int:
    return int((~specimen.landmarks.present).sum()) if specimen.landmarks else 0


def _mean(values: np.ndarray | None) -> float:
    return float(np.nanmean(values)) if values is not None and np.isfinite(values).any() else np.nan


def _cell(value: object) -> object:
    if isinstance(value, str):
        return as_text(value)
    return "NA" if isinstance(value, float) and np.isnan(value) else value
