"""A run as one HTML file that needs no other, and its table for a notebook."""

import base64
import hashlib
from typing import TYPE_CHECKING

from jinja2 import Environment, PackageLoader, StrictUndefined

from shapematch.evaluation.records import versions
from shapematch.evaluation.reports import tables
from shapematch.evaluation.reports.pictures import PairFigure, draw_legend

if TYPE_CHECKING:
    from shapematch.evaluation.bench.results import Results

MOST_ROWS = 5000  # a browser is slow to sort more

_templates = Environment(
    loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
)
_templates.filters |= {
    "base64": lambda data: base64.b64encode(data).decode(),
    "sha256": lambda text: hashlib.sha256(text.encode()).digest(),
    "printable": tables.printable,
}


def _summary_fields(results: "Results") -> dict[str, object]:
    title, *notes = tables.notes(results)
    return {
        "title": title,
        "notes": notes,
        "totals": tables.totals_table(results),
        "splits": tables.splits_table(results),
    }


def render_summary(results: "Results") -> str:
    return _templates.get_template("summary.html").render(_summary_fields(results))


def render_report(results: "Results", plot: bytes | None, figures: list[PairFigure]) -> str:
    worst_first = sorted(results.rows, key=lambda row: -row.badness)[:MOST_ROWS]
    return _templates.get_template("report.html").render(
        _summary_fields(results),
        results=results,
        plot=plot,
        figures=figures,
        legend=draw_legend(),
        pairs=tables.pairs_table(worst_first),
        versions=versions(),
    )
