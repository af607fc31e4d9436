"""Landmark many specimens into one folder, safely again and again."""

import itertools
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from shapematch.arguments import Progress, as_progress, require_count, require_flag, require_instance
from shapematch.errors import InputError
from shapematch.geometry.measures import lengths_of
from shapematch.io import Landmarks, load
from shapematch.io.atomic import PathLike, make_folder
from shapematch.io.digest import code_digest, digest, file_digest
from shapematch.io.landmarks.files import POINT_SUFFIXES
from shapematch.io.manifest import Manifest, Record
from shapematch.shape import Shape
from shapematch.tools.landmarks.folder import RESERVED_NAMES, LandmarkFolder
from shapematch.tools.landmarks.placement import diagonal, on_surface
from shapematch.tools.landmarks.results import Batch
from shapematch.tools.landmarks.semilandmarks import MOST_SEMILANDMARKS, slide_semilandmarks, spread_semilandmarks
from shapematch.tools.landmarks.templates import Template, as_templates
from shapematch.tools.landmarks.transfer import Estimate, estimate_from_others, estimate_landmarks
from shapematch.tools.landmarks.validation import compare_with_manual, describe_swaps, find_swaps
from shapematch.tools.study.folders import find_landmarks, find_specimens
from shapematch.tools.study.options import essential_options, read_masks, without_masks
from shapematch.tools.study.pictures import (
    Painter,
    caption_of,
    count_numbered,
    picture_path,
    save_contact_sheet,
    save_picture,
)
from shapematch.tools.study.procrustes import is_reflection
from shapematch.tools.study.splines import estimate_missing as estimate_by_spline
from shapematch.tools.study.tasks import TaskMap, open_task_map
from shapematch.workers import TaskFailure, check_pool_options

_MARKING_ESTIMATES = ".mrk.json", ".fcsv", ".csv"
_SAME_SURFACE = 1e-5  # over the diagonal: how near its stored landmarks lie to a mesh that was only saved again


def landmark_specimens(
    templates: Iterable[Any],
    targets: PathLike | Iterable[PathLike],
    folder: PathLike,
    *,
    suffix: str | None = None,
    pictures: bool = True,
    semilandmarks: int = 0,
    slide: bool = False,
    estimate_missing: bool = False,
    manual: PathLike | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Batch:
    """Write a landmark file and a picture for each target (a file, or a folder of them), and tables for all.

    `templates` are (shape, landmarks) pairs, `suffix` names the files' format (by default the first template's), and
    `options` go to `match`. The other arguments are the flags of `shapematch landmarks`. A specimen that fails is
    reported and the rest go on. What is finished is not done again, and a file that the user has changed is kept.
    """
    require_flag(pictures=pictures, slide=slide, estimate_missing=estimate_missing)
    require_count(0, MOST_SEMILANDMARKS, semilandmarks=semilandmarks)
    check_pool_options(workers, scheduler)
    paths, notes = find_specimens(targets, "targets")
    progress, options = as_progress(progress), essential_options(options)
    progress("reading templates", 0)
    known = as_templates(templates, read_masks(options).get("source_mask"))
    suffix, output = _choose_suffix(suffix, known[0], estimate_missing), LandmarkFolder(make_folder(folder))
    if slide and not semilandmarks and (known[0].landmarks.kinds == "fixed").all():
        raise InputError("slide: the template has no semilandmarks; add curves or points marked Semi, or spread some")
    names = [*(path.stem for path in paths), *output.records()]
    by_hand = {} if manual is None else find_landmarks(manual, names)

    settings = options | {"semilandmarks": semilandmarks, "slide": slide, "estimate_missing": estimate_missing}
    landmarks = [each.landmarks.with_points(each.landmarks.points) for each in known]  # whichever file held them
    setup = digest(code_digest(), [each.shape for each in known], landmarks, settings)
    sources = [
        {"mesh": each.shape.path or each.shape, "landmarks": each.landmarks.path or each.landmarks} for each in known
    ]
    output.manifest.save_settings("landmarks", {"templates": sources, "format": suffix} | settings)
    options = read_masks(options)
    if semilandmarks:
        known = _add_semilandmarks(known, semilandmarks, options, output.manifest, setup)
    output.start_run(known, suffix, setup)

    run = _Run(output, _Landmarker(known, options, slide, estimate_missing), pictures, notes)
    with open_task_map(workers, scheduler) as map_tasks:
        if len(known) > 1:
            progress("checking each template against the others", 0)
            run.check_templates(map_tasks)
        run.landmark_all(paths, map_tasks, progress)
    progress("writing the tables", 1)
    batch = output.review(run.new)
    errors, remarks = compare_with_manual(batch.specimens, batch.titles, by_hand)
    batch = replace(batch, manual_errors=errors, notes=(*notes, *batch.notes, *remarks))
    save_contact_sheet(output.manifest, batch.specimens)
    return replace(batch, tables=output.write_tables(batch))


@dataclass(frozen=True, eq=False)
class _Task:
    """It holds its mesh, so a cluster needs no shared disk."""

    name: str
    shape: Shape
    record: Record
    wants_picture: bool
    landmarks: Landmarks | None = None  # where they are known, and only the picture is wanted


@dataclass(frozen=True, eq=False)
class _Landmarker:
    """The work on one specimen, in whichever process."""

    templates: list[Template]
    options: dict[str, Any]
    slide: bool
    estimate_missing: bool

    @cached_property
    def painter(self) -> Painter:
        first = self.templates[0]
        return Painter(first.shape, first.landmarks.points, numbered=count_numbered(first.landmarks.kinds))

    def __call__(self, task: _Task) -> tuple[Estimate | None, bytes | None]:
        found = None if task.landmarks else self._estimate(task.shape)
        if not task.wants_picture:
            return found, None
        landmarks = found.landmarks if found else task.landmarks
        assert landmarks
        mirrored, poor = (
            (found.mirrored, found.poor) if found else (task.record["mirrored"], task.record["status"] == "poor")
        )
        return found, self.painter.draw(task.shape, landmarks.points, caption_of(task.name, mirrored, poor), mirrored)

    def _estimate(self, shape: Shape) -> Estimate:
        found, scheme = estimate_landmarks(self.templates, shape, self.options), self.templates[0].landmarks
        points = slide_semilandmarks(found.landmarks.points, scheme, shape) if self.slide else found.landmarks.points
        completed = estimate_by_spline(points, scheme.points, found.mirrored) if self.estimate_missing else points
        return replace(found, landmarks=replace(found.landmarks, points=completed, estimated=np.isnan(points[:, 0])))


@dataclass
class _Run:
    output: LandmarkFolder
    landmarker: _Landmarker
    pictures: bool
    notes: list[str]
    new: set[str] = field(default_factory=set)
    failures: dict[str, str] = field(default_factory=dict)

    def check_templates(self, map_tasks: TaskMap) -> None:
        """Landmark each from the others, once for each setup."""
        manifest, setup, templates = self.output.manifest, self.output.run["setup"], self.landmarker.templates
        if (checks := manifest.get("landmarks/checks") or {}).get("setup") != setup:
            checks = {"setup": setup, "errors": [], "notes": []}
            results = dict(
                map_tasks(partial(estimate_from_others, templates, self.landmarker.options), range(len(templates)))
            )
            for number, template in enumerate(templates):
                name, own, found = f"Template {template.shape.name}", template.landmarks, results[number]
                if isinstance(found, TaskFailure):
                    raise InputError(f"{template.shape.path or template.shape.name}: cannot be a template: {found}")
                checks["errors"].append(lengths_of(found.landmarks.points - own.points).tolist())
                checks["notes"] += [f"{name} matches the others poorly"] * found.poor
                swaps = find_swaps(own.points, found.landmarks.points)
                checks["notes"] += describe_swaps(name, own.titles, swaps, "the others")
            manifest.put("landmarks/checks", checks)
        self.notes += checks["notes"]

    def landmark_all(self, paths: list[Path], map_tasks: TaskMap, progress: Progress) -> None:
        for task, result in map_tasks(self.landmarker, self._plan_all(paths, progress)):
            try:
                if isinstance(result, TaskFailure):
                    raise InputError(f"{task.shape.path}: could not be landmarked: {result}")
                self._save(task, *result)
            except InputError as error:
                self.failures[task.name] = str(error)
        self.output.record_failures(self.failures)

    def _plan_all(self, paths: list[Path], progress: Progress) -> Iterator[_Task]:
        """Each mesh is read only when a worker is about to need it."""
        records, folder, setup = self.output.records(), self.output.manifest.folder, self.output.run["setup"]
        # Those of earlier runs are looked at too, where these settings would have given them or the user did.
        earlier = {name: folder / each["mesh"] for name, each in records.items() if each["setup"] in (setup, None)}
        seen: set[str] = set()
        named: list[tuple[str | None, Path]] = [*((None, path) for path in paths), *earlier.items()]
        for done, (name, path) in enumerate(named):
            if name and (name in seen or not path.is_file()):
                continue
            progress(path.stem, min(done / len(paths), 1))
            try:
                shape, is_named = load(path), name is None
                seen.add(name := name or self._choose_name(path, shape, records))
                old, mesh = records.get(name, {}), self.output.describe_mesh(path, shape)
                records[name] = old | mesh
                if task := self._plan(name, shape, old, mesh, is_named):
                    yield task
            except InputError as error:
                self.failures[name or self._name_by_place(path, records) or _free_name(path.stem, records)] = str(error)

    def _name_by_place(self, path: Path, records: dict[str, Record]) -> str | None:
        place = self.output.manifest.relative(path)
        return next((name for name, record in records.items() if record["mesh"] == place), None)

    def _choose_name(self, path: Path, shape: Shape, records: dict[str, Record]) -> str:
        """Its stem, unless another specimen has that: then the stem with a number."""
        is_reserved = re.sub(r"-\d+$", "", path.stem.casefold()) in RESERVED_NAMES
        if is_reserved or any(path.samefile(each) for each in self.output.files_of(path.stem)):
            raise InputError(f"{path}: its landmark file would clash with a table or with itself; rename it")
        namesakes = {name: each for name, each in records.items() if each["stem"].casefold() == path.stem.casefold()}
        same = (name for name, each in namesakes.items() if self._is_same_specimen(name, each, shape))
        if name := self._name_by_place(path, namesakes) or next(same, None):
            return name
        if (name := _free_name(path.stem, records)) != path.stem:
            self.notes.append(f"{path} is called {name} here, as another specimen is called {path.stem}")
        return name

    def _is_same_specimen(self, name: str, record: Record, shape: Shape) -> bool:
        """Whether its mesh has only moved, or been saved in another format."""
        if record["content"] == digest(shape):
            return True
        gaps = lengths_of(on_surface(shape, points := self.output.stored_points(name)) - points)
        return bool(len(points) and np.median(gaps) < _SAME_SURFACE * diagonal(shape))

    def _plan(self, name: str, shape: Shape, old: Record, mesh: Record, is_named: bool) -> _Task | None:
        output, wanted = self.output, {"setup": self.output.run["setup"], "content": mesh["content"]}
        record = output.adopt_correction(name, old | mesh, shape)
        if (
            not record
            and old
            and output.holds(old)
            and (wanted.items() <= old.items() or not (is_named or old["setup"]))
        ):
            record = output.keep_estimate(name, old | mesh)
        if not record:
            own = (
                each.landmarks
                for each in self.landmarker.templates
                if np.array_equal(each.shape.vertices, shape.vertices)
            )
            if not (landmarks := next(own, None)):
                return _Task(name, shape, mesh | wanted, self.pictures)
            facts = {"status": "template", "mirrored": is_reflection(landmarks.points, output.scheme.points)}
            facts |= {"reliability": np.nan, "cautions": []}
            record = output.save_estimate(name, mesh | wanted | facts, replace(landmarks, system=shape.system))
        if record.get("picture") == self._picture_key(name, record):
            return None
        save_picture(output.manifest, name, None)
        return _Task(name, shape, record, True, output.read_specimen(name, record).landmarks) if self.pictures else None

    def _picture_key(self, name: str, record: Record) -> str:
        path = picture_path(self.output.manifest, name)
        return digest(
            path.is_file() and file_digest(path), record["sha256"], record["content"], self.output.run["setup"]
        )

    def _save(self, task: _Task, found: Estimate | None, picture: bytes | None) -> None:
        record = task.record
        if found:
            if self.output.adopt_correction(task.name, record, task.shape):  # the user saved a file while it ran
                return
            record = record | {"status": "poor" if found.poor else "matched", "mirrored": found.mirrored}
            record |= {"reliability": found.reliability, "cautions": found.cautions}
            scores = {"uncertainty": found.uncertainty, "confidence": found.confidence, "misfit": found.misfit}
            record = self.output.save_estimate(task.name, record, found.landmarks, **scores)
            self.new.add(task.name)
        save_picture(self.output.manifest, task.name, picture)
        if picture:
            self.output.update_record(task.name, record | {"picture": self._picture_key(task.name, record)})


def _free_name(stem: str, records: dict[str, Record]) -> str:
    taken, numbered = {name.casefold() for name in records}, (f"{stem}-{number}" for number in itertools.count(2))
    return next(name for name in itertools.chain([stem], numbered) if name.casefold() not in taken)


def _choose_suffix(suffix: str | None, first: Template, marks_estimates: bool) -> str:
    require_instance(str | None, "the name of a format", format=suffix)
    given = suffix or (first.landmarks.path.suffix if first.landmarks.path else ".csv")
    chosen = next((known for known in POINT_SUFFIXES if known.endswith("." + given.lower().lstrip("."))), None)
    if suffix and not chosen:
        raise InputError(f"format: {suffix!r} is not known; give one of {', '.join(POINT_SUFFIXES)}")
    if marks_estimates and chosen and chosen not in _MARKING_ESTIMATES:
        raise InputError(f"format: {chosen} cannot mark an estimate; give one of {', '.join(_MARKING_ESTIMATES)}")
    return chosen or ".csv"


def _add_semilandmarks(
    templates: list[Template], count: int, options: dict[str, Any], manifest: Manifest, setup: str
) -> list[Template]:
    """Spread them on the first template, and carry them to the others with those templates' own landmarks as pins."""
    first, *others = templates
    spread = replace(first, landmarks=spread_semilandmarks(first.landmarks, first.prepared, count))
    if manifest.get("landmarks/semilandmarks") != {"setup": setup}:
        carried = np.empty((len(others), count, 3))
        for row, other in enumerate(others):
            pins = np.stack([first.landmarks.points, other.landmarks.points], axis=1)
            pinned = without_masks(options) | {"pins": pins[np.isfinite(pins).all(axis=(1, 2))]}
            carried[row] = estimate_landmarks([spread], other.prepared, pinned).landmarks.points[-count:]
        manifest.put("landmarks/semilandmarks", {"setup": setup}, {"points": carried})
    completed = [spread]
    for other, points in zip(others, manifest.arrays("landmarks/semilandmarks")["points"], strict=True):
        own = spread.landmarks.with_points(np.concatenate([other.landmarks.points, points]), other.shape.system)
        completed.append(replace(other, landmarks=replace(own, path=other.landmarks.path)))
    return completed
