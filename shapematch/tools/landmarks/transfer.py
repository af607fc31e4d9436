"""Landmarks for one specimen, from one template or the consensus of several."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from shapematch.errors import InputError
from shapematch.geometry.measures import lengths_of
from shapematch.io import Landmarks, as_shape
from shapematch.matching.pipeline import match
from shapematch.shape import Shape
from shapematch.tools.landmarks.consensus import disagreement, geometric_median
from shapematch.tools.landmarks.local_icp import fit_neighbourhoods
from shapematch.tools.landmarks.placement import on_surface
from shapematch.tools.landmarks.semilandmarks import respace_curves
from shapematch.tools.landmarks.templates import Template, as_templates
from shapematch.tools.study.options import prepare_masked, without_masks
from shapematch.tools.study.procrustes import is_reflection
from shapematch.tools.study.refit import refit_match


@dataclass(frozen=True, eq=False)
class Estimate:
    """A specimen's k landmarks, in its own coordinates and units."""

    landmarks: Landmarks  # on its surface; missing where the specimen has no such part
    uncertainty: np.ndarray  # (k,) root mean square distance to the templates' opinions; NaN with only one
    confidence: np.ndarray  # (k,) in [0, 1]: the matches' own, averaged over the templates
    opinions: np.ndarray  # (templates, k, 3): where each template alone puts them
    misfit: np.ndarray  # (k,) the local fit's residual and the round trip's gap together
    reliability: float  # the chance that the best of its matches is right
    mirrored: bool  # the specimen is of the other side than the first template
    poor: bool  # no template's match can be trusted
    cautions: tuple[str, ...]  # those of its matches


@dataclass(frozen=True, eq=False)
class _Opinion:
    """One template's, about all k landmarks. Arrays are NaN for those that the template lacks."""

    points: np.ndarray  # NaN also where the specimen has no counterpart
    confidence: np.ndarray
    misfit: np.ndarray
    reliability: float
    mirrored: bool
    poor: bool
    cautions: list[str]


def transfer_landmarks(templates: Iterable[Any], target: Any, **options: Any) -> Estimate:
    """Landmark `target` from a list of (shape, landmarks) templates. `options` go to `match`."""
    return estimate_landmarks(as_templates(templates, options.get("source_mask")), as_shape(target, "target"), options)


def leave_one_out(templates: Iterable[Any], **options: Any) -> np.ndarray:
    """(templates, k) distances from each template's landmarks to where the others put them, in its units."""
    known = as_templates(templates, options.get("source_mask"))
    if len(known) < 2:
        raise InputError("templates: leaving one out needs two or more; add another")
    found = [estimate_from_others(known, options, number).landmarks.points for number in range(len(known))]
    return lengths_of(np.array(found) - [template.landmarks.points for template in known])


def estimate_from_others(templates: Sequence[Template], options: Mapping[str, Any], number: int) -> Estimate:
    others = [*templates[:number], *templates[number + 1 :]]
    return estimate_landmarks(others, templates[number].prepared, without_masks(options))


def estimate_landmarks(templates: Sequence[Template], target: Shape, options: Mapping[str, Any]) -> Estimate:
    target = prepare_masked(target, options.get("target_mask"))
    everyone = [_ask_template(template, target, without_masks(options)) for template in templates]
    heard = [opinion for opinion in everyone if not opinion.poor] or everyone
    opinions = np.array([opinion.points for opinion in heard])
    confidence, misfit = (np.array([getattr(opinion, name) for opinion in heard]) for name in ("confidence", "misfit"))
    voters, found = np.isfinite(confidence).sum(axis=0), np.isfinite(opinions[..., 0]).sum(axis=0)
    points = geometric_median(opinions)
    points[2 * found < voters] = np.nan  # most say that the part is not there
    points = on_surface(target, points) if len(heard) > 1 else points
    uncertainty, first = disagreement(opinions, points), templates[0].landmarks
    return Estimate(
        first.with_points(respace_curves(points, first, target), target.system, target.name),
        uncertainty,
        np.nansum(confidence, axis=0) / np.maximum(voters, 1),
        np.array([opinion.points for opinion in everyone]),
        np.nansum(misfit, axis=0) / np.maximum(voters, 1),
        max(opinion.reliability for opinion in everyone),
        _is_mirrored(templates, everyone, heard),
        heard[0].poor,
        _gather_cautions(templates, everyone),
    )


def _ask_template(template: Template, target: Shape, options: dict[str, Any]) -> _Opinion:
    coarse = match(template.prepared, target, **options)
    result = refit_match(coarse, template.mask, options)
    found = result.transfer_points(template.points)
    local, residuals, fits = found.copy(), np.zeros(len(found)), template.has_feature
    # A cloud has no normals to fit by, and pins are to be met exactly.
    if len(template.shape.faces) and len(target.faces) and options.get("pins") is None and fits.any():
        local[fits], residuals[fits] = fit_neighbourhoods(
            template.neighbourhoods, result.points, found[fits], target, result.mirrored
        )
    # The fine stage smooths over a small feature's shift, and a local fit slides where there is no feature.
    found = on_surface(target, (found + local) / 2)
    # A trip out by the local fit and back by the coarse match ends this far from its start.
    round_trips = lengths_of(local - coarse.transfer_points(template.points))
    found[~template.with_counterpart(coarse)] = np.nan

    def for_all(values: np.ndarray) -> np.ndarray:
        spread = np.full((len(template.landmarks), *values.shape[1:]), np.nan)
        spread[template.landmarks.present] = values
        return spread

    return _Opinion(
        for_all(found),
        for_all(result.confidence[template.nearest_vertices]),
        for_all(np.hypot(residuals, round_trips)),
        float(result.reliability),
        bool(result.mirrored),
        bool(result.poor),
        result.cautions(),
    )


def _is_mirrored(templates: Sequence[Template], everyone: list[_Opinion], heard: list[_Opinion]) -> bool:
    """By the first match that can be trusted, whose template may itself be of the other side than the first."""
    own, first = templates[everyone.index(heard[0])].landmarks.points, templates[0].landmarks.points
    return heard[0].mirrored != is_reflection(own, first)


def _gather_cautions(templates: Sequence[Template], opinions: list[_Opinion]) -> tuple[str, ...]:
    if len(opinions) == 1 or all(opinion.poor for opinion in opinions):
        return tuple(opinions[0].cautions)
    poor = [template.shape.name for template, opinion in zip(templates, opinions, strict=True) if opinion.poor]
    mirrored = [template.shape.name for template, opinion in zip(templates, opinions, strict=True) if opinion.mirrored]
    lines = [f"mirrored against {', '.join(mirrored)}"] * bool(mirrored)
    return (*lines, *[f"poorly matched by {', '.join(poor)}, which had no say"] * bool(poor))
