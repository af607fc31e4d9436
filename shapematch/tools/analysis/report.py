"""The analysis on disk: tables, meshes, and one HTML page that holds its own pictures."""

import base64
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from shapematch.geometry.measures import lengths_of, vertex_areas, vertex_normals
from shapematch.geometry.repair import weld
from shapematch.geometry.surface import surface_of
from shapematch.io.manifest import Manifest
from shapematch.render import ColorScale, render_grid, standing_frame
from shapematch.render.layout import turn
from shapematch.shape import Shape
from shapematch.tools.analysis.result import Analysis
from shapematch.tools.analysis.runs import StudyRun
from shapematch.tools.study.pictures import VIEWS, count_numbered, encode_png
from shapematch.tools.study.review import least_sure

DEVIATIONS = 2  # standard ones, either way, at which a mode is shown
_CELL, _ROWS_REVIEWED, _COMPONENTS_LISTED = (380, 340), 20, 10
_PLOT = 380, 300  # pixels
_GROUP_COLORS = (
    "#0072b2",
    "#d55e00",
    "#009e73",
    "#cc79a7",
    "#e6a000",
    "#56b4e9",
    "#5d3a9b",
    "#8c564b",
    "#7f8c00",
    "#000",
)
_NO_GROUP_COLOR = "#7a7f8a"


@dataclass(frozen=True, eq=False)
class _Figures:
    """Saves the mean mesh with a field of displacements on it, and draws it."""

    mean: Shape
    manifest: Manifest
    written: list[Path]

    @cached_property
    def frames(self) -> list[np.ndarray]:
        frame = standing_frame(self.mean)
        return [turn(*view) @ frame for view in VIEWS]

    @cached_property
    def normals(self) -> np.ndarray | None:
        """Outward, however the file is wound; None for a cloud."""
        vertices, faces = self.mean.vertices, self.mean.faces
        if not len(faces):
            return None
        return vertex_normals(vertices, surface_of(self.mean).faces)[weld(vertices, faces)[1]]

    def save(self, name: str, shape: Shape) -> str:
        with self.manifest.guard():
            shape.save(path := self.manifest.free_name(self.manifest.folder / f"{name}.ply"))
        self.written.append(path)
        return path.name

    def draw_mean(self, points: np.ndarray, numbered: int | None) -> dict[str, str]:
        count = len(self.frames)
        marks = None if numbered is None else [points] * count
        picture = render_grid([self.mean] * count, frames=self.frames, points=marks, numbered=numbered, cell=_CELL)
        return {"picture": _embed(picture), "file": self.save("mean", self.mean)}

    def draw_map(self, name: str, shifts: np.ndarray) -> dict[str, str]:
        """From three sides, red where the surface moves out and blue where it moves in."""
        scalars, weights = {"length": lengths_of(shifts)}, np.ones(len(shifts))
        if self.normals is not None:
            scalars["outward"], weights = (
                (shifts * self.normals).sum(axis=1),
                vertex_areas(self.mean.vertices, self.mean.faces),
            )
        values = scalars.get("outward", scalars["length"])
        limit = float(np.quantile(np.abs(values), 0.98, weights=weights, method="inverted_cdf")) or 1.0
        if self.normals is None:
            scale = ColorScale(0, limit, "displacement")
        else:
            scale = ColorScale(-limit, limit, "inward or outward, in the specimens' units", "diverging")
        colors, count = scale(values), len(self.frames)
        picture = render_grid([self.mean] * count, [colors] * count, frames=self.frames, legend=scale, cell=_CELL)
        return {"picture": _embed(picture), "file": self.save(name, self.mean.replace(colors=colors, scalars=scalars))}

    def draw_extremes(self, number: int, mode: np.ndarray) -> str:
        ends = [self.mean.with_vertices(self.mean.vertices + way * DEVIATIONS * mode) for way in (-1, 1)]
        for side, shape in zip(("minus", "plus"), ends, strict=True):
            self.save(f"pc{number}_{side}", shape)
        # From the side on which most of the movement can be seen.
        frame = min(self.frames, key=lambda frame: ((mode @ frame[2]) ** 2).sum())
        captions = [f"-{DEVIATIONS} SD", "mean", f"+{DEVIATIONS} SD"]
        shapes = [ends[0], self.mean, ends[1]]
        return _embed(render_grid(shapes, frames=frame, captions=captions, cell=_CELL, same_units=True))


def _embed(picture: np.ndarray) -> str:
    return "data:image/png;base64," + base64.b64encode(encode_png(picture)).decode()


def _scatter_plots(analysis: Analysis, colors: dict[str, str]) -> list[dict[str, Any]]:
    """Each pair of the first components, all on one scale, so that distances can be compared."""
    from matplotlib.ticker import MaxNLocator

    scores, plots = analysis.components.scores[:, :3], []
    for axes in combinations(range(scores.shape[1]), 2):
        pair = scores[:, axes]
        unit = 0.92 * min(
            _PLOT[0] / np.ptp(scores[:, 0]),
            _PLOT[1] / np.ptp(scores[:, 1:], axis=0).max(),
            _PLOT[0] / np.ptp(scores[:, 1]),
        )
        middles = (pair.min(axis=0) + pair.max(axis=0)) / 2
        places = np.array(_PLOT) / 2 + (pair - middles) * [unit, -unit]
        locator = MaxNLocator(5, steps=[1, 2, 5])
        ticks = [
            [
                (f"{value:.3g}", place)
                for value in np.round(locator.tick_values(middle - room / unit / 2, middle + room / unit / 2), 12) + 0
                if 0 < (place := room / 2 + way * (value - middle) * unit) < room
            ]
            for middle, room, way in zip(middles, _PLOT, (1, -1), strict=True)
        ]
        dots = [
            {"specimen": each, "x": x, "y": y, "color": colors.get(analysis.groups.get(each.name, ""), _NO_GROUP_COLOR)}
            for each, (x, y) in zip(analysis.specimens, places, strict=True)
        ]
        plots.append(
            {"titles": [f"PC{axis + 1} ({analysis.shares[axis]:.1%})" for axis in axes], "ticks": ticks, "dots": dots}
        )
    return plots


def save_report(analysis: Analysis, run: StudyRun, mean_points: np.ndarray, manifest: Manifest) -> Path:
    """`mean_points` are the run's (k, 3) points on the mean mesh, NaN for those left out."""
    written = [manifest.write_text(f"{name}.csv", text) for name, text in analysis.table_texts().items()]
    figures, is_dense = _Figures(analysis.mean, manifest, written), run.samples is not None
    groups = sorted(set(analysis.groups.values()))
    colors = {group: _GROUP_COLORS[number % len(_GROUP_COLORS)] for number, group in enumerate(groups)}
    asymmetry = analysis.directional_asymmetry
    content = {
        "mean": figures.draw_mean(mean_points, None if is_dense else count_numbered(run.scheme.kinds)),
        "modes": [
            {"extremes": figures.draw_extremes(number, mode), **figures.draw_map(f"pc{number}", DEVIATIONS * mode)}
            for number, mode in enumerate(analysis.modes, 1)
        ],
        "differences": [
            {"groups": pair, **figures.draw_map(f"group_difference_{number}", shifts)}
            for number, (pair, shifts) in enumerate(analysis.differences.items(), 1)
        ],
        "asymmetry": None if asymmetry is None else figures.draw_map("asymmetry", asymmetry),
    }
    templates = Environment(
        loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    page = templates.get_template("report.html").render(
        **content,
        analysis=analysis,
        is_dense=is_dense,
        deviations=DEVIATIONS,
        plots=_scatter_plots(analysis, colors),
        plot_size=_PLOT,
        colors=colors,
        shares=analysis.shares[:_COMPONENTS_LISTED],
        review=[(each, [] if is_dense else least_sure(each, 3)) for each in run.specimens[:_ROWS_REVIEWED]],
        total=len(run.specimens),
        files=[path.name for path in written],
    )
    names = [path.name for path in written]
    for stale in set((manifest.get("analysis") or {}).get("files", [])) - set(names):
        manifest.remove(manifest.folder / stale)
    manifest.put("analysis", {"files": names})
    return manifest.write_text("report.html", page)
