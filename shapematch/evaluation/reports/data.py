"""The reports that programs read. As everywhere in files of ours, distances are fractions unless a name says x100."""

from dataclasses import asdict
from typing import Any

from shapematch.evaluation.bench.results import Results, Row
from shapematch.evaluation.records import digest
from shapematch.evaluation.reports import labels
from shapematch.io.landmarks.cells import as_text, write_rows

_PAIR_HEADINGS = (
    *("method", "source", "target", "protocol", "status", "error", "median_error", "auc", "flip_allowed_error"),
    *("distortion", "coverage", "smoothness", "points", "unmapped", "inverted", "seconds", "failure"),
)


def _figures(values: list[float | None]) -> list[str]:
    return ["" if value is None else f"{value:.6f}" for value in values]


def _pair_cells(row: Row, protocol: str) -> list[object]:
    values: list[float | None] = [None] * 7
    if (score := row.score) and (strict := row.strict):
        flipped = row.flip_allowed.mean if row.flip_allowed else None
        values = [strict.mean, strict.median, strict.auc, flipped, score.distortion, score.coverage, score.smoothness]
    return [
        *map(as_text, (row.method, row.source, row.target)),
        protocol,
        "ok" if score else "failed",
        *_figures(values),
        row.points,
        score.unmapped if score else "",
        int(row.inverted),
        *_figures([row.seconds]),
        as_text(row.failure),
    ]


def pairs_csv(results: Results) -> str:
    return write_rows([_PAIR_HEADINGS, *(_pair_cells(row, results.benchmark.protocol.name) for row in results.rows)])


def curves_csv(results: Results) -> str:
    protocol = results.benchmark.protocol
    points = [
        (as_text(total.method), protocol.name, rule, *_figures([threshold, within]))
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
    fields = {
        "benchmark": benchmark.name,
        "settings": (settings := asdict(results.settings) | {"pairs": benchmark.origin}),
        "shapes": {name: digest(shape.vertices, shape.faces) for name, shape in benchmark.shapes.items()},
        "methods": methods,
    }
    if benchmark.is_labelled:
        return fields | {"measure": labels.MEASURE, "averaged_over": "pairs"}
    return fields | {
        "settings": settings | {"protocol": protocol.name},
        "measure": protocol.measure,
        "averaged_over": "points" if protocol.pooled else "pairs",
        "thresholds": protocol.thresholds.tolist(),
    }
