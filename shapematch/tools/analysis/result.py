"""What `analyze` returns, and its tables."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from shapematch.shape import Shape
from shapematch.tools.study.procrustes import PrincipalComponents, pairwise_distances
from shapematch.tools.study.specimen import Specimen
from shapematch.tools.study.tables import coordinate_titles, distinct_titles, format_matrix, format_table

_LOADINGS_WRITTEN = 20


@dataclass(frozen=True, eq=False)
class Analysis:
    """Of n specimens at k points. Meshes and displacements are in the template's frame, at the median centroid size."""

    specimens: tuple[Specimen, ...]  # by name, as the rows of the arrays are
    titles: tuple[str, ...]  # of the points
    coordinates: np.ndarray  # (n, k, 3) Procrustes coordinates, with mirrored specimens reflected
    centroid_sizes: np.ndarray  # (n,) in the specimens' units
    estimated: np.ndarray  # (n, k) True where a missing point was estimated
    components: PrincipalComponents
    groups: Mapping[str, str]  # by specimen
    mean: Shape
    modes: np.ndarray  # (m, vertices, 3) one standard deviation along each of the first components
    differences: Mapping[tuple[str, str], np.ndarray]  # (vertices, 3) one group's mean less another's
    directional_asymmetry: np.ndarray | None  # (vertices, 3); None unless the shape is bilateral
    asymmetries: np.ndarray  # (n,) each specimen's Procrustes distance from its symmetric average; or NaN
    notes: tuple[str, ...]
    report: Path | None = None

    @property
    def names(self) -> list[str]:
        return [specimen.name for specimen in self.specimens]

    @property
    def shares(self) -> np.ndarray:
        """Of the variance, for each component."""
        return self.components.variances / (self.components.variances.sum() or 1)

    def summary(self) -> str:
        shares = ", ".join(f"PC{number} {share:.0%}" for number, share in enumerate(self.shares[:3], 1))
        lines = [f"{len(self.specimens)} specimens at {len(self.titles):,} points; variance: {shares or 'none'}"]
        return "\n".join([*lines, *self.notes, f"Report: {self.report}"])

    def table_texts(self) -> dict[str, str]:
        """CSV text by table name."""
        names, axes, components = self.names, coordinate_titles(self.titles), self.components
        numbered = [f"PC{number}" for number in range(1, len(components.variances) + 1)]
        distances = np.linalg.norm(self.coordinates - self.coordinates.mean(axis=0), axis=(1, 2))
        measures = np.column_stack([self.centroid_sizes, distances, self.asymmetries]).tolist()
        titles = (
            "specimen",
            "centroid_size",
            "procrustes_distance",
            "asymmetry",
            "group",
            "mirrored",
            "poor",
            "estimated",
        )
        rows = (
            [each.name, *values, self.groups.get(each.name, np.nan), each.mirrored, each.poor, int(gaps.sum())]
            for each, values, gaps in zip(self.specimens, measures, self.estimated, strict=True)
        )
        variances = np.column_stack([components.variances, self.shares, self.shares.cumsum()])
        loadings = components.loadings[:_LOADINGS_WRITTEN]
        return {
            "specimens": format_table(titles, rows),
            "procrustes": format_matrix("specimen", names, axes, self.coordinates),
            "estimated": format_matrix("specimen", names, distinct_titles(self.titles), self.estimated.astype(int)),
            "distances": format_matrix("specimen", names, names, pairwise_distances(self.coordinates)),
            "pc_scores": format_matrix("specimen", names, numbered, components.scores),
            "pc_variance": format_matrix("component", numbered, ["variance", "proportion", "cumulative"], variances),
            "pc_loadings": format_matrix("component", numbered[: len(loadings)], axes, loadings),
        }
