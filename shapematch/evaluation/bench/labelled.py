"""Read a benchmark whose ground truth is part labels."""

from collections import defaultdict
from collections.abc import Callable
from itertools import permutations
from pathlib import Path

import numpy as np

from shapematch.errors import InputError
from shapematch.evaluation.bench.layout import Layout, Pair, check_count
from shapematch.evaluation.labels import LabelTruth
from shapematch.io import load
from shapematch.io.shapenet_part import is_shapenet_part, list_shapenet_part
from shapematch.io.values import load_values
from shapematch.shape import Shape

LABEL_SUFFIXES = ".labels", ".seg"

Reader = Callable[[str], tuple[Shape, np.ndarray, Path]]  # a name, to the shape, its labels and their file


def _label_files(layout: Layout, name: str) -> list[Path]:
    return layout.find(layout.truth_folders(name), [layout.shapes[name].stem + suffix for suffix in LABEL_SUFFIXES])


def has_labels(layout: Layout) -> bool:
    return any(_label_files(layout, name) for name in layout.shapes)


def read_labelled(
    folder: Path, pair_list: Path | None, all_pairs: bool
) -> tuple[Layout, dict[str, Shape], dict[Pair, LabelTruth], str, Path | None, list[Path]]:
    """The fields of a Benchmark, from ShapeNet Part or any layout with NAME.labels or NAME.seg files."""
    layout, kinds, read = _open_shapenet(folder) if is_shapenet_part(folder) else _open_label_files(folder)
    pairs: list[Pair]
    if (pair_list := pair_list or layout.own_list) and not all_pairs:
        pairs, origin = [pair[:2] for pair in layout.listed_pairs(pair_list)], f"those of {pair_list.name}"
    elif is_shapenet_part(folder) and not all_pairs:
        pairs = [pair for names in kinds if len(names) > 1 for pair in zip(names, names[1:] + names[:1], strict=True)]
        origin = "each test shape and the next of its category"
    else:
        check_count(sum(len(names) * (len(names) - 1) for names in kinds), folder)
        pairs, origin = [pair for names in kinds for pair in permutations(names, 2)], "all ordered pairs of one kind"
    check_count(len(pairs), folder)
    if not pairs:
        raise InputError(f"{folder}: has no two shapes of one kind to score; add some, or list pairs with --pairs")
    shapes, labels, files = {}, {}, []
    for name in dict.fromkeys(name for pair in pairs for name in pair):
        shape, labels[name], path = read(name)
        if labels[name].dtype.kind != "i" or labels[name].max() < 0:
            raise InputError(f"{path}: does not hold part labels; give whole numbers, with -1 only where unknown")
        shapes[name] = Shape(shape.vertices, shape.faces, name=name, path=shape.path)
        files += [*shape.files, path]
    truths = {(source, target): LabelTruth(labels[source], labels[target]) for source, target in pairs}
    return layout, shapes, truths, origin, pair_list, files


def _open_shapenet(folder: Path) -> tuple[Layout, list[list[str]], Reader]:
    clouds = {f"{cloud.category}/{cloud.path.stem}": cloud for cloud in list_shapenet_part(folder)}
    has_splits, kinds = any(cloud.split for cloud in clouds.values()), defaultdict(list)
    for name, cloud in clouds.items():
        if cloud.split == "test" or not has_splits:
            kinds[cloud.category].append(name)

    def read(name: str) -> tuple[Shape, np.ndarray, Path]:
        if name not in clouds:
            raise InputError(f"{name}: is not a cloud of {folder}; name it like {next(iter(clouds))}")
        return clouds[name].shape(), clouds[name].labels(), clouds[name].labels_path

    return Layout(folder, {name: cloud.path for name, cloud in clouds.items()}), list(kinds.values()), read


def _open_label_files(folder: Path) -> tuple[Layout, list[list[str]], Reader]:
    layout = Layout(folder)
    layout.require_shapes()

    def read(name: str) -> tuple[Shape, np.ndarray, Path]:
        path = layout.shapes[name]
        if not (found := _label_files(layout, name)):
            raise InputError(f"{path}: has no part labels; add {path.stem}.labels beside it or in corres/")
        shape = load(path)
        return shape, load_values(found[0], shape), found[0]

    listed = [name for pair in layout.listed_pairs(folder) for name in pair[:2]] if folder.is_file() else []
    return layout, [list(dict.fromkeys(listed) or layout.shapes)], read
