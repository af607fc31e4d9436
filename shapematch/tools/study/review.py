"""Which specimens need a look first, and why."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from shapematch.geometry.measures import lengths_of
from shapematch.tools.study.procrustes import (
    centroid_size,
    fit_present,
    principal_components,
    reflect,
    superimpose_incomplete,
)
from shapematch.tools.study.specimen import Specimen
from shapematch.tools.study.tables import finite_mean, format_table

_OUTLIER = 3.5  # robust standard deviations (Iglewicz and Hoaglin 1993)
_LEAST_SPREAD = 0.15  # of a logarithm: among near copies, a slightly different one is no outlier
_FEWEST_FOR_OUTLIERS = 5
_ODD_SIZE = 4.0  # times the median; the nearest units differ by 2.54, which real sizes do too
_FOLDS, _MOST_MODES, _SPECIMENS_A_MODE, _MOST_FOR_MODES, _INLIERS = 5, 10, 2, 100, 0.85
_SHOWN_IN_SUMMARY = 5


def rank_specimens(
    specimens: Sequence[Specimen], reference: np.ndarray, usual_loss: float = 0.0
) -> tuple[Specimen, ...]:
    """The specimens with their doubts and notes, those most in need of a look first.

    `reference` is the template's (k, 3) points. `usual_loss` is the share of them that may be missing unremarked.
    """
    placed = [specimen for specimen in specimens if specimen.landmarks]
    failed = sorted((specimen for specimen in specimens if not specimen.landmarks), key=lambda specimen: specimen.name)
    if not placed:
        return tuple(failed)
    points = reflect(np.array([each.observed for each in placed]), np.array([each.mirrored for each in placed]))
    trusted = np.array([not each.poor and each.missing <= len(reference) / 2 for each in placed])
    # With few specimens the template is a needed witness to what is usual.
    witnesses = [reference] * bool(trusted.sum() < _FEWEST_FOR_OUTLIERS)
    trusted = np.append(trusted, np.ones(len(witnesses), bool))
    aligned, median = superimpose_incomplete(np.array([*points, *witnesses]), reference, trusted)
    known = median[~np.isnan(median[:, 0])]
    deviations = np.nan_to_num(aligned - median) / (centroid_size(known) or 1.0)
    diagonal = lengths_of(np.ptp(known, axis=0)) or 1  # the unit of doubt
    strays = lengths_of(_unexplained(deviations, trusted)) * centroid_size(known) / diagonal
    # A match lags behind the shape, so its error grows with how far it had to move a point from the template's.
    moves = np.nan_to_num(lengths_of(aligned - fit_present(reference, median)(reference))) / diagonal
    distances = np.linalg.norm(deviations, axis=(1, 2))
    scales = np.array([fit_present(median, each).scale for each in (*points, *witnesses)])

    misfits = np.array([_relative_misfit(each) for each in placed])
    doubts = np.where(np.isnan(points[..., 0]), 0, np.hypot(misfits, np.hypot(strays, moves)[: len(placed)] / 2))
    is_matched = np.array([each.confidence is not None for each in placed])
    shape_outliers = np.maximum(_robust_scores(distances, trusted), _robust_scores(_norm(strays), trusted))
    fit_outliers = _robust_scores(_norm(misfits), trusted[: len(placed)] & is_matched)
    mean_doubts = doubts.mean(axis=1) / [each.reliability if each.reliability > 0 else 1 for each in placed]
    oddities = np.maximum(_robust_scores(mean_doubts, trusted[: len(placed)] & is_matched), fit_outliers)
    oddities = np.maximum(oddities, shape_outliers[: len(placed)])
    sizes, size_outliers = scales / (np.median(scales[trusted]) or 1.0), np.abs(_robust_scores(scales, trusted))
    losses = np.array([each.missing for each in placed]) / len(reference)

    ranked = []
    for row, specimen in enumerate(placed):
        findings = []
        is_far = not 1 / _ODD_SIZE < sizes[row] < _ODD_SIZE
        if is_far and (witnesses or size_outliers[row] > _OUTLIER) and not specimen.poor:
            findings.append(f"{sizes[row]:.3g} times the usual size: check its units")
        if shape_outliers[row] > _OUTLIER and not specimen.poor:
            findings.append("its shape is an outlier")
        if fit_outliers[row] > _OUTLIER and not specimen.poor:
            findings.append("the template fits it unusually badly")
        is_incomplete = bool(losses[row] > np.median(losses) + usual_loss)
        amount = f"{losses[row]:.0%}" if usual_loss else specimen.missing
        lacks = [f"{amount} missing"] if losses[row] > usual_loss else []
        urgency = specimen.poor, bool(findings), is_matched[row], is_incomplete, oddities[row], mean_doubts[row]
        reviewed = replace(
            specimen,
            doubt=doubts[row] * is_matched[row],
            procrustes_distance=float(distances[row]),
            is_flagged=bool(findings) or is_incomplete,
            notes=(*specimen.notes, *findings, *lacks),
        )
        ranked.append((urgency, reviewed))
    return (*failed, *(specimen for _, specimen in sorted(ranked, key=lambda entry: entry[0], reverse=True)))


def _relative_misfit(specimen: Specimen) -> np.ndarray:
    parts = [part for part in (specimen.misfit, specimen.uncertainty) if part is not None]
    squares = sum((np.nan_to_num(part) ** 2 for part in parts), np.zeros(len(specimen.observed)))
    return np.sqrt(squares) / (specimen.size or 1.0)


def _norm(values: np.ndarray) -> np.ndarray:
    """(n,) of (n, k). The fourth power lets one bad place count among many good ones."""
    return (values**4).mean(axis=1) ** 0.25


def _unexplained(deviations: np.ndarray, trusted: np.ndarray) -> np.ndarray:
    """What is left of (n, k, 3) deviations beyond the main modes of variation, which are taken to be real.

    The modes are found again without the specimens that they fit worst, whose faults would otherwise become modes.
    """
    for _ in range(2):
        sizes = _norm(lengths_of(_beyond_modes(deviations, trusted)))
        trusted = trusted & (sizes <= np.quantile(sizes[trusted], _INLIERS)) if trusted.any() else trusted
    return _beyond_modes(deviations, trusted)


def _beyond_modes(deviations: np.ndarray, trusted: np.ndarray) -> np.ndarray:
    """By cross-validation, so that no specimen explains itself."""
    left, folds = deviations.copy(), np.arange(len(deviations)) % _FOLDS
    for fold in range(_FOLDS):
        others = deviations[np.flatnonzero(trusted & (folds != fold))[:_MOST_FOR_MODES]]
        if count := min(len(others) // _SPECIMENS_A_MODE, _MOST_MODES, deviations.shape[1] // 3):
            modes = principal_components(others).loadings[:count]
            own = deviations[folds == fold]
            left[folds == fold] -= np.tensordot(np.einsum("nkd,ckd->nc", own, modes), modes, 1)
    return left


def _robust_scores(values: np.ndarray, trusted: np.ndarray) -> np.ndarray:
    """How many robust standard deviations each logarithm lies above the median of the trusted ones."""
    if trusted.sum() < _FEWEST_FOR_OUTLIERS:
        return np.zeros(len(values))
    logs = np.log(np.maximum(values, 1e-4 * min(np.median(values[trusted]), 1) + 1e-6))
    logs -= np.median(logs[trusted])
    return logs / max(1.4826 * np.median(np.abs(logs[trusted])), _LEAST_SPREAD)


def least_sure(specimen: Specimen, count: int = 1) -> list[str]:
    """The titles of its most doubtful landmarks."""
    if not specimen.landmarks or specimen.doubt is None or not specimen.doubt.any():
        return []
    return [specimen.landmarks.titles[index] for index in np.argsort(-specimen.doubt)[:count]]


def format_review(specimens: Sequence[Specimen]) -> str:
    """review.csv."""
    titles = ["specimen", "status", "uncertainty", "confidence", "missing", "least_sure", "problem"]
    titles += ["mirrored", "poor", "reliability", "doubt", "procrustes_distance", "notes"]
    rows = (
        [
            *(each.name, each.status, finite_mean(each.uncertainty), finite_mean(each.confidence), each.missing),
            *("".join(least_sure(each)), each.problem, each.mirrored, each.poor, each.reliability),
            *(finite_mean(each.doubt), each.procrustes_distance, "; ".join(each.notes)),
        ]
        for each in specimens
    )
    return format_table(titles, rows)


def count_statuses(specimens: Sequence[Specimen]) -> str:
    counts = ", ".join(f"{count} {status}" for status, count in sorted(Counter(s.status for s in specimens).items()))
    return f"{len(specimens)} specimen{'s' * (len(specimens) != 1)}: {counts}"


def summarise_review(specimens: Sequence[Specimen], name_landmarks: bool) -> list[str]:
    """Lines that name the mirrored and the poor ones, the first few to look at, and the failures."""
    lines = []
    if mirrored := sorted(each.name for each in specimens if each.mirrored):
        lines.append(f"Mirrored (of the other side than the template): {list_names(mirrored)}")
    if poor := sorted(each.name for each in specimens if each.poor):
        lines.append(f"Poor matches, not to be trusted until checked: {list_names(poor)}")
    doubted = [each for each in specimens if each.landmarks and (each.confidence is not None or each.notes)]
    lines += ["Look at these first:"] * bool(doubted)
    for specimen in doubted[:_SHOWN_IN_SUMMARY]:
        worst = least_sure(specimen, 3) if name_landmarks and not specimen.poor else []
        notes = [*specimen.notes, *[f"least sure of {', '.join(worst)}"] * bool(worst)]
        lines.append(f"  {specimen.name}: {'; '.join(notes) or 'nothing stands out'}")
    return lines + [f"Failed: {each.problem}" for each in specimens if each.status == "failed"]


def list_names(names: Sequence[str], most: int = 12) -> str:
    return ", ".join(names[:most]) + f" and {len(names) - most} more" * (len(names) > most)
