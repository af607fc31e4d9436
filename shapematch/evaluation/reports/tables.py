"""The table of methods and the words around it, which the terminal, LaTeX and the page share."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from shapematch.evaluation.bench.jobs import LOST, RIGHT

if TYPE_CHECKING:
    from shapematch.evaluation.bench.results import Results, Row, Total

FAILURES_SHOWN, UNUSED_SHOWN = 3, 6
LABEL_MEASURE = (
    "Each source vertex takes the label of its image. Accuracy: the share of vertices that is right. mIoU: the mean "
    "intersection over union of the source's parts. Both are averaged over pairs."
)
_OTHER_MEASURES = (
    "Distortion: of geodesics, x100. Coverage: of the target's area. Smoothness: Dirichlet energy, 1 for an isometry. "
    f"Lost: pairs with an error over {100 * LOST:g}. Silent: those of them that the match did not call poor."
)


@dataclass(frozen=True)
class Column:
    heading: str
    value: Callable[["Total"], float | None]
    scale: float = 1
    decimals: int = 2
    best: Callable[..., float] | None = None  # min or max, for a column that has a winner

    def text(self, total: "Total") -> str:
        value = self.value(total)
        return "-" if value is None else f"{self.scale * value:.{self.decimals}f}"


_COLUMNS = (
    Column("pairs", lambda total: total.pairs, decimals=0),
    Column("failed", lambda total: total.failed, decimals=0),
    Column("error", lambda total: total.strict.mean if total.strict else None, 100, best=min),
    Column("flip-allowed", lambda total: total.flip_allowed.mean if total.flip_allowed else None, 100, best=min),
    Column("AUC", lambda total: total.strict.auc if total.strict else None, decimals=3, best=max),
    Column("IoU %", lambda total: total.overlap_iou, 100, 1, best=max),
    Column("worst pair", lambda total: total.worst, 100, best=min),
    Column("accuracy %", lambda total: total.accuracy, 100, 1, best=max),
    Column("mIoU %", lambda total: total.mean_iou, 100, 1, best=max),
    Column("distortion", lambda total: total.distortion, 100),
    Column("coverage %", lambda total: total.coverage, 100, 1),
    Column("smoothness", lambda total: total.smoothness),
    Column("lost", lambda total: total.lost, decimals=0),
    Column("silent", lambda total: total.silent, decimals=0),
    Column("poor", lambda total: total.poor, decimals=0),
    Column("mirrored", lambda total: total.mirrored, decimals=0),
    Column("s/pair", lambda total: total.seconds, decimals=3),
)
_PAIR_FIGURES = {  # heading: its name in Row.figures, and the scale
    "error": ("error", 100),
    "flip-allowed": ("flip_allowed_error", 100),
    "IoU %": ("overlap_iou", 100),
    "distortion": ("distortion", 100),
    "coverage %": ("coverage", 100),
    "smoothness": ("smoothness", 1),
    "accuracy %": ("accuracy", 100),
    "mIoU %": ("mean_iou", 100),
    "reliability": ("reliability", 1),
    "seconds": ("seconds", 1),
}

Table = list[list[str]]  # the headings, then the rows


def columns(results: "Results") -> list[Column]:
    """Those in which some method has a value."""
    return [column for column in _COLUMNS if any(column.value(total) is not None for total in results.totals)]


def printable(text: str) -> str:
    return "".join(letter if letter.isprintable() else "?" for letter in text)


def method_name(total: "Total") -> str:
    return printable(total.method) + "*" * bool(total.failed)


def captions(results: "Results") -> list[str]:
    """What a reader must know to compare the figures with a paper's."""
    benchmark, protocol = results.benchmark, results.benchmark.protocol
    if benchmark.is_labelled:
        task, measure, gaps_count, failures_count = "part labels", LABEL_MEASURE, "wrong", ""
    else:
        task, over = f"{protocol.name} protocol", "all points" if protocol.pooled else "pairs"
        measure = (
            f"Error: {protocol.measure}, x100, strict unless marked, averaged over {over}. "
            f"AUC: up to {protocol.curve_end:.2f}."
        )
        gaps_count, failures_count = "an error of 200", ", and count as all wrong in its AUC and curve"
    lines = [f"{benchmark.name}, {task}. Pairs: {len(benchmark.truths):,} ({benchmark.origin}).", measure]
    if any(total.overlap_iou is not None for total in results.totals):
        lines.append("IoU: of the source vertices said to overlap with those that do. Errors are on the true overlap.")
    lines += benchmark.notes
    if any(method.kind != "maps" for method in results.methods):
        lines.append("Methods saw the vertices " + ("shuffled." if results.settings.shuffle else "in file order."))
    for total in results.totals:
        rows = results.rows_of(total.method)
        if inverted := sum(row.inverted for row in rows):
            lines.append(f"{total.method}: {inverted:,} of its maps are the inverse of its match the other way.")
        if total.poor or total.mirrored:
            lines.append(
                f"{total.method}: it called {total.poor:,} of its matches poor, and mirrored {total.mirrored:,}."
            )
        if gaps := sum(row.score.unmapped for row in rows if row.score):
            lines.append(
                f"{total.method}: {gaps:,} vertices have no image; each that has a truth counts as {gaps_count}."
            )
    if any(total.failed for total in results.totals):
        lines.append(f"* Some pairs failed: they are left out of its means{failures_count}.")
    return list(map(printable, lines))


def notes(results: "Results") -> list[str]:
    """The captions, and what else the user should know of the run."""
    title, measure, *others = captions(results)
    lines = [title, measure, *[_OTHER_MEASURES] * (not results.benchmark.is_labelled), *others]
    lines += [
        f"{total.method}: {total.false_alarms:,} of its poor matches have an error under {100 * RIGHT:g}."
        for total in results.totals
        if total.false_alarms
    ]
    if unused := results.unused:
        more = f", and {len(unused) - UNUSED_SHOWN:,} more (see run.json)" * (len(unused) > UNUSED_SHOWN)
        lines.append(f"Files not used: {', '.join(unused[:UNUSED_SHOWN])}{more}.")
    for total in results.totals:
        failed = [row for row in results.rows_of(total.method) if row.failure][:FAILURES_SHOWN]
        lines += [f"failed: {row.method}, {row.source} -> {row.target}: {row.failure}" for row in failed]
    return list(map(printable, lines))


def totals_table(results: "Results") -> Table:
    shown = columns(results)
    rows = ([method_name(total), *(column.text(total) for column in shown)] for total in results.totals)
    return [["method", *(column.heading for column in shown)], *rows]


def splits_table(results: "Results") -> Table:
    """Empty unless the benchmark has several."""
    rows = []
    for name, pairs in results.benchmark.splits.items():
        means = (total.splits[name] for total in results.totals)
        rows.append([name, str(len(pairs)), *("-" if mean is None else f"{100 * mean:.2f}" for mean in means)])
    return rows and [["split", "pairs", *map(method_name, results.totals)], *rows]


def pairs_table(rows: list["Row"]) -> Table:
    figures = [row.figures for row in rows]
    table = {name: [getattr(row, name) for row in rows] for name in ("method", "source", "target")}
    for heading, (name, scale) in _PAIR_FIGURES.items():
        table[heading] = [f"{scale * found[name]:.2f}" if name in found else "-" for found in figures]
    table |= {name: [getattr(row, name) for row in rows] for name in ("flags", "failure")}
    table = {heading: cells for heading, cells in table.items() if set(cells) - {"", "-"}}
    return [list(table), *map(list, zip(*table.values(), strict=True))]


def _align(table: Table) -> str:
    first, *widths = (max(map(len, cells)) for cells in zip(*table, strict=True))
    return "\n".join("  ".join([name.ljust(first), *map(str.rjust, cells, widths)]) for name, *cells in table)


def terminal_text(results: "Results") -> str:
    title, *lines = notes(results)
    tables = filter(None, [totals_table(results), splits_table(results)])
    return "\n\n".join([title, *map(_align, tables), "\n".join(lines)])
