"""The ground truth of a pair, from whichever kind a benchmark has."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from functools import cache
from itertools import product
from pathlib import Path

import numpy as np

from shapematch.errors import InputError
from shapematch.evaluation.bench.layout import TRUTH_FOLDERS, Layout, ListedPair, Pair
from shapematch.evaluation.truth import Truth
from shapematch.geometry.nearest import nearest_points
from shapematch.io import load
from shapematch.io.checks import Unusable
from shapematch.io.conventions import fold_name
from shapematch.io.digest import digest
from shapematch.io.files import reading
from shapematch.io.landmarks.files import POINT_SUFFIXES
from shapematch.io.lists import read_name_rows
from shapematch.io.maps import FORWARD, Hint, MapFile, agreed_reading, load_template, read_map
from shapematch.io.meshes.mat import read_variables
from shapematch.io.values import read_titled_numbers
from shapematch.shape import Shape

_PROBES = 256
# Neighbours on a shared template stay within about 2 times their distance; unrelated ones part by 7 or more.
_UNRELATED_STRETCH = 3.5


def read_columns(path: Path, least: int) -> np.ndarray:
    with reading(path):
        return read_titled_numbers(path)[1].columns(least)


def read_matlab(path: Path, *names: str) -> list[np.ndarray]:
    """Lists of numbers that are equally long."""
    with reading(path):
        variables = read_variables(path)
        found = [np.ravel(variables.get(name, "")) for name in names]
        if any(numbers.dtype.kind not in "fiu" or len(numbers) != len(found[0]) for numbers in found):
            raise Unusable(f"lacks the numbers {' and '.join(names)}; use the benchmark's own file")
    return found


class TruthReader:
    """Reads each file once. `base` is what the user says that the truth counts from."""

    def __init__(self, layout: Layout, base: int | None) -> None:
        self.layout, self.base = layout, base
        self.has_vertex_lists = False
        self.notes: list[str] = []
        self.shape_files: list[Path] = []
        self._maps: dict[Pair, Truth] = {}
        self.shape, self.template, self.bridge = cache(self._load), cache(self._read_template), cache(self._read_bridge)
        self._neighbours = cache(self._template_neighbours)
        self._connectivity, self._identity = cache(self._faces_digest), cache(lambda n: Truth.from_map(np.arange(n)))

    def _load(self, name: str) -> Shape:
        shape = load(self.layout.shapes[name])
        self.shape_files += shape.files
        return Shape(
            shape.vertices, shape.faces, name=name, path=shape.path, system=shape.system, missing=shape.missing
        )

    def file(self, name: str, endings: Iterable[str]) -> Path | None:
        names = [self.layout.shapes[name].stem + ending for ending in endings]
        return next(iter(self.layout.find(self.layout.truth_folders(name), names)), None)

    def vertices(self, numbers: np.ndarray, name: str, base: int, path: Path) -> np.ndarray:
        """The vertices of a shape, counted from 0, that a file counts from `base`."""
        base, count = base if self.base is None else self.base, len(self.shape(name).vertices)
        if not np.isin(numbers, np.arange(base, count + base)).all():
            raise InputError(
                f"{path}: does not list vertices of {name}, which are {base} to {count - 1 + base}; mend it"
            )
        return numbers.astype(np.int64) - base

    # Templates: the same points on each shape

    def has_template(self, name: str) -> bool:
        return self.file(name, [".vts"]) is not None

    def template_of(self, name: str, ending: str = ".vts") -> np.ndarray:
        return self.template(self.file(name, [ending]), name)

    def _read_template(self, path: Path, name: str) -> np.ndarray:
        if path.parent.name.lower() == "corrs":  # Kim et al. give a vertex from 0, then its position
            return self.vertices(read_columns(path, 1)[:, 0], name, 0, path)
        return load_template(path, len(self.shape(name).vertices), self.base)

    def _read_bridge(self, path: Path, count: int) -> np.ndarray:
        """For each point of one template, a point of another that has `count`."""
        return load_template(path, count, self.base)

    def symmetry(self, path: Path, count: int) -> np.ndarray:
        """Each template point's mirror image. A line of more than two, as for an octopus, names no mirror."""
        images = np.arange(count)
        for number, cells in read_name_rows(path):
            if not all(cell.isdecimal() and int(cell) < count for cell in cells):
                raise InputError(f"{path}: line {number} does not list landmarks from 0 to {count - 1}; mend it")
            if len(points := list(map(int, cells))) == 2:
                images[points] = points[::-1]
        return images

    # Files of one pair

    def pair_file(self, source: str, target: str) -> Path | None:
        stem = self.layout.shapes[target].stem
        return self.file(source, [f"_{stem}.map", f"_{stem}.vts"]) or self._list_file(source, target)

    def _list_file(self, source: str, target: str) -> Path | None:
        """Among the shapes or in maps/, a file of this name is more likely a method's result."""
        folders = [each for each in self.layout.truth_folders(source) if each.name.lower() in TRUTH_FOLDERS]
        name = f"{self.layout.shapes[source].stem}_{self.layout.shapes[target].stem}.txt"
        return next(iter(self.layout.find(folders, [name])), None)

    def mapped_pairs(self, names: list[str]) -> list[Pair]:
        """Those that have a file, in the order of `names`. From the files, as there may be millions of pairs."""
        places = defaultdict(list)
        for place, name in enumerate(names):
            places[fold_name(self.layout.shapes[name].stem)].append(place)
        folders = {folder for name in names for folder in self.layout.truth_folders(name)}
        stems = {Path(file).stem for folder in folders for file in self.layout.listing(folder)}
        halves = [(stem[: cut.start()], stem[cut.end() :]) for stem in stems for cut in re.finditer("_", stem)]
        found = {pair for first, second in halves for pair in product(places[first], places[second])}
        return [(names[i], names[j]) for i, j in sorted(found) if i != j and self.pair_file(names[i], names[j])]

    def _open_map(self, path: Path, source: str, target: str) -> MapFile:
        return read_map(path, len(self.shape(source).vertices), len(self.shape(target).vertices))

    def read_map(self, path: Path, source: str, target: str, base: int) -> Truth:
        """For a set whose conventions are known, and whose gaps are unknown points."""
        file = self._open_map(path, source, target)
        return replace(Truth.from_map_file(file, FORWARD, base if self.base is None else self.base), overlap=None)

    def read_pair_files(self, pairs: Iterable[ListedPair], base: int | None) -> None:
        """All at once, since one file may not show what the set counts from."""
        paths: dict[Pair, Path] = {}
        for source, target, listed in pairs:
            if path := listed or paths.get((source, target)) or self.pair_file(source, target):
                paths[source, target] = path
            elif path := self.pair_file(target, source):
                paths.setdefault((target, source), path)
        files = {pair: self._open_map(path, *pair) for pair, path in paths.items()}
        lists = {
            pair: file
            for pair, file in files.items()
            if file.table.shape[1] == 2 and file.path == self._list_file(*pair)
        }
        self.has_vertex_lists = bool(lists)
        self._read_vertex_lists(lists)
        self._read_maps({pair: file for pair, file in files.items() if pair not in lists}, base)

    def _read_vertex_lists(self, files: dict[Pair, MapFile]) -> None:
        """A source and a target vertex on each line. They count from 0, unless one is past the end."""
        base = int(any((file.table >= (file.source_count, file.target_count)).any() for file in files.values()))
        if files and self.base is None and not base and all(file.table.all() for file in files.values()):
            self.notes.append("The truth is taken to count from 0; add --truth-base 1 if it counts from 1.")
        for pair, file in files.items():
            table = file.table[(file.table >= 0).all(axis=1)]
            ends = (self.vertices(column, name, base, file.path) for column, name in zip(table.T, pair, strict=True))
            self._maps[pair] = Truth.between(next(ends), next(ends), file.path)

    def _read_maps(self, files: dict[Pair, MapFile], base: int | None) -> None:
        masks = {}
        for (source, target), file in files.items():  # CP2P follows a map with the target's overlap
            count, tail = file.source_count, file.table[file.source_count :]
            if tail.shape == (file.target_count, 1) and np.isin(tail, (0, 1)).all():
                files[source, target], masks[target, source] = replace(file, table=file.table[:count]), tail[:, 0] == 1
        if not files:
            return
        # A truth file runs the way that its name says, unless its length shows otherwise.
        is_forward = all(FORWARD in dict(file.readings()) for file in files.values())
        hint = Hint(FORWARD if is_forward else None, base if self.base is None else self.base)
        way = agreed_reading([*files.values()], hint, "--truth-")
        truths = {pair: Truth.from_map_file(file, *way) for pair, file in files.items()}
        is_partial = masks or any(truth.overlap is not None for truth in truths.values())
        for pair, truth in truths.items():
            mapped = np.bincount(truth.source, minlength=files[pair].source_count) > 0
            self._maps[pair] = replace(truth, overlap=masks.get(pair, mapped) if is_partial else None)

    def find_truth(self, source: str, target: str, is_listed: bool) -> Truth | None:
        """The first kind that the pair has. Unless it is listed, its two templates must describe the same points."""
        if truth := self._maps.get((source, target)):
            return truth
        if truth := self._maps.get((target, source)):
            return truth.reversed()
        if self.has_template(source) and self.has_template(target):
            if not is_listed and self._are_unrelated(source, target):
                return None
            starts, blame = self.template_of(source), f"the .vts files of {source} and {target}"
            direct = Truth.between(starts, self.template_of(target), blame)
            if not self.file(target, [".sym.vts"]):
                return direct
            return direct.with_mirror(Truth.between(starts, self.template_of(target, ".sym.vts"), blame))
        if len(self.shape(source).faces) and self._connectivity(source) == self._connectivity(target):
            return self._identity(len(self.shape(source).vertices))
        marks = self.file(source, POINT_SUFFIXES), self.file(target, POINT_SUFFIXES)
        return Truth.from_landmarks(self.shape(source), self.shape(target), *marks) if all(marks) else None

    def _are_unrelated(self, source: str, target: str) -> bool:
        """Whether their .vts files list different templates, as those of TOSCA's cats and people do."""
        if len(self.template_of(source)) != len(self.template_of(target)):
            return True
        ends = [(source, target), (target, source)]
        return all(
            self._link_length(other, self._neighbours(one))
            > _UNRELATED_STRETCH * self._link_length(one, self._neighbours(one))
            for one, other in ends
        )

    def _template_neighbours(self, name: str) -> np.ndarray:
        """(k, 2) template points that are next to each other on this shape."""
        vertices, places = np.unique(self.template_of(name), return_index=True)
        points = self.shape(name).vertices[vertices]
        probes = np.arange(0, len(points), len(points) // _PROBES + 1)
        nearest = nearest_points(points, points[probes], min(2, len(points)))[1].reshape(len(probes), -1)
        return places[np.column_stack([probes, nearest[:, -1]])]

    def _link_length(self, name: str, links: np.ndarray) -> float:
        """The median length of links between template points, in proportion to their spread."""
        points = self.shape(name).vertices[self.template_of(name)[links]]
        spread = np.linalg.norm(points.reshape(-1, 3).std(axis=0)) or 1.0
        return float(np.median(np.linalg.norm(points[:, 0] - points[:, 1], axis=1)) / spread)

    def _faces_digest(self, name: str) -> str:
        shape = self.shape(name)
        faces = np.sort(shape.faces, axis=1)
        return digest(len(shape.vertices), faces[np.lexsort(faces.T)])
