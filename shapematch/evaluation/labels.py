"""How well a map carries part labels."""

from dataclasses import dataclass

import numpy as np

UNLABELLED = -1


@dataclass(frozen=True, eq=False)
class LabelTruth:
    """The (n_source,) and (n_target,) parts of two shapes' vertices. A negative one is unknown."""

    source: np.ndarray
    target: np.ndarray

    def carried(self, vertex_map: np.ndarray) -> np.ndarray:
        """(n_source,) the label of each source vertex's image."""
        return np.where(vertex_map < 0, UNLABELLED, self.target[vertex_map])


@dataclass(frozen=True)
class LabelScore:
    """Over the labelled vertices: the share that is right, and the mean intersection over union of their parts."""

    accuracy: float
    mean_iou: float

    @classmethod
    def of(cls, predicted: np.ndarray, true: np.ndarray) -> "LabelScore":
        predicted, true = predicted[true >= 0], true[true >= 0]
        parts, numbers = np.unique(true, return_inverse=True)
        right = np.bincount(numbers, predicted == true)
        claimed = np.bincount(np.searchsorted(parts, predicted[np.isin(predicted, parts)]), minlength=len(parts))
        return cls(float(right.sum() / len(true)), float(np.mean(right / (np.bincount(numbers) + claimed - right))))
