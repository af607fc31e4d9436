"""What became of one specimen."""

from dataclasses import KW_ONLY, dataclass
from pathlib import Path

import numpy as np

from shapematch.io import Landmarks


@dataclass(frozen=True, eq=False)
class Specimen:
    """`status` is "new", "unchanged", "earlier" (from a run with other settings), "poor" (its match is not to be
    trusted), "corrected" (the user's file), "template" or "failed". In a collection the first three are "matched".
    """

    name: str
    status: str
    landmarks: Landmarks | None = None  # in the mesh's coordinates; in a collection, the sampled vertices
    path: Path | None = None  # of its landmark file, or of the template's mesh lying on it
    size: float = np.nan  # the diagonal of its bounding box
    uncertainty: np.ndarray | None = None  # (k,) in its units; None for what no match placed
    confidence: np.ndarray | None = None  # (k,) in [0, 1]
    problem: str = ""  # why it failed
    _: KW_ONLY
    mesh: Path | None = None  # where it was when it was last read
    mirrored: bool = False  # it is of the other side than the first template
    reliability: float = np.nan  # the chance that its match is right
    misfit: np.ndarray | None = None  # (k,) in its units: local fit and round trip together
    doubt: np.ndarray | None = None  # (k,) over its size, larger for what to check first; 0 for what a person placed
    procrustes_distance: float = np.nan  # from the median shape
    is_flagged: bool = False  # it is an outlier, or is less complete than most
    notes: tuple[str, ...] = ()  # what whoever reviews it should know

    @property
    def poor(self) -> bool:
        return self.status == "poor"

    @property
    def observed(self) -> np.ndarray:
        """(k, 3) its landmarks, NaN for those that are missing or only estimated."""
        assert self.landmarks
        return np.where(self.landmarks.estimated[:, None], np.nan, self.landmarks.points)

    @property
    def missing(self) -> int:
        return int(np.isnan(self.observed[:, 0]).sum()) if self.landmarks else 0
