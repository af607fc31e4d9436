"""`analyze`: superimpose the specimens, find their modes and differences, and write the tables and the report."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

import numpy as np

from shapematch.arguments import Progress, as_list, as_path, as_progress, require_flag
from shapematch.errors import InputError
from shapematch.io.atomic import PathLike, make_folder
from shapematch.io.manifest import Manifest
from shapematch.shape import Shape
from shapematch.tools.analysis.asymmetry import asymmetric_part, counterpart_weights, find_symmetry, pair_landmarks
from shapematch.tools.analysis.groups import read_groups
from shapematch.tools.analysis.report import save_report
from shapematch.tools.analysis.result import Analysis
from shapematch.tools.analysis.runs import StudyRun, read_run
from shapematch.tools.study.procrustes import (
    Superimposition,
    centroid_size,
    principal_components,
    reflect,
    superimpose,
    superimpose_incomplete,
)
from shapematch.tools.study.review import list_names
from shapematch.tools.study.specimen import Specimen
from shapematch.tools.study.splines import estimate_missing, interpolate_spline, warp_points

MODES = 3
_FEWEST = 3  # of specimens, and of points
_MOST_PAIRED_GROUPS, _MOST_GROUPS_MAPPED = 3, 12  # more groups are each set against the rest


def analyze(
    folder: PathLike,
    groups: PathLike | Mapping[str, Any] | None = None,
    *,
    output: PathLike | None = None,
    exclude: Iterable[str] = (),
    keep_poor: bool = False,
    progress: Progress | None = None,
) -> Analysis:
    """Shape statistics of the run in `folder`, written with a report to `output` (by default, its `analysis` folder).

    `groups` is a table of specimens and their groups, or a mapping. Those named in `exclude` are left out, and so
    are those whose matches are poor, unless `keep_poor`.
    """
    require_flag(keep_poor=keep_poor)
    report, folder = as_progress(progress), as_path(folder, "folder")
    output = folder / "analysis" if output is None else as_path(output, "output")
    if output.resolve() == folder.resolve():
        raise InputError(f"{output}: is the run itself; choose another folder for the analysis")
    report("reading the run", 0.0)
    run = read_run(folder)
    named = {} if groups is None else read_groups(groups, [specimen.name for specimen in run.specimens])
    excluded = [str(name) for name in as_list(exclude, "exclude")]
    specimens, kept, notes = _choose(run, set(excluded), keep_poor)
    manifest = Manifest(make_folder(output))

    report("superimposing", 0.2)
    observed, mirrored = (
        np.array([each.observed[kept] for each in specimens]),
        np.array([each.mirrored for each in specimens]),
    )
    reference = run.scheme.points[kept]
    median = superimpose_incomplete(reflect(observed, mirrored), reference, np.ones(len(specimens), bool))[1]
    points = np.array([estimate_missing(own, median, side) for own, side in zip(observed, mirrored, strict=True)])
    fitted = superimpose(points, mirrored, reference)
    components = principal_components(fitted.coordinates)
    surfaces = _Surfaces(run, specimens, kept, fitted)

    report("averaging the meshes", 0.4)
    # The mean, each mode and each difference between groups is a weighted sum of the specimens.
    count, contrasts = len(specimens), _contrasts([named.get(each.name) for each in specimens])
    modes = (components.scores / np.sqrt(components.variances) / (count - 1)).T[:MODES]
    vertices, *fields = surfaces.combine(np.array([np.full(count, 1 / count), *modes, *contrasts.values()]))
    mean = Shape(vertices, run.mesh.faces, name="mean", system=run.mesh.system)
    report("looking for symmetry", 0.6)
    directional, asymmetries = surfaces.measure_asymmetry(mean)

    estimated = np.isnan(observed[..., 0])
    analysis = Analysis(
        tuple(specimens),
        tuple(np.array(run.scheme.titles)[kept].tolist()),
        fitted.coordinates,
        fitted.centroid_sizes,
        estimated,
        components,
        named,
        mean,
        np.reshape(fields[: len(modes)], (-1, *vertices.shape)),
        dict(zip(contrasts, fields[len(modes) :], strict=True)),
        directional,
        asymmetries,
        (*notes, *_describe(specimens, estimated, named if groups is not None else None)),
    )
    report("writing the report", 0.8)
    manifest.save_settings(
        "analyze", {"run": str(folder), "groups": groups, "exclude": excluded, "keep_poor": keep_poor}
    )
    mean_points = np.full(run.scheme.points.shape, np.nan)
    mean_points[kept] = surfaces.size * fitted.mean
    return replace(analysis, report=save_report(analysis, run, mean_points, manifest))


def _choose(run: StudyRun, excluded: set[str], keep_poor: bool) -> tuple[list[Specimen], np.ndarray, list[str]]:
    """The specimens, by name, and the (k,) points that are analysed; and lines about those that are not."""
    if unknown := sorted(excluded - {each.name for each in run.specimens}):
        raise InputError(f"exclude: {unknown[0]!r} is no specimen of this run; give names as review.csv has them")
    everyone = sorted((each for each in run.specimens if each.name not in excluded), key=lambda each: each.name)
    placed = [each for each in everyone if each.landmarks and (keep_poor or not each.poor)]
    present = np.array([~np.isnan(each.observed[:, 0]) for each in placed]).reshape(len(placed), len(run.scheme))
    kept = run.scheme.present & (2 * present.sum(axis=0) >= len(placed))
    is_whole = present[:, kept].sum(axis=1) >= max(kept.sum() / 2, _FEWEST)
    chosen = [
        each for each, whole in zip(placed, is_whole, strict=True) if whole and np.nanvar(each.observed, axis=0).any()
    ]
    reasons = {
        "you asked": [each for each in run.specimens if each.name in excluded],
        "they failed": [each for each in everyone if not each.landmarks],
        "their matches are poor (correct them, or add --keep-poor)": [s for s in everyone if s.poor and not keep_poor],
        "over half of their points are missing": [each for each in placed if each not in chosen],
    }
    notes = [f"Left out, as {why}: {list_names([each.name for each in some])}" for why, some in reasons.items() if some]
    if len(chosen) < _FEWEST:
        needs = f"statistics need {_FEWEST} specimens with {_FEWEST} points each, and the run has {len(chosen)}"
        raise InputError(". ".join([f"{needs}; add more", *notes]))
    if not kept.all():
        dropped = list_names(np.array(run.scheme.titles)[~kept].tolist(), 6)
        notes.append(f"Points left out, as most specimens lack them: {dropped}")
    return chosen, kept, notes


def _describe(specimens: list[Specimen], estimated: np.ndarray, groups: Mapping[str, str] | None) -> list[str]:
    listed = {
        "Mirrored, and reflected to the template's side": [each.name for each in specimens if each.mirrored],
        "Included although their matches are poor": [each.name for each in specimens if each.poor],
        "Included, but flagged in the review (--exclude leaves one out)": [
            each.name for each in specimens if each.is_flagged and not each.poor
        ],
        "With missing points estimated": [
            each.name for each, row in zip(specimens, estimated, strict=True) if row.any()
        ],
        "In no group": [each.name for each in specimens if groups is not None and each.name not in groups],
    }
    return [f"{what}: {list_names(names)}" for what, names in listed.items() if names]


def _contrasts(groups: list[str | None]) -> dict[tuple[str, str], np.ndarray]:
    """(n,) weights that give one group's mean less another's."""
    labels, sizes = np.array(groups, object), Counter(filter(None, groups))
    names = sorted(name for name, _ in sizes.most_common(_MOST_GROUPS_MAPPED))
    if len(names) <= _MOST_PAIRED_GROUPS:
        sides = {(b, a): (labels == b, labels == a) for a, b in combinations(names, 2)}
    else:
        sides = {(name, "the rest"): (labels == name, (labels != name) & labels.astype(bool)) for name in names}
    return {pair: ours / ours.sum() - theirs / theirs.sum() for pair, (ours, theirs) in sides.items()}


@dataclass(frozen=True, eq=False)
class _Surfaces:
    """The specimens as superimposed meshes: a collection's own, read one at a time; or the template, warped."""

    run: StudyRun
    specimens: list[Specimen]
    kept: np.ndarray
    fitted: Superimposition

    @property
    def size(self) -> float:
        return float(np.median(self.fitted.centroid_sizes))

    def _meshes(self) -> Iterator[np.ndarray]:
        for specimen, motion in zip(self.specimens, self.fitted.motions, strict=True):
            yield motion(self.run.read_surface(specimen))

    def combine(self, weights: np.ndarray) -> np.ndarray:
        """(m, vertices, 3) sums under (m, n) weights. The first row sums to 1, and the others to 0."""
        vertices = self.run.mesh.vertices
        if self.run.samples is not None:
            sums = np.zeros((len(weights), *vertices.shape))
            for column, mesh in zip(weights.T, self._meshes(), strict=True):
                sums += column[:, None, None] * mesh
            return self.size * sums
        mean, *shifts = self.size * np.tensordot(weights, self.fitted.coordinates, 1)
        vertices = warp_points(self.run.scheme.points[self.kept], mean, vertices)
        return np.array([vertices, *(interpolate_spline(mean, shift, vertices) for shift in shifts)])

    def measure_asymmetry(self, mean: Shape) -> tuple[np.ndarray | None, np.ndarray]:
        """The mean's asymmetric part, which is the directional asymmetry, and each specimen's total asymmetry.

        Left is paired with right on the mean, so the template's own asymmetry has no part in either.
        """
        symmetry, unknown = None, np.full(len(self.specimens), np.nan)
        with suppress(InputError):  # a mean that cannot be matched has no symmetry to find
            symmetry = find_symmetry(mean)
        if symmetry is None:
            return None, unknown
        if self.run.samples is not None:
            paired, weights = counterpart_weights(symmetry, self.run.samples[self.kept])
            totals = [_relative_asymmetry(mesh[paired], weights @ mesh) for mesh in self._meshes()]
            directional, matched = np.zeros_like(mean.vertices), symmetry.matched
            directional[matched] = asymmetric_part(mean.vertices[matched], (symmetry.matrix @ mean.vertices)[matched])
            return directional, np.array(totals)
        points = self.size * self.fitted.mean
        others, offsets = pair_landmarks(symmetry, points, self.run.scheme.kinds[self.kept] != "surface")
        paired = np.flatnonzero(others >= 0)
        if len(paired) < 5 or (others[paired] == paired).all():
            return None, unknown
        others, offsets = others[paired], offsets[paired]
        totals = [
            _relative_asymmetry(each[paired], each[others] + offsets) for each in self.size * self.fitted.coordinates
        ]
        shifts = asymmetric_part(points[paired], points[others] + offsets)
        return interpolate_spline(points[paired], shifts, mean.vertices), np.array(totals)


def _relative_asymmetry(points: np.ndarray, counterparts: np.ndarray) -> float:
    return float(np.linalg.norm(asymmetric_part(points, counterparts))) / centroid_size(points)
