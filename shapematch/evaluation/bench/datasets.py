"""The public benchmarks whose layout or pairs are their own. docs/benchmarking.md gives the source of each rule."""

import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from itertools import product

import numpy as np

from shapematch.errors import InputError
from shapematch.evaluation.bench.layout import Pair
from shapematch.evaluation.bench.truths import TruthReader, read_columns, read_matlab
from shapematch.evaluation.truth import Truth

_SHREC07_CLASSES = (
    "human cup glasses plane ant chair octopus table teddy hand plier fish bird spring armadillo bust mech bearing "
    "vase fourleg"
)


@dataclass(frozen=True)
class Dataset:
    name: str
    protocol: str
    splits: dict[str, list[Pair]]  # the pairs that papers report together, as far as the folder has them
    truth: Callable[[str, str], Truth | None] | None = None  # of a source and a target; None for the usual files
    size: float = 1  # a split with fewer pairs is not the paper's
    map_base: int | None = None
    notes: list[str] = field(default_factory=list)


def find_dataset(reader: TruthReader, protocol: str | None) -> Dataset | None:
    """Recognise one by its files. Those that keep shapes in several folders add them to the layout."""
    finders = _shrec16, _dt4d, _shrec20, _shrec07, _topkids, _partial_to_partial, _shrec19_track
    return next(filter(None, (find(reader) for find in finders)), None) or _shrec19_remeshed(reader, protocol)


def _are_numbered(reader: TruthReader, most: int) -> bool:
    names = reader.layout.shapes
    return bool(names) and all(re.fullmatch("[0-9]{1,3}", name) and 1 <= int(name) <= most for name in names)


def _shrec19_remeshed(reader: TruthReader, protocol: str | None) -> Dataset | None:
    """`i_j.map` has an entry for each vertex of i, yet is scored from j to i. Shape 40 is partial, and left out."""
    layout = reader.layout
    is_named = re.search(r"(?i)shrec.?(20)?19|shrec_r", layout.root.name) or protocol == "remeshed"
    if not (_are_numbered(reader, 44) and (is_named or len(layout.shapes) == 44)):
        return None
    pairs = [(j, i) for i, j in reader.mapped_pairs([*layout.shapes]) if "40" not in (i, j)]

    def truth(source: str, target: str) -> Truth | None:
        path = reader.pair_file(target, source)
        return reader.read_map(path, target, source, base=1).reversed() if path else None

    return Dataset("SHREC'19 remeshed", "remeshed", {"test": pairs}, truth, 407) if pairs else None


def _shrec19_track(reader: TruthReader) -> Dataset | None:
    layout = reader.layout
    folders = layout.find([layout.root, *layout.find([layout.root], ["matches"])], ["FARMgt_txt"])
    if not (folders and (lists := layout.find([layout.root], ["PAIRS_list_SHREC19_connectivity.txt"]))):
        return None
    read_once = cache(read_matlab)

    def truth(source: str, target: str) -> Truth | None:
        if not (paths := layout.find(folders, [f"{source}_{target}.txt"])):
            return None
        dense, mesh = reader.read_map(paths[0], source, target, base=1), layout.shapes[source]
        if mesh.suffix.lower() != ".mat":
            return dense
        points = reader.vertices(read_once(mesh, "smpl_matches")[0], source, 1, mesh)
        return Truth.between(points, dense.images(points))

    pairs = [pair[:2] for pair in layout.listed_pairs(lists[0])]
    note = "The track's own code divides errors by the target's diameter, so its figures are smaller."
    return Dataset("SHREC'19", "dijkstra", {"test": pairs}, truth, 430, notes=[note])


def _topkids(reader: TruthReader) -> Dataset | None:
    """Each pose has a map onto kid00."""
    shapes, null = reader.layout.shapes, "kid00"
    if null not in shapes or reader.has_template(null):
        return None
    paths = {name: path for name in shapes if (path := reader.file(name, ["_ref.txt", "_ref.vts", ".vts"]))}

    def truth(source: str, target: str) -> Truth | None:
        if target != null or source not in paths:
            return None
        direct, symmetry = reader.read_map(paths[source], source, null, base=1), reader.file(null, ["_sym.txt"])
        if not symmetry:
            return direct
        flipped = reader.read_map(symmetry, null, null, base=1).images(direct.target)
        return direct.with_mirror(Truth.between(direct.source, flipped, symmetry))

    pairs = [(name, null) for name in paths if name != null]
    return Dataset("TOPKIDS", "remeshed", {"test": pairs}, truth, 25) if pairs else None


def _shrec16(reader: TruthReader) -> Dataset | None:
    """Pieces in cuts/ and holes/ go onto the whole shapes in null/."""
    layout = reader.layout
    is_part = layout.root.name.lower() in ("cuts", "holes")
    parts = [layout.root] if is_part else layout.find([layout.root], ["cuts", "holes"])
    if not (parts and (nulls := layout.find([parts[0].parent], ["null"]))):
        return None
    wholes = layout.add_shapes(nulls[0])
    splits = {
        part.name.lower(): [
            (name, whole) for name in layout.add_shapes(part) for whole in wholes if whole in name.split("_")
        ]
        for part in parts
    }
    pairs = {pair for split in splits.values() for pair in split}

    def from_barycentric(source: str, target: str, ending: str) -> Truth | None:
        """Each row has a face of the whole, counted from 1, and weights; the heaviest corner stands for the point."""
        if not (path := reader.file(source, [ending])):
            return None
        rows, faces = read_columns(path, 4), reader.shape(target).faces
        if len(rows) != len(reader.shape(source).vertices):
            raise InputError(f"{path}: has {len(rows)} rows; give one for each vertex of {source}")
        known = np.flatnonzero((rows[:, 0] >= 1) & (rows[:, 0] <= len(faces)))  # the cats name faces that are gone
        return Truth.between(known, faces[rows[known, 0].astype(int) - 1, rows[known, 1:4].argmax(axis=1)], path)

    def truth(source: str, target: str) -> Truth | None:
        if (source, target) not in pairs:
            return None
        if path := reader.file(source, [".vts"]):
            return reader.read_map(path, source, target, base=1)
        direct = from_barycentric(source, target, ".baryc_gt")
        return direct and direct.with_mirror(from_barycentric(source, target, ".baryc_gt_sym"))

    return Dataset("SHREC'16 partial", "remeshed", splits, truth, 200)


def _partial_to_partial(reader: TruthReader) -> Dataset | None:
    """Maps count from 0, with -1 outside the overlap."""
    layout = reader.layout
    if not (layout.shapes and (maps := layout.find([layout.shape_folder.parent], ["maps"]))):
        return None
    for name, pattern, size in (
        ("PSMAL", r"cuts_\d+_[a-z]+_\d+", 100),
        ("CP2P", r"(cat|centaur|david|dog|horse|michael|victoria|wolf)-\d+", 153),
    ):
        if all(re.fullmatch(pattern, shape) for shape in layout.shapes):
            layout.extra_truth_folders += maps
            splits = {"test": reader.mapped_pairs([*layout.shapes])}
            note = "The published code does not scale errors by the area; IoU needs no scale."
            is_training = layout.root.name.lower().startswith(("train", "val"))
            return Dataset(name, "echomatch", splits, None, np.inf if is_training else size, 0, [note])
    return None


def _shrec20(reader: TruthReader) -> Dataset | None:
    """Each shape has its own subset of 56 numbered markers."""
    layout = reader.layout
    if not (test_sets := layout.find([layout.root], ["test-sets"])):
        return None
    name = f"{layout.root.name}_gts"
    if not (folders := layout.find([layout.root, layout.root.parent], [name])):
        raise InputError(f"{layout.root}: has no ground truth; unpack {name} in it or beside it")

    @cache
    def markers(shape: str) -> tuple[np.ndarray, np.ndarray]:
        path = next(iter(layout.find(folders, [f"{shape}.mat"])), folders[0] / f"{shape}.mat")
        numbers, vertices = read_matlab(path, "points", "verts")
        return numbers, reader.vertices(vertices, shape, 1, path)

    def truth(source: str, target: str) -> Truth:
        (source_numbers, starts), (target_numbers, ends) = markers(source), markers(target)
        _, ours, theirs = np.intersect1d(source_numbers, target_numbers, return_indices=True)
        return Truth.between(starts[ours], ends[theirs], f"the markers of {source} and {target}")

    lists = [path for name, path in layout.listing(test_sets[0]).items() if name.endswith(".txt")]
    splits = {path.stem: [pair[:2] for pair in layout.listed_pairs(path)] for path in lists}
    return Dataset("SHREC'20", "dijkstra", splits, truth)


def _dt4d(reader: TruthReader) -> Dataset | None:
    """A folder for each character. `A_B.vts` has the point of B's template for each of A's, and is scored B to A."""
    layout = reader.layout
    corres = layout.find([layout.root], ["corres"])
    if not (bridges := layout.find(corres, ["cross_category_corres"])):
        return None
    for meshes in layout.find([layout.root], ["off"]):
        for folder in layout.listing(meshes).values():
            layout.add_shapes(folder, f"{folder.name}/")
    classes = defaultdict(list)
    for name in layout.test_shapes():
        if (kind := name.partition("/")[0]) != "pumpkinhulk":
            classes[kind].append(name)

    def template(name: str) -> np.ndarray:
        return reader.template(corres[0] / f"{name}.vts", name)

    def truth(source: str, target: str) -> Truth | None:
        ours, theirs = source.partition("/")[0], target.partition("/")[0]
        if ours == theirs:
            return Truth.between(template(source), template(target), f"the .vts files of {source} and {target}")
        if not (paths := layout.find(bridges, [f"{theirs}_{ours}.vts"])):
            return None
        return Truth.between(
            template(source)[reader.bridge(paths[0], len(template(source)))], template(target), paths[0]
        )

    bridged = [
        (ours, theirs) for ours, theirs in product(classes, classes) if layout.find(bridges, [f"{theirs}_{ours}.vts"])
    ]
    splits = {
        "intra-class": [pair for names in classes.values() for pair in product(names, names)],
        "inter-class": [pair for ours, theirs in bridged for pair in product(classes[ours], classes[theirs])],
    }
    return Dataset("DT4D-H", "remeshed", splits, truth)


def _shrec07(reader: TruthReader) -> Dataset | None:
    """Twenty shapes to a class. A line of CLASS.sym.info has landmarks, counted from 0, that mirror each other."""
    layout = reader.layout
    if not (_are_numbered(reader, 400) and (folders := layout.find([layout.shape_folder.parent], ["corrs"]))):
        return None
    class_of = {name: (int(name) - 1) // 20 for name in layout.shapes if reader.has_template(name)}

    def truth(source: str, target: str) -> Truth | None:
        if source not in class_of or class_of[source] != class_of.get(target):
            return None
        starts, ends = reader.template_of(source), reader.template_of(target)
        if len(starts) != len(ends):
            return None
        paths = layout.find(folders, [f"{class_of[source] + 1}.sym.info"])
        mirrored = Truth.between(starts, ends[reader.symmetry(paths[0], len(ends))]) if paths else None
        return Truth.between(starts, ends).with_mirror(mirrored)

    splits = {}
    for number, kind in enumerate(_SHREC07_CLASSES.split()):
        if len(names := [name for name in class_of if class_of[name] == number]) > 1:
            splits[kind] = list(zip(names, names[1:] + names[:1], strict=True))
    note = "Each shape goes onto the next of its class; Kim et al. drew each one's partner at random."
    return Dataset("SHREC'07", "dijkstra", splits, truth, np.inf, notes=[note])
