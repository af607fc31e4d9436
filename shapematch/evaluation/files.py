"""Score a map that is in a file, against truth that is in files."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from shapematch.errors import InputError
from shapematch.evaluation.protocols import protocol_named
from shapematch.evaluation.records import save_json
from shapematch.evaluation.scores import Score, score_map
from shapematch.evaluation.truth import Truth, mirrored_template
from shapematch.io import load
from shapematch.io.atomic import PathLike, check_outputs
from shapematch.io.maps import BACKWARD, FORWARD, Hint, MapFile, agreed_reading, load_template, read_map
from shapematch.shape import Shape

if TYPE_CHECKING:
    from shapematch.matching import Match

NO_HINT = Hint()


@dataclass(frozen=True)
class FileScore:
    """`source` and `target` name the shapes in the map's own direction."""

    source: str
    target: str
    base: int
    score: Score
    cautions: list[str]  # of a saved match

    def summary(self) -> str:
        heading = f"{self.source} -> {self.target} (the map counts from {self.base})"
        return "\n".join([heading, self.score.summary(), *self.cautions])

    def save(self, path: PathLike) -> None:
        thresholds = protocol_named(self.score.protocol).thresholds.tolist()
        save_json(path, asdict(self) | {"thresholds": thresholds})


def _map_file(path: Path, source: Shape, target: Shape) -> MapFile:
    return read_map(path, len(source.vertices), len(target.vertices))


def _truth_from_maps(source: Shape, target: Shape, paths: list[Path], hint: Hint) -> Truth:
    files = [_map_file(path, source, target) for path in paths]
    reading = agreed_reading(files, hint, "--truth-")
    direct, *mirrored = (Truth.from_map_file(file, *reading) for file in files)
    return direct.with_mirror(*mirrored)


def _truth_from_marks(source: Shape, target: Shape, ours: Path, theirs: Path, base: int | None) -> Truth:
    if not ours.suffix.lower() == theirs.suffix.lower() == ".vts":
        return Truth.from_landmarks(source, target, ours, theirs)
    starts = load_template(ours, len(source.vertices), base)
    direct, *mirrored = (
        Truth.between(starts, load_template(path, len(target.vertices), base), f"{ours} and {path}")
        for path in (theirs, *filter(Path.is_file, [mirrored_template(theirs)]))
    )
    return direct.with_mirror(*mirrored)


def _saved_match(path: Path, shapes: tuple[Shape, Shape] | None) -> tuple["Match", str]:
    """The match, and which way it runs between the shapes, if any are given."""
    from shapematch.matching import load_match

    match = load_match(path)
    if shapes is None:
        return match, FORWARD
    saved = match.source.vertices, match.target.vertices
    for direction, given in (FORWARD, shapes), (BACKWARD, shapes[::-1]):
        if all(np.array_equal(vertices, shape.vertices) for vertices, shape in zip(saved, given, strict=True)):
            return match, direction
    raise InputError(f"{path}: matches other shapes ({match.source.name} and {match.target.name}); give those")


def score_files(
    shape_paths: tuple[Path, Path] | None,
    map_path: Path,
    *,
    hint: Hint = NO_HINT,
    back: Path | None = None,
    truth: Path | None = None,
    mirrored_truth: Path | None = None,
    marks: tuple[Path, Path] | None = None,
    truth_hint: Hint = NO_HINT,
    protocol: str = "princeton",
    output: Path | None = None,
) -> FileScore:
    """What `shapematch score` prints, and saves as `output`. `marks` are .vts or landmark files, one for each shape.

    A saved match brings its own shapes, so it needs no `shape_paths`.
    """
    protocol_named(protocol)
    if truth and marks:
        raise InputError("--truth: cannot be used with --marks; give one kind of ground truth")
    if mirrored_truth and not truth:
        raise InputError("--mirrored-truth: needs the true map too; add --truth")
    shapes = (load(shape_paths[0]), load(shape_paths[1])) if shape_paths else None
    images: object
    returning: np.ndarray | None
    cautions: list[str] = []
    if map_path.suffix.lower() == ".npz":
        if back:
            raise InputError("--back: a saved match has its own inverse; leave it out")
        match, direction = _saved_match(map_path, shapes)
        source, target = shapes or (match.source, match.target)
        images, returning, base, cautions = match, match.inverse().vertex_map, 0, match.cautions()
    elif shapes:
        source, target = shapes
        files = [_map_file(map_path, source, target), *([_map_file(back, target, source)] if back else [])]
        direction, base = agreed_reading(files, hint, "--")
        images = files[0].vertex_map(direction, base)
        returning = files[1].vertex_map(direction, base) if back else None
    else:
        raise InputError(f"{map_path}: is not a saved match (.npz); give SOURCE TARGET MAP")
    templates = [*marks, *map(mirrored_template, filter(Path.is_file, marks))] if marks else []
    check_outputs([output], [*source.files, *target.files, map_path, truth, mirrored_truth, back, *templates])
    known = None
    if truth:
        known = _truth_from_maps(source, target, [truth, *([mirrored_truth] if mirrored_truth else [])], truth_hint)
    elif marks:
        known = _truth_from_marks(source, target, *marks, truth_hint.base)
    if direction == BACKWARD:
        source, target, known = target, source, known and known.reversed()
    score = score_map(source, target, images, known, back=returning, protocol=protocol)
    scored = FileScore(source.name, target.name, base, score, cautions)
    if output:
        scored.save(output)
    return scored
