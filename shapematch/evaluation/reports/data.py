"""The reports that programs read. As everywhere in files of ours, distances are fractions unless a name says x100."""

from dataclasses import asdict
from typing import Any

from shapematch.evaluation.bench.results import Results, Row
from shapematch.evaluation.reports.tables import LABEL_MEASURE
from shapematch.io.digest import digest
from shapematch.io.landmarks.cells import as_text, write_rows

_PAIR_HEADINGS = (
    *("method", "source", "target", "protocol", "status", "error", "median_error", "auc", "flip_allowed_error"),
    *("distortion", "coverage", "smoothness", "points", "unmapped", "inverted", "seconds", "failure"),
    *("overlap_iou", "reliability", "poor", "mirrored"),
)
_LABEL_HEADINGS = (
    *("method", "source", "target", "status", "accuracy", "mean_iou", "seconds", "failure"),
    *("reliability", "poor", "mirrored"),
)


def _number(value: float) -> str:
    return str(value) if isinstance(value, int) else f"{value:.6f}"


def _pair_cells(row: Row) -> dict[str, str]:
    cells = {name: as_text(getattr(row, name)) for name in ("method", "source", "target", "failure")}
    cells["status"] = "ok" if row.score else "failed"
    return cells | {name: _number(value) for name, value in row.figures.items()}


def pairs_csv(results: Results) -> str:
    headings = _LABEL_HEADINGS if results.benchmark.is_labelled else _PAIR_HEADINGS
    rows = (_pair_cells(row) | {"protocol": results.benchmark.protocol.name} for row in results.rows)
    return write_rows([headings, *([cells.get(heading, "") for heading in headings] for cells in rows)])


def curves_csv(results: Results) -> str:
    protocol = results.benchmark.protocol
    points = [
        (as_text(total.method), protocol.name, rule, _number(threshold), _number(within))
        for total in results.totals
        for rule, average in (("strict", total.strict), ("flip-allowed", total.flip_allowed))
        if average
        for threshold, within in zip(protocol.thresholds.tolist(), average.curve, strict=True)
    ]
    return write_rows([("method", "protocol", "rule", "threshold", "within"), *points])


def run_fields(results: Results) -> dict[str, Any]:
    benchmark, protocol = results.benchmark, results.benchmark.protocol
    methods = [
        asdict(total) | {"kind": method.kind, "options": {k: repr(v) for k, v in method.options.items()}, "code": code}
        for method, code, total in zip(results.methods, results.codes, results.totals, strict=True)
    ]
    settings = asdict(results.settings) | {"pairs": benchmark.origin, "papers_split": benchmark.is_papers_split}
    fields = {
        "benchmark": benchmark.name,
        "settings": settings,
        "shapes": {name: digest(shape) for name, shape in benchmark.shapes.items()},
        "methods": methods,
        "unused_files": results.unused,
    }
    if benchmark.is_labelled:
        return fields | {"measure": LABEL_MEASURE, "averaged_over": "pairs"}
    return fields | {
        "settings": settings | {"protocol": protocol.name},
        "measure": protocol.measure,
        "averaged_over": "points" if protocol.pooled else "pairs",
        "thresholds": protocol.thresholds.tolist(),
    }
