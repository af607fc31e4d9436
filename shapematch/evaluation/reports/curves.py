"""The cumulative error curves of all the methods, as one plot."""

import warnings
from pathlib import Path
from threading import Lock

import numpy as np

from shapematch.evaluation.bench.results import Results
from shapematch.evaluation.reports.tables import method_name, printable
from shapematch.io.atomic import atomic_output

# Okabe and Ito's colours, which stay distinct to the colour-blind.
_COLORS = "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000"
_MARKERS = "", "o", "s", "^"  # for when the colours run out
_STYLE = {"text.parse_math": False, "text.usetex": False, "pdf.fonttype": 42}  # journals refuse Type 3 fonts
_LONGEST_NAME = 40
_SETTINGS = Lock()  # those of matplotlib and of warnings belong to the whole process


def _short(name: str) -> str:
    return name if len(name) <= _LONGEST_NAME else f"{name[: _LONGEST_NAME // 2]}…{name[-_LONGEST_NAME // 2 :]}"


def save_curves(results: Results, paths: list[Path]) -> None:
    from matplotlib import rc_context
    from matplotlib.figure import Figure
    from matplotlib.lines import Line2D

    protocol = results.benchmark.protocol
    with _SETTINGS, rc_context(_STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure(figsize=(6, 4.4), dpi=200, layout="constrained")
        axes, lines, labels = figure.subplots(), [], []
        for place, total in enumerate(results.totals):
            turn, color = divmod(place, len(_COLORS))
            style = {"color": _COLORS[color], "marker": _MARKERS[turn % len(_MARKERS)], "markevery": 0.1}
            if total.strict:
                lines += axes.plot(protocol.thresholds, 100 * np.array(total.strict.curve), clip_on=False, **style)  # type: ignore[arg-type]
                labels.append(f"{_short(method_name(total))}: {100 * total.strict.mean:.2f}")
            if total.flip_allowed:
                axes.plot(protocol.thresholds, 100 * np.array(total.flip_allowed.curve), "--", lw=1, **style)  # type: ignore[arg-type]
        if any(total.flip_allowed for total in results.totals):
            lines.append(Line2D([], [], color="grey", linestyle="--", lw=1))
            labels.append("flip-allowed")
        if lines:
            axes.legend(lines, labels, title="mean error ×100", fontsize=9, title_fontsize=9)
        axes.set(xlim=(0, protocol.curve_end), ylim=(0, 100), ylabel="% of points within the error")
        axes.set_xlabel(
            f"{'Edge-path' if protocol.along_edges else 'Geodesic'} error / √area ({protocol.name} protocol)"
        )
        axes.set_title(f"{_short(printable(results.benchmark.name))}, {len(results.benchmark.truths):,} pairs")
        axes.grid(color="0.9")
        axes.spines[["top", "right"]].set_visible(False)
        for path in paths:
            with atomic_output(path) as scratch:
                figure.savefig(scratch)
