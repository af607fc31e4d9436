"""How well the scorer chooses, and how well it knows, on each set when that set is left out of its fit."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from scipy.special import expit

from shapematch.io.atomic import atomic_output
from shapematch.matching.select.scorer import weighted_sum
from shapematch.training.scorer.fitting import fit_weights, verdicts
from shapematch.training.scorer.labels import RIGHT, WRONG, LabelledPair

OUTCOME = np.dtype([("set", "U40"), ("kind", "U10"), ("error", float), ("least", float), ("reliability", float)])
ALARMING_ERROR = 5.0  # a map this good should not be called poor
BINS = np.array([0, 0.05, 0.2, 0.4, 0.6, 0.8, 0.95, 1.0001])


def left_out_outcomes(pairs: list[LabelledPair]) -> np.ndarray:
    """An OUTCOME for each verdict; `least` is the error of the best candidate that had the full fit."""
    rows = []
    for name in dict.fromkeys(pair.group for pair in pairs):
        weights = fit_weights([pair for pair in pairs if pair.group != name] or pairs)
        for pair in (pair for pair in pairs if pair.group == name):
            least = min(each.error for each in pair.full_fits.values())
            for each in verdicts(pair, weights["score"]):
                rows.append(
                    (name, each.kind, each.error, least, expit(weighted_sum(weights["reliability"], each.features)))
                )
    return np.array(rows, OUTCOME)


def outcome_table(outcomes: np.ndarray) -> str:
    lines = [
        "| Left out | Pairs | Lost | Lost by any choice | Silent | False alarms | Poor when withheld |",
        "|-" * 7 + "|",
    ]
    for name in [*dict.fromkeys(outcomes["set"]), "all"]:
        rows = outcomes[(outcomes["set"] == name) | (name == "all")]
        final, withheld = rows[rows["kind"] == "final"], rows[rows["kind"] == "withheld"]
        lost, poor = final["error"] > WRONG, final["reliability"] < 0.5
        counts = lost, final["least"] > WRONG, lost & ~poor, poor & (final["error"] < ALARMING_ERROR)
        caught = f"{(withheld['reliability'] < 0.5).sum()} of {len(withheld)}"
        lines.append(f"| {name} | {len(final)} | {' | '.join(str(each.sum()) for each in counts)} | {caught} |")
    return "\n".join(lines)


def draw_calibration(outcomes: np.ndarray, path: Path) -> None:
    final = outcomes[(outcomes["kind"] == "final") & ((outcomes["error"] < RIGHT) | (outcomes["error"] > WRONG))]
    bins = np.digitize(final["reliability"], BINS)
    figure = Figure((4.6, 4.2), layout="constrained")
    axes = figure.subplots()
    axes.plot([0, 1], [0, 1], color="0.7", linewidth=1)
    for rows in (final[bins == each] for each in np.unique(bins)):
        said, right = rows["reliability"].mean(), (rows["error"] < RIGHT).mean()
        axes.errorbar(said, right, np.sqrt(right * (1 - right) / len(rows)), fmt="o", color="C0")
        axes.annotate(str(len(rows)), (said, right), (6, -10), textcoords="offset points", fontsize=8)
    axes.set(xlabel="reliability", ylabel="share of maps that were right", xlim=(-0.05, 1.1))
    axes.set_title("Each set left out of the fit; numbers count pairs", fontsize=10)
    with atomic_output(path, []) as scratch:
        figure.savefig(scratch, format=path.suffix[1:], dpi=110)
