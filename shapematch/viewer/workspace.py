"""What the user has made so far. It never changes: an action returns a new Workspace, or fails and leaves the old."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from shapematch.io import Landmarks
from shapematch.matching import Match
from shapematch.shape import Shape
from shapematch.tools.landmarks import LandmarkFolder
from shapematch.tools.study.specimen import Specimen
from shapematch.viewer.correspondence import Correspondence, fit_heading
from shapematch.viewer.model import SOURCE, TARGET, Model


@dataclass(frozen=True, eq=False)
class Pin:
    """Points that are known to correspond: one pair, or several along a curve."""

    ends: np.ndarray  # (k, 2, 3) on the source and on the target, in their files' coordinates
    is_twin: bool = False  # it is the mirror image of the pin before it


@dataclass(frozen=True, eq=False)
class FolderReview:
    """One specimen of a `landmarks` folder, shown as the target beside the template."""

    folder: LandmarkFolder
    specimens: tuple[Specimen, ...]  # worst first as the folder was opened
    index: int
    points: np.ndarray | None  # (k, 3) the specimen's landmarks; None where its mesh cannot be read
    notes: tuple[str, ...] = ()

    @property
    def specimen(self) -> Specimen:
        return self.specimens[self.index]


@dataclass(frozen=True, eq=False)
class Workspace:
    models: tuple[Model, Model]
    prepared: tuple[Shape | None, Shape | None] = (None, None)  # under the present masks
    shown: Correspondence | None = None
    choices: tuple[Match, ...] = ()  # the best match and its alternatives, once they have been asked for
    pins: tuple[Pin, ...] = ()
    masks: tuple[np.ndarray | None, np.ndarray | None] = (None, None)  # (n,) False for vertices that are left out
    stale: bool = False  # the pins or masks have changed since the match on show was made
    contradicted: bool = False  # and so much that it is no place to start from
    landmarks: Landmarks | None = None  # on the source
    landmarks_edited: bool = False
    truth: np.ndarray | None = None  # (n_source,) target vertices, negative where unknown
    review: FolderReview | None = None
    read: tuple[Path, ...] = ()  # files besides the shapes' that no output may replace

    @property
    def shapes(self) -> tuple[Shape, Shape]:
        return self.models[SOURCE].shape, self.models[TARGET].shape

    @property
    def inputs(self) -> list[Path]:
        return [*(file for shape in self.shapes for file in shape.files), *self.read]

    @property
    def mirrored(self) -> bool:
        return bool(self.review.specimen.mirrored if self.review else self.shown and self.shown.result.mirrored)

    @cached_property
    def target_landmarks(self) -> Landmarks | None:
        """The specimen's own under review, or else the source's through the match."""
        points = self.review.points if self.review else None
        if self.landmarks is not None and self.shown:
            points = self.shown.transfer_points(self.landmarks.points)
        if self.landmarks is None or points is None:
            return None
        return self.landmarks.with_points(points, self.shapes[TARGET].system, self.shapes[TARGET].name)

    @cached_property
    def landmark_pairs(self) -> np.ndarray:
        """(k, 2, 3) the landmarks that both sides have."""
        if self.landmarks is None or self.target_landmarks is None:
            return np.empty((0, 2, 3))
        ends = np.stack([self.landmarks.points, self.target_landmarks.points], axis=1)
        return ends[np.isfinite(ends).all(axis=(1, 2))]

    @cached_property
    def heading(self) -> np.ndarray:
        """(3, 3) how to turn the staged target at first: as the source faces, if the match can be trusted."""
        if self.review and not self.review.specimen.poor:
            return fit_heading(self.models, self.landmark_pairs, self.mirrored)
        if self.shown is None or self.shown.result.poor:
            return np.eye(3)
        # Where both stand along the same axis of their files, a match that turns one upside down is likely wrong.
        ups = [model.frame[1] for model in self.models]
        stand_alike = ups[SOURCE] @ ups[TARGET] > 0.98 and ups[SOURCE][1:].max() > 0.98
        return np.eye(3) if stand_alike and self.shown.heading[1, 1] < 0.5 else self.shown.heading

    def find_partner(self, side: int, point: np.ndarray) -> np.ndarray | None:
        """Through the match; under review, which has none, the other side's copy of the nearest landmark."""
        if self.shown:
            return self.shown.find_partner(side, point)
        ends = self.landmark_pairs
        return ends[np.linalg.norm(ends[:, side] - point, axis=1).argmin(), 1 - side] if len(ends) else None
