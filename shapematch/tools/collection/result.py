"""Maps among many shapes that agree around cycles, because all pass through one template."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property

import numpy as np

from shapematch.arguments import require, require_count, require_flag
from shapematch.geometry.closest import closest_points
from shapematch.io import Landmarks
from shapematch.io.atomic import PathLike
from shapematch.matching.result import Match
from shapematch.shape import Shape
from shapematch.tools.collection.mean import RunningMean, lay_template
from shapematch.tools.landmarks.placement import diagonal
from shapematch.tools.study.procrustes import choose_medoids, pairwise_distances, reflect, superimpose_incomplete
from shapematch.tools.study.review import count_statuses, rank_specimens, summarise_review
from shapematch.tools.study.specimen import Specimen

USUAL_LOSS = 0.1  # of the template: no two scans are trimmed alike
_LEAST_CONFIDENT_MISFIT = 0.02  # over the diagonal
_SHOWN = 12
_POOR = "this match is poor: check its picture, and if it is wrong, guide it with --landmarks"


@dataclass(frozen=True, eq=False, repr=False)
class Collection:
    """`collection[i, j]` is the Match from shape i to shape j. Going on to k gives the same as going straight there."""

    template: int  # the shape that all maps pass through
    matches: Sequence[Match]  # from the template to each shape
    _: KW_ONLY
    names: tuple[str, ...]
    samples: np.ndarray  # evenly spread vertices of the template, on which shapes are compared
    guides: Landmarks | None = None  # the template's, where landmarks guided the maps
    failures: Mapping[str, str] = field(default_factory=dict)  # why each shape that was left out failed
    notes: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.matches)

    def __getitem__(self, pair: tuple[int, int]) -> Match:
        require(
            lambda given: isinstance(given, tuple) and len(given) == 2, "give two numbers, as in [0, 1]", index=pair
        )
        source, target = pair
        require_count(0, len(self) - 1, source=source, target=target)
        if source == self.template:
            return self.matches[target]
        return self.matches[source].inverse().then(self.matches[target])

    @property
    def points(self) -> np.ndarray:
        """(shapes, n_template, 3) where each vertex of the template lies on each shape, or would, were that whole."""
        return np.stack([lay_template(each) for each in self.matches])

    @cached_property
    def mean(self) -> Shape:
        """The mean of the shapes whose matches are not poor, on the template's mesh and in its frame, size and side."""
        template = self.matches[self.template].source
        mean = RunningMean(template.vertices, self.samples)
        for each in self.matches:
            if not each.poor:
                mean.add(each)
        return Shape(mean.vertices, template.faces, name="mean", system=template.system)

    @property
    def mean_landmarks(self) -> Landmarks | None:
        """The guiding landmarks on `mean`. Each is the average of all that were placed, so slips cancel."""
        if not self.guides:
            return None
        template, points, present = self.matches[self.template].source, self.guides.points.copy(), self.guides.present
        points[present] = closest_points(template.vertices, template.faces, points[present]) @ self.mean.vertices
        return self.guides.with_points(points, template.system, "mean")

    @cached_property
    def specimens(self) -> tuple[Specimen, ...]:
        """Those most in need of a look first."""
        specimens = [self._sample(number, each) for number, each in enumerate(self.matches)]
        failed = [Specimen(name, "failed", problem=problem) for name, problem in self.failures.items()]
        return rank_specimens([*failed, *specimens], specimens[self.template].observed, USUAL_LOSS)

    def suggest_templates(self, count: int = 5) -> list[str]:
        """The specimens that are best landmarked by hand, most useful first: each other one is near one of them."""
        require_count(count=count)
        sound = [each for each in self.specimens if each.landmarks and not each.poor]
        sound = sorted([each for each in sound if not each.is_flagged] or sound, key=lambda each: each.name)
        points = reflect(np.array([each.observed for each in sound]), np.array([each.mirrored for each in sound]))
        template = self.matches[self.template].source.vertices[self.samples]
        aligned, median = superimpose_incomplete(points, template, np.ones(len(sound), bool))
        return [sound[row].name for row in choose_medoids(pairwise_distances(np.nan_to_num(aligned - median)), count)]

    def save(self, folder: PathLike, pictures: bool = False) -> None:
        """Write NAME.ply, the template lying on that shape, and NAME.vts, the shape's vertices there, from 1.

        With them go review.csv and the mean shape. `analyze` reads the folder.
        """
        from shapematch.tools.collection.outputs import save_collection
        from shapematch.tools.study.tasks import open_task_map

        require_flag(pictures=pictures)
        with open_task_map(None, None) as map_tasks:
            save_collection(self, folder, pictures, map_tasks)

    def summary(self) -> str:
        """A few lines for a person to read."""
        lines = [f"{count_statuses(self.specimens)}; the template is {self.names[self.template]}", *self.notes]
        lines += summarise_review(self.specimens, name_landmarks=False)
        suggested = self.suggest_templates(min(5, -(-len(self) // 3)))
        return "\n".join([*lines, f"To landmark by hand, most useful first: {', '.join(suggested)}"])

    def picture(self) -> np.ndarray:
        """(height, width, 3) uint8: the first few shapes in matching colours, turned alike."""
        from shapematch.render import render_grid
        from shapematch.tools.collection.outputs import make_painter, transfer_colors
        from shapematch.tools.study.pictures import caption_of

        painter, shown = make_painter(self), [self.matches[number] for number in range(min(len(self), _SHOWN))]
        return render_grid(
            [each.target for each in shown],
            [transfer_colors(painter, each) for each in shown],
            columns=min(len(shown), 4),
            frames=[painter.frame_of(each.points[self.samples], each.mirrored) for each in shown],
            captions=[
                caption_of(name, each.mirrored, each.poor) for name, each in zip(self.names, shown, strict=False)
            ],
            cell=(300, 270),
        )

    def __repr__(self) -> str:
        return f"Collection({len(self)} shapes, template {self.names[self.template]!r})"

    def _repr_html_(self) -> str:
        from shapematch.render.html import picture_html

        return picture_html(self.picture(), text=self.summary())

    def _sample(self, number: int, result: Match) -> Specimen:
        points = np.where(result.matched[self.samples, None], result.points[self.samples], np.nan)
        size, confidence, is_template = (
            diagonal(result.target),
            result.confidence[self.samples],
            number == self.template,
        )
        return Specimen(
            self.names[number],
            "template" if is_template else "poor" if result.poor else "matched",
            Landmarks(points),
            size=size,
            confidence=None if is_template else confidence,
            mesh=result.target.path,
            mirrored=bool(result.mirrored),
            reliability=float(result.reliability),
            misfit=(1 - confidence) * _LEAST_CONFIDENT_MISFIT * size,
            notes=(_POOR,) * result.poor,
        )
