"""Landmark many specimens into one folder, safely again and again."""

import itertools
import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from shapematch.arguments import Progress, as_progress, require_instance
from shapematch.errors import InputError
from shapematch.io import load, load_landmarks
from shapematch.io.atomic import PathLike, atomic_output, make_folder
from shapematch.io.landmarks.files import POINT_SUFFIXES
from shapematch.shape import Shape
from shapematch.tools.landmarks.ledger import Ledger, digest
from shapematch.tools.landmarks.pairing import in_order_of
from shapematch.tools.landmarks.placement import diagonal, place_landmarks
from shapematch.tools.landmarks.results import Batch, Specimen, review_order
from shapematch.tools.landmarks.targets import find_targets
from shapematch.tools.landmarks.transfer import Template, as_templates, estimate, left_out_errors

_TABLE_NAMES = "landmarks", "review", "uncertainty", "leave_one_out"
_SCORES = "uncertainty", "confidence"


def landmark_specimens(
    templates: Iterable[Any],
    targets: PathLike | Iterable[PathLike],
    folder: PathLike,
    *,
    suffix: str | None = None,
    pictures: bool = True,
    progress: Progress | None = None,
    **options: Any,
) -> Batch:
    """Write a landmark file and a picture for each target (a file, or a folder of them), and tables for all.

    `templates` are (shape, landmarks) pairs, `suffix` names the files' format (by default the first template's), and
    `options` go to `match`. A specimen that fails is reported and the rest go on. What is finished is not done again,
    and a file that the user has changed is kept and used.
    """
    paths, progress = find_targets(targets), as_progress(progress)
    progress("reading templates", 0)
    known = as_templates(templates)
    run = _Run(known, _choose_suffix(suffix, known[0]), Ledger(folder), pictures, options, _setup(known, options))
    paths += run.earlier_targets(paths)

    checks = len(known) if len(known) > 1 else 0
    steps = checks + len(paths)
    errors = run.left_out(lambda name, done: progress(f"checking {name}", done / steps)) if checks else None
    specimens = []
    for step, path in enumerate(paths, checks):
        progress(path.stem, step / steps)
        try:
            specimens.append(run.landmark(path))
        except Exception as error:  # whatever one specimen does, the others go on
            problem = str(error) if isinstance(error, InputError) else f"{path}: could not be matched ({error!r})"
            specimens.append(Specimen(path.stem, "failed", problem=problem))
    batch = Batch(review_order(specimens), known[0].landmarks.titles, tuple(t.shape.name for t in known), errors)
    return replace(batch, tables=tuple(run.write_table(name, text) for name, text in batch.table_texts().items()))


@dataclass(frozen=True)
class _Run:
    templates: list[Template]
    suffix: str
    ledger: Ledger
    pictures: bool
    options: dict[str, Any]
    setup: str  # a digest of the templates and options

    def earlier_targets(self, paths: list[Path]) -> list[Path]:
        """Specimens that the same templates landmarked here before. They stay in the tables."""
        given = {path.stem.casefold() for path in paths}
        entries = [self.ledger.read(name) for name in self.ledger.specimen_names() if name.casefold() not in given]
        earlier = [self.ledger.folder / entry["mesh"] for entry in entries if entry.get("setup") == self.setup]
        return [path for path in earlier if path.is_file()]

    def landmark(self, path: Path) -> Specimen:
        name, shape = path.stem, load(path)
        output = self.ledger.folder / (name + self.suffix)
        if name.casefold() in _TABLE_NAMES or (output.exists() and output.samefile(path)):
            raise InputError(f"{path}: its landmark file would clash with a table or with itself; rename it")
        specimen = self._corrected(path, shape) or self._unchanged(shape, output)
        if not specimen:
            estimated = self._estimated(shape, output)
            # The user may have saved a file while the match ran.
            specimen = self._corrected(path, shape) or self._saved(estimated, path, shape)
        self._draw(specimen, shape)
        return specimen

    def _unchanged(self, shape: Shape, output: Path) -> Specimen | None:
        """From an earlier run on the same mesh, with the same templates and options."""
        entry = self.ledger.read(shape.name)
        wanted = {"setup": self.setup, "content": _content(shape), "output": output.name}
        if not (wanted.items() <= entry.items() and output.is_file()):
            return None
        landmarks = replace(load_landmarks(output), labels=self.templates[0].landmarks.labels, system=shape.system)
        scores = [np.array(entry[key]) for key in _SCORES if entry[key] is not None]
        specimen = Specimen(shape.name, "unchanged" if scores else "template", landmarks, output, diagonal(shape))
        return replace(specimen, uncertainty=scores[0], confidence=scores[1]) if scores else specimen

    def _corrected(self, path: Path, shape: Shape) -> Specimen | None:
        """From the newest file under the specimen's name, in any format, that the user changed or made a template."""
        inputs = {template.landmarks.path.resolve() for template in self.templates if template.landmarks.path}
        files = [
            file
            for suffix in (*POINT_SUFFIXES, ".json")
            if (file := self.ledger.folder / (shape.name + suffix)).is_file() and not file.samefile(path)
            if file.resolve() in inputs or self.ledger.is_users(file, shape.name)
        ]
        if not files:
            return None
        newest = max(files, key=lambda file: file.stat().st_mtime)
        landmarks = in_order_of(self.templates[0].landmarks, place_landmarks(newest, shape))
        self.ledger.update(shape.name, setup=self.setup, mesh=self._relative(path), content=None)
        return Specimen(shape.name, "corrected", landmarks, newest, diagonal(shape))

    def _estimated(self, shape: Shape, output: Path) -> Specimen:
        for template in self.templates:
            if np.array_equal(template.shape.vertices, shape.vertices):
                own = replace(template.landmarks, name=shape.name, system=shape.system)
                return Specimen(shape.name, "template", own, output, diagonal(shape))
        found = estimate(self.templates, shape, self.options)
        return Specimen(
            shape.name, "new", found.landmarks, output, diagonal(shape), found.uncertainty, found.confidence
        )

    def _saved(self, specimen: Specimen, mesh: Path, shape: Shape) -> Specimen:
        assert specimen.landmarks and specimen.path
        specimen.landmarks.save(specimen.path, [template.landmarks.path for template in self.templates])
        scores = {key: getattr(specimen, key) for key in _SCORES}
        self.ledger.update(
            specimen.name,
            specimen.path,
            setup=self.setup,
            mesh=self._relative(mesh),
            content=_content(shape),
            output=specimen.path.name,
            **{key: None if values is None else values.tolist() for key, values in scores.items()},
        )
        return specimen

    def _relative(self, mesh: Path) -> str:
        return os.path.relpath(mesh.parent.resolve() / mesh.name, self.ledger.folder.resolve())

    def _draw(self, specimen: Specimen, shape: Shape) -> None:
        assert specimen.landmarks and specimen.path
        path = self.ledger.folder / "pictures" / f"{specimen.name}.png"
        is_stale = path.exists() and (specimen.status == "new" or path.stat().st_mtime < specimen.path.stat().st_mtime)
        if is_stale and not self.ledger.is_users(path, specimen.name):
            path.unlink()
        if self.pictures and not path.exists():
            from shapematch.render import save_image
            from shapematch.tools.landmarks.picture import landmark_picture

            make_folder(path.parent)
            template = self.templates[0]
            save_image(path, landmark_picture(template.shape, template.landmarks, shape, specimen.landmarks))
            self.ledger.update(specimen.name, path)

    def left_out(self, progress: Callable[[str, int], None]) -> np.ndarray:
        if self.ledger.read().get("setup") != self.setup:
            errors = []
            for done, template in enumerate(self.templates):
                progress(template.shape.name, done)
                errors.append(left_out_errors(self.templates, template, self.options).tolist())
            self.ledger.update(setup=self.setup, left_out_errors=errors)
        return np.array(self.ledger.read()["left_out_errors"])

    def write_table(self, name: str, text: str) -> Path:
        """As NAME.csv, or NAME-2.csv and so on where the user has changed that."""
        names = (f"{name}.csv" if number == 1 else f"{name}-{number}.csv" for number in itertools.count(1))
        path = next(path for file in names if not self.ledger.is_users(path := self.ledger.folder / file))
        with atomic_output(path) as scratch:
            scratch.write_bytes(text.encode(errors="replace"))
        self.ledger.update(written=path)
        return path


def _choose_suffix(suffix: str | None, first: Template) -> str:
    require_instance(str | None, "the name of a format", format=suffix)
    given = suffix or (first.landmarks.path.suffix if first.landmarks.path else ".csv")
    chosen = next((known for known in POINT_SUFFIXES if known.endswith("." + given.lower().lstrip("."))), None)
    if suffix and not chosen:
        raise InputError(f"format: {suffix!r} is not known; give one of {', '.join(POINT_SUFFIXES)}")
    return chosen or ".csv"


def _setup(templates: Sequence[Template], options: dict[str, Any]) -> str:
    arrays = [array for t in templates for array in (t.shape.vertices, t.shape.faces, t.landmarks.points)]
    return digest(*arrays, repr((templates[0].landmarks.labels, sorted(options.items()))).encode())


def _content(shape: Shape) -> str:
    return digest(shape.vertices, shape.faces, str(shape.system).encode())
