"""Where a benchmark's folder keeps its shapes, its lists and its ground truth."""

import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from shapematch.errors import InputError
from shapematch.io.conventions import fold_name
from shapematch.io.lists import read_name_rows

SHAPE_FOLDERS = "shapes_test", "off", "vtx_5k", "shapes"
LATER_SHAPE_FOLDERS = "meshes", "models", "mat"  # when the folder itself has no shapes
INNER_FOLDERS = "test", "SHREC20b_lores", "SHREC20b_hires", "watertight_shrec07", "low resolution"
SHAPE_SUFFIXES = [f".{name}" for name in "off ply obj stl glb gltf mat vert pcd xyz vtk vtp gii".split()]  # noqa: SIM905
TRUTH_FOLDERS = "corres", "correspondences", "landmarks", "corrs", "groundtruth"
PAIR_LISTS = "pairs.txt", "test_pairs.txt", "pairs.csv"
TEST_LISTS = "test_cat.txt", "test.txt"  # SMAL has both, and papers use the first
MAX_PAIRS = 250_000
_TEST_SHAPES, _KNOWN_SIZES = 20, (20, 71, 100)  # SCAPE and FAUST are tested on their last 20
_HEADING = re.compile(r"(?i)source|src|target|from|first|shape|mesh|name|pair")
_ROLES = "source|src|from$", "target|tgt|to$", "truth|true|ground|gt|map"

Pair = tuple[str, str]  # the names of the source and the target
ListedPair = tuple[str, str, Path | None]  # source, target, and a true map if the list names one


def check_count(count: int, blame: Path) -> None:
    if count > MAX_PAIRS:
        raise InputError(f"{blame}: gives {count:,} pairs and the limit is {MAX_PAIRS:,}; list fewer with --pairs")


def _natural_key(name: str) -> list[str | int]:
    return [int(part) if place % 2 else part for place, part in enumerate(re.split(r"([0-9]+)", name))]


def _named_columns(headings: list[str]) -> list[int]:
    """Where the source, the target and any true map are; empty unless the headings name the first two."""
    found = [[place for place, text in enumerate(headings) if re.match(role, text, re.I)][:1] for role in _ROLES]
    return [place for places in found for place in places] if found[0] and found[1] else []


class Layout:
    """`shapes` holds the files by name: the folder's own, and any others that a list has named."""

    def __init__(self, given: Path, shapes: dict[str, Path] | None = None) -> None:
        if not given.exists():
            raise InputError(f"{given}: no such folder; check the name")
        self._given = given
        self._listings: dict[Path, dict[str, Path]] = {}
        self._used: set[Path] = set()
        self._folders_beside = cache(self._find_folders_beside)
        self.root = given.absolute() if given.is_dir() else given.absolute().parent
        self.name = self.root.resolve().name
        if given.is_dir() and not (self._find_shape_folder(self.root) or self.find([self.root], PAIR_LISTS)):
            self.root = next(iter(self.find([self.root], INNER_FOLDERS)), self.root)
        self.shape_folder = self._find_shape_folder(self.root) or self.root
        self.extra_truth_folders: list[Path] = []
        self.shapes = dict(shapes or {})
        self.add_shapes(self.root)
        self.own_list = given if given.is_file() else next(iter(self.find([self.root], PAIR_LISTS)), None)

    def _find_shape_folder(self, parent: Path) -> Path | None:
        folders = [*self.find([parent], SHAPE_FOLDERS), parent, *self.find([parent], LATER_SHAPE_FOLDERS)]
        return next(filter(self._shape_files, folders), None)

    def add_shapes(self, parent: Path, prefix: str = "") -> list[str]:
        """Add those of a folder, or of its usual subfolder, and return their names."""
        found: dict[str, Path] = {}
        for path in self._shape_files(self._find_shape_folder(parent) or parent):
            # Some sets come as both .off and .obj; their truth is for the .off.
            if (twin := found.setdefault(prefix + path.stem, path)) != path and twin.suffix.lower() != ".off":
                raise InputError(f"{path}: has the same name as {twin.name}; move one of them away")
        self.shapes = dict(sorted((self.shapes | found).items(), key=lambda entry: _natural_key(entry[0])))
        return sorted(found, key=_natural_key)

    def require_shapes(self) -> None:
        if not self.shapes and not self.own_list:
            others = ", ".join(path.name for path in self.listing(self.root).values())[:200] or "nothing"
            raise InputError(
                f"{self._given}: holds no shapes that can be read ({others}); put meshes in it or in one of "
                f"{', '.join(SHAPE_FOLDERS)}"
            )

    def unused_files(self, used: Iterable[Path], map_folders: Iterable[Path]) -> list[Path]:
        """Those among the shapes, the truth or a method's maps that play no part."""
        homes = {path.parent: name for name, path in self.shapes.items()}
        folders = dict.fromkeys([*(each for name in homes.values() for each in self.truth_folders(name)), *map_folders])
        known = self._used | {path.absolute() for path in used}
        files = (path for folder in folders for path in self.listing(folder).values())
        return [path for path in files if path not in known and path.is_file()]

    def listing(self, folder: Path) -> dict[str, Path]:
        """What a folder holds, by `fold_name`."""
        if folder not in self._listings:
            try:
                found = sorted(folder.iterdir()) if folder.is_dir() else []
            except OSError as error:
                raise InputError(f"{folder}: cannot be read ({error.strerror}); check its permissions") from error
            self._listings[folder] = {fold_name(path.name): path for path in found if not path.name.startswith(".")}
        return self._listings[folder]

    def find(self, folders: Iterable[Path], names: Iterable[str]) -> list[Path]:
        found = [path for folder in folders for name in names if (path := self.listing(folder).get(fold_name(name)))]
        self._used.update(found)
        return found

    def _shape_files(self, folder: Path) -> list[Path]:
        paths = self.listing(folder).items()
        return [path for suffix in SHAPE_SUFFIXES for name, path in paths if name.endswith(suffix)]

    def truth_folders(self, name: str) -> list[Path]:
        """Beside the shape's file or its folder. Only next to shapes/ does maps/ hold truth rather than results."""
        return [*self._folders_beside(home := self.shapes[name].parent), *self.extra_truth_folders, home]

    def _find_folders_beside(self, home: Path) -> list[Path]:
        is_usual = home.name.lower() in SHAPE_FOLDERS + LATER_SHAPE_FOLDERS
        near = [home, home.parent] if is_usual or home != self.root else [home]
        maps = self.find([home.parent], ["maps"]) if home.name.lower() == "shapes" else []
        return [*self.find(near, TRUTH_FOLDERS), *maps]

    def _name_of(self, entry: str, beside: Path) -> str | None:
        """A list's entry is a shape's name, or a path from the list, the benchmark or its shapes."""
        if (name := entry.replace("\\", "/")) in self.shapes:
            return name
        for folder in beside, self.root, self.shape_folder:
            path = folder / entry.replace("\\", "/")
            spellings = [path.name + suffix for suffix in ("", *SHAPE_SUFFIXES)]
            if file := next(filter(Path.is_file, self.find([path.parent], spellings)), None):
                if (own := self.shapes.get(file.stem)) and own.samefile(file):
                    return file.stem
                short = entry.removesuffix(file.suffix)
                name = short if self.shapes.get(short, file) == file else entry
                self.shapes[name] = file
                return name
        return None

    def _rows(self, path: Path, width: int) -> list[tuple[list[str], list[str]]]:
        """Each line's shapes and its further cells. Lines above the first shape may be headings."""
        rows: list[tuple[list[str], list[str]]] = []
        columns: list[int] = []
        for number, cells in read_name_rows(path):
            cells = [cells[column] for column in columns if column < len(cells)] or cells
            names = [self._name_of(cell, path.absolute().parent) for cell in cells[:width]]
            is_heading = len(cells) != width or all(_HEADING.search(cell) for cell in cells)
            if not rows and not any(names) and (is_heading or _named_columns(cells)):
                columns = _named_columns(cells)
                continue
            if None in names:
                entry = cells[names.index(None)][:80]
                raise InputError(f"{path}: line {number} names {entry!r}, which is not in {self.shape_folder}; mend it")
            if not width <= len(cells) <= 2 * width - 1:
                wanted = "a source, a target and, if you like, their true map" if width == 2 else "one shape"
                raise InputError(f"{path}: line {number} has {len(cells)} entries; give {wanted}")
            rows.append((list(filter(None, names)), cells[width:]))
        if not rows:
            raise InputError(f"{path}: names no shape of {self.shape_folder}; check that the two belong together")
        return rows

    def listed_pairs(self, path: Path) -> list[ListedPair]:
        rows = self._rows(path, 2)
        return [(source, target, path.parent / rest[0] if rest else None) for (source, target), rest in rows]

    @property
    def has_test_split(self) -> bool:
        is_listed = self.shape_folder.name.lower() == "shapes_test" or self.find([self.root], TEST_LISTS)
        return bool(is_listed) or len(self.shapes) in _KNOWN_SIZES

    def test_shapes(self) -> list[str]:
        """Those that papers report on."""
        if self.shape_folder.name.lower() == "shapes_test":
            return list(self.shapes)
        if lists := self.find([self.root], TEST_LISTS):
            return list(dict.fromkeys(names[0] for names, _ in self._rows(lists[0], 1)))
        if len(self.shapes) not in _KNOWN_SIZES:
            raise InputError(
                f"{self._given}: has {len(self.shapes)} shapes, so it is not FAUST or SCAPE, and "
                "there is no test split for it; list the test shapes in test.txt, or add --all-pairs or --pairs"
            )
        return list(self.shapes)[-_TEST_SHAPES:]
