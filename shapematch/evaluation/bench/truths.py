"""The ground truth of a pair, from whichever kind a benchmark has."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from itertools import product
from pathlib import Path

import numpy as np

from shapematch.evaluation.bench.layout import Layout, ListedPair
from shapematch.evaluation.records import digest
from shapematch.evaluation.truth import Truth
from shapematch.geometry.nearest import nearest_points
from shapematch.io import load
from shapematch.io.landmarks.files import POINT_SUFFIXES
from shapematch.io.maps import FORWARD, Hint, agreed_reading, load_template, read_map
from shapematch.shape import Shape

_PROBES = 256
# Neighbours on a shared template stay within about 2 times their distance; unrelated ones part by 7 or more.
_TORN = 3.5


class Truths:
    """Reads each file once."""

    def __init__(self, layout: Layout, base: int | None) -> None:
        self._layout, self._base = layout, base
        self._maps: dict[tuple[str, str], Truth] = {}
        self.shape, self._template = cache(self._load), cache(self._read_template)
        self._folders, self._neighbours = cache(layout.truth_folders), cache(self._template_neighbours)
        self._connectivity, self._identity = cache(self._faces_digest), cache(lambda n: Truth.from_map(np.arange(n)))

    def _load(self, name: str) -> Shape:
        shape = load(self._layout.shapes[name])
        return Shape(shape.vertices, shape.faces, name=name, path=shape.path, system=shape.system)

    def _file(self, name: str, endings: Iterable[str]) -> Path | None:
        stem = self._layout.shapes[name].stem
        return next(iter(self._layout.find(self._folders(name), [stem + ending for ending in endings])), None)

    def has_template(self, name: str) -> bool:
        return self._file(name, [".vts"]) is not None

    def map_file(self, source: str, target: str) -> Path | None:
        return self._file(source, [f"_{self._layout.shapes[target].stem}.map"])

    def mapped_pairs(self, names: list[str]) -> list[tuple[str, str]]:
        """Those that have a .map file, in the order of `names`. From the files, as there may be millions of pairs."""
        places = defaultdict(list)
        for place, name in enumerate(names):
            places[self._layout.shapes[name].stem.lower()].append(place)
        folders = {folder for name in names for folder in self._folders(name)}
        stems = [
            Path(file).stem for folder in folders for file in self._layout.listing(folder) if file.endswith(".map")
        ]
        halves = [(stem[: cut.start()], stem[cut.end() :]) for stem in stems for cut in re.finditer("_", stem)]
        found = {pair for first, second in halves for pair in product(places[first], places[second])}
        return [(names[i], names[j]) for i, j in sorted(found) if i != j and self.map_file(names[i], names[j])]

    def read_maps(self, pairs: Iterable[ListedPair]) -> None:
        """All at once, since one file may not show what the set counts from."""
        paths: dict[tuple[str, str], Path] = {}
        for source, target, listed in pairs:
            if path := listed or paths.get((source, target)) or self.map_file(source, target):
                paths[source, target] = path
            elif path := self.map_file(target, source):
                paths.setdefault((target, source), path)
        files = {
            ends: read_map(path, *(len(self.shape(name).vertices) for name in ends)) for ends, path in paths.items()
        }
        if files:
            # A truth file runs the way that its name says, unless its length shows otherwise.
            is_forward = all(FORWARD in dict(file.readings()) for file in files.values())
            reading = agreed_reading([*files.values()], Hint(FORWARD if is_forward else None, self._base), "--truth-")
            self._maps = {ends: Truth.from_map_file(file, *reading) for ends, file in files.items()}

    def of(self, source: str, target: str) -> Truth | None:
        if truth := self._maps.get((source, target)):
            return truth
        if truth := self._maps.get((target, source)):
            return truth.reversed()
        if self.has_template(source) and self.has_template(target):
            starts, blame = self._template(source, ".vts"), f"the .vts files of {source} and {target}"
            direct = Truth.between(starts, self._template(target, ".vts"), blame)
            if not self._file(target, [".sym.vts"]):
                return direct
            return direct.with_mirror(Truth.between(starts, self._template(target, ".sym.vts"), blame))
        if len(self.shape(source).faces) and self._connectivity(source) == self._connectivity(target):
            return self._identity(len(self.shape(source).vertices))
        marks = self._file(source, POINT_SUFFIXES), self._file(target, POINT_SUFFIXES)
        return Truth.from_landmarks(self.shape(source), self.shape(target), *marks) if all(marks) else None

    def are_unrelated(self, source: str, target: str) -> bool:
        """Whether their .vts files list different templates, as those of TOSCA's cats and people do."""
        if not (self.has_template(source) and self.has_template(target)):
            return False
        if len(self._template(source, ".vts")) != len(self._template(target, ".vts")):
            return True
        ends = [(source, target), (target, source)]
        return all(
            self._gap(other, self._neighbours(one)) > _TORN * self._gap(one, self._neighbours(one))
            for one, other in ends
        )

    def _read_template(self, name: str, ending: str) -> np.ndarray:
        path = self._file(name, [ending])
        assert path is not None
        return load_template(path, len(self.shape(name).vertices), self._base)

    def _template_neighbours(self, name: str) -> np.ndarray:
        """(k, 2) template points that are next to each other on this shape."""
        vertices, places = np.unique(self._template(name, ".vts"), return_index=True)
        points = self.shape(name).vertices[vertices]
        probes = np.arange(0, len(points), len(points) // _PROBES + 1)
        nearest = nearest_points(points, points[probes], min(2, len(points)))[1].reshape(len(probes), -1)
        return places[np.column_stack([probes, nearest[:, -1]])]

    def _gap(self, name: str, links: np.ndarray) -> float:
        """The median length of links between template points, in proportion to their spread."""
        points = self.shape(name).vertices[self._template(name, ".vts")[links]]
        spread = np.linalg.norm(points.reshape(-1, 3).std(axis=0)) or 1.0
        return float(np.median(np.linalg.norm(points[:, 0] - points[:, 1], axis=1)) / spread)

    def _faces_digest(self, name: str) -> str:
        shape = self.shape(name)
        faces = np.sort(shape.faces, axis=1)
        return digest(len(shape.vertices), faces[np.lexsort(faces.T)])
