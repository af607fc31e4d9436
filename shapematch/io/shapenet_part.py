"""The ShapeNet Part layout (Yi et al. 2016), in both of its text releases.

`synsetoffset2category.txt` names a folder for each category. It holds `points/NAME.pts` with `points_label/NAME.seg`,
or `NAME.txt` with rows of x y z nx ny nz label. `train_test_split/shuffled_SPLIT_file_list.json` lists each split.
"""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from shapematch.errors import InputError
from shapematch.io.atomic import PathLike
from shapematch.io.checks import Unusable, checked
from shapematch.io.files import reading
from shapematch.io.lists import read_name_rows
from shapematch.io.text import Words, read_text
from shapematch.shape import Shape

CATEGORY_LIST = "synsetoffset2category.txt"
SPLITS = "train", "val", "test"


@dataclass(frozen=True)
class PartCloud:
    """One cloud's file. `split` is one of SPLITS, or None where no list names it."""

    category: str
    split: str | None
    path: Path

    @property
    def labels_path(self) -> Path:
        if self.path.suffix.lower() == ".txt":
            return self.path
        return self.path.parents[1] / "points_label" / f"{self.path.stem}.seg"

    def shape(self) -> Shape:
        with reading(self.path):
            points = Words(read_text(self.path)).columns(3)[:, :3]
            return checked(Shape(points, name=self.path.stem, path=self.path.absolute()))

    def labels(self) -> np.ndarray:
        """(n,) as written: from 1 within a category in `.seg` files, from 0 over all categories in `.txt` files."""
        count = len(self.shape().vertices)
        with reading(self.labels_path):
            labels = Words(read_text(self.labels_path)).columns(4 if self.labels_path == self.path else 1)[:, -1]
            if len(labels) != count or not (labels == np.rint(labels)).all() or not np.isfinite(labels).all():
                raise Unusable(f"does not have a whole number for each of the {count:,} points; copy it again")
        return labels.astype(np.int64)


def is_shapenet_part(folder: PathLike) -> bool:
    return (Path(folder) / CATEGORY_LIST).is_file()


def list_shapenet_part(folder: PathLike) -> list[PartCloud]:
    """All clouds, by category and then by name. A category whose folder was deleted is left out."""
    folder, clouds = Path(folder), []
    splits = {key: split for split in SPLITS for key in _listed(folder, split)}
    for _, cells in read_name_rows(folder / CATEGORY_LIST):
        category, synset = " ".join(cells[:-1]), cells[-1].zfill(8)  # a spreadsheet drops the leading zero
        paths = sorted((folder / synset).glob("points/[!.]*.pts")) or sorted((folder / synset).glob("[!.]*.txt"))
        clouds += [PartCloud(category or synset, splits.get((synset, path.stem)), path) for path in paths]
    if not clouds:
        raise InputError(f"{folder / CATEGORY_LIST}: names no folder with clouds in it; unpack the whole archive")
    return clouds


def _listed(folder: Path, split: str) -> list[tuple[str, ...]]:
    path = folder / "train_test_split" / f"shuffled_{split}_file_list.json"
    if not path.exists():
        return []
    with reading(path):
        try:
            return [tuple(entry.split("/")[-2:]) for entry in json.loads(read_text(path))]
        except (ValueError, TypeError, AttributeError, RecursionError) as error:
            raise Unusable('is not a JSON list of "shape_data/SYNSET/NAME"; copy it again') from error
