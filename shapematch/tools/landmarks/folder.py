"""The folder that `landmarks` writes: its specimens as they now stand, the user's corrections included."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import astuple, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from shapematch.errors import InputError
from shapematch.io import Curve, Landmarks, load, load_landmarks
from shapematch.io.atomic import PathLike
from shapematch.io.digest import digest, file_digest
from shapematch.io.given import numbers
from shapematch.io.landmarks.files import POINT_SUFFIXES
from shapematch.io.manifest import Manifest, Record
from shapematch.shape import Shape
from shapematch.tools.landmarks.pairing import in_order_of
from shapematch.tools.landmarks.placement import diagonal, place_landmarks
from shapematch.tools.landmarks.results import Batch
from shapematch.tools.landmarks.semilandmarks import curve_neighbours
from shapematch.tools.landmarks.templates import Template
from shapematch.tools.study.procrustes import is_reflection
from shapematch.tools.study.review import list_names, rank_specimens
from shapematch.tools.study.specimen import Specimen
from shapematch.tools.study.tables import format_table

TABLES = "landmarks", "review", "doubt", "estimated", "uncertainty", "leave_one_out", "errors", "errors_by_landmark"
RESERVED_NAMES = *TABLES, "sliders", "settings"
_SCORES = "uncertainty", "confidence", "misfit"
_EARLIER = "from an earlier run with other templates or options"


class LandmarkFolder:
    """The manifest holds a record of the run, and one for each specimen with the file that its points came from."""

    def __init__(self, folder: PathLike) -> None:
        self.manifest = Manifest(folder)

    def exists(self) -> bool:
        """Whether `landmarks` has run here."""
        return self.manifest.get("landmarks") is not None

    @cached_property
    def run(self) -> Record:
        if (record := self.manifest.get("landmarks")) is None:
            raise InputError(f"{self.manifest.folder}: holds no run of this version of `shapematch landmarks`; run it")
        return record

    @cached_property
    def scheme(self) -> Landmarks:
        """The first template's landmarks, whose order, labels and kinds all specimens share."""
        run, curves = self.run, tuple(Curve(*curve) for curve in self.run["curves"])
        points = self.manifest.arrays("landmarks/scheme")["points"]
        return Landmarks(points, run["labels"], run["system"], descriptions=run["descriptions"], curves=curves)

    def template(self) -> tuple[Shape, Landmarks]:
        """The first template, as it was at the last run."""
        name, mesh = self.run["templates"][0], self.manifest.arrays("landmarks")
        return Shape(mesh["vertices"], mesh["faces"], name=name, system=self.run["system"]), self.scheme

    def review(self, new: Collection[str] = ()) -> Batch:
        """Every specimen, those most in need of a look first. `new` names those that the running batch placed."""
        failures, specimens, unpaired = self.run["failures"], [], []
        for name, record in self.records().items():
            if name in failures and not self.find_correction(name):
                continue
            try:
                record = self.adopt_correction(name, record) or record
            except InputError as error:
                failures = failures | {name: str(error)}
                continue
            if self.holds(record):
                try:
                    specimens.append(self.read_specimen(name, record, name in new))
                except InputError:
                    unpaired.append(name)
        read = {specimen.name for specimen in specimens}
        specimens += [Specimen(name, "failed", problem=text) for name, text in failures.items() if name not in read]
        notes = [f"Left out of the tables, as their landmarks are another set: {list_names(unpaired)}"] * bool(unpaired)
        checks = self.manifest.get("landmarks/checks") or {}
        errors = np.array(checks["errors"]) if checks.get("setup") == self.run["setup"] else None
        ranked = rank_specimens(specimens, self.scheme.points)
        return Batch(ranked, self.scheme.titles, tuple(self.run["templates"]), errors, notes=tuple(notes))

    def save_correction(self, name: str, points: np.ndarray) -> Path:
        """Write a specimen's (k, 3) landmarks, NaN where missing, as the user's own file, and refresh the tables."""
        if (record := self.records().get(name)) is None:
            raise InputError(f"{name}: is no specimen of {self.manifest.folder}; give one that `review` lists")
        given = numbers(points, "points", (len(self.scheme), 3))
        landmarks = self.scheme.with_points(given, record["system"], name)
        before = self.manifest.arrays(f"landmarks/specimen/{name}")
        if before and before["points"].shape == given.shape:  # an estimate that was not moved is still one
            landmarks = replace(landmarks, estimated=before["estimated"] & (before["points"] == given).all(axis=1))
        path = self.find_correction(name) or self.output_path(name)
        landmarks.save(path)
        self.manifest.disown(path)
        self.put_specimen(name, self._as_corrected(record, landmarks), landmarks, path)
        self.write_tables(self.review())
        return path

    # What a run needs

    def start_run(self, templates: Sequence[Template], suffix: str, setup: str) -> None:
        shape, scheme = templates[0].shape, templates[0].landmarks
        inputs = [self.manifest.relative(path) for template in templates if (path := template.landmarks.path)]
        self.run = {
            **{"setup": setup, "suffix": suffix, "system": shape.system, "failures": {}, "inputs": inputs},
            **{
                "labels": scheme.labels,
                "descriptions": scheme.descriptions,
                "curves": list(map(astuple, scheme.curves)),
            },
            "templates": [template.shape.name for template in templates],
        }
        run = "landmarks", self.run, {"vertices": shape.vertices, "faces": shape.faces}
        last = "last-study", {"command": "landmarks"}, None
        self.manifest.put_all([run, ("landmarks/scheme", {}, {"points": scheme.points}), last])
        self._import_released()

    def record_failures(self, failures: Mapping[str, str]) -> None:
        self.run["failures"] = dict(failures)
        self.manifest.put("landmarks", self.run, self.manifest.arrays("landmarks"))

    def records(self) -> dict[str, Record]:
        return self.manifest.records("landmarks/specimen/")

    def output_path(self, name: str) -> Path:
        return self.manifest.folder / (name + self.run["suffix"])

    def describe_mesh(self, path: Path, shape: Shape) -> Record:
        mesh = {"stem": path.stem, "mesh": self.manifest.relative(path), "content": digest(shape)}
        return mesh | {"size": diagonal(shape), "system": shape.system}

    def holds(self, record: Record) -> bool:
        """Whether the file that the record's points came from is still as it was."""
        path = self.manifest.folder / record.get("file", "")
        return path.is_file() and file_digest(path) == record["sha256"]

    def put_specimen(self, name: str, record: Record, landmarks: Landmarks, file: Path, **scores: np.ndarray) -> Record:
        record = record | {"file": file.name, "sha256": file_digest(file), "labels": landmarks.labels}
        arrays = {"points": landmarks.points, "estimated": landmarks.estimated, **scores}
        self.manifest.put(f"landmarks/specimen/{name}", record, arrays)
        return record

    def update_record(self, name: str, record: Record) -> None:
        self.manifest.put(f"landmarks/specimen/{name}", record, self.manifest.arrays(f"landmarks/specimen/{name}"))

    def save_estimate(self, name: str, record: Record, landmarks: Landmarks, **scores: np.ndarray) -> Record:
        with self.manifest.guard():
            replace(landmarks, name=name, path=None).save(self.output_path(name))
        for stale in set(self.files_of(name)) - {self.output_path(name)}:
            self.manifest.remove(stale)
        return self.put_specimen(name, record, landmarks, self.output_path(name), **scores)

    def keep_estimate(self, name: str, record: Record) -> Record:
        """Store the record of an estimate that still holds, and write its file again if the format has changed."""
        self.update_record(name, record)
        if record["file"] == self.output_path(name).name or not record["setup"]:
            return record
        specimen = self.read_specimen(name, record)
        assert specimen.landmarks
        scores = {key: values for key in _SCORES if (values := getattr(specimen, key)) is not None}
        return self.save_estimate(name, record, specimen.landmarks, **scores)

    def stored_points(self, name: str) -> np.ndarray:
        """(k, 3) those of a specimen's landmarks that lie on it."""
        arrays = self.manifest.arrays(f"landmarks/specimen/{name}")
        return (
            arrays["points"][~np.isnan(arrays["points"][:, 0]) & ~arrays["estimated"]] if arrays else np.empty((0, 3))
        )

    def files_of(self, name: str) -> list[Path]:
        files = (self.manifest.folder / (name + suffix) for suffix in (*POINT_SUFFIXES, ".json"))
        return [file for file in files if file.is_file()]

    def find_correction(self, name: str) -> Path | None:
        """The newest file under the specimen's name, in any format, that the user changed or made a template."""
        files = [
            file
            for file in self.files_of(name)
            if self.manifest.relative(file) in self.run["inputs"] or self.manifest.is_foreign(file)
        ]
        return max(files, key=lambda file: file.stat().st_mtime, default=None)

    def adopt_correction(self, name: str, record: Record, shape: Shape | None = None) -> Record | None:
        """The record with the user's file taken in; None if there is no such file."""
        if not (file := self.find_correction(name)):
            return None
        if record.get("status") == "corrected" and record["file"] == file.name and self.holds(record) and not shape:
            return record
        with suppress(InputError):  # the mesh has moved
            shape = shape or load(self.manifest.folder / record["mesh"])
        found = place_landmarks(file, shape) if shape else load_landmarks(file).in_system(record["system"] or "LPS")
        landmarks = in_order_of(self.scheme, found)
        return self.put_specimen(name, self._as_corrected(record, landmarks), landmarks, file)

    def read_specimen(self, name: str, record: Record, is_new: bool = False) -> Specimen:
        """Raises InputError if its landmarks cannot be paired with the template's."""
        arrays, status = self.manifest.arrays(f"landmarks/specimen/{name}"), record["status"]
        own = Landmarks(arrays["points"], record["labels"], record["system"], name=name, estimated=arrays["estimated"])
        is_earlier = status != "corrected" and record["setup"] != self.run["setup"]
        if status == "matched":
            status = "earlier" if is_earlier else "new" if is_new else "unchanged"
        scores: dict[str, Any] = {key: self._reorder(arrays[key], own) for key in _SCORES if key in arrays}
        return Specimen(
            name,
            status,
            in_order_of(self.scheme, own),
            self.manifest.folder / record["file"],
            record["size"],
            **scores,
            mesh=self.manifest.folder / record["mesh"],
            mirrored=record["mirrored"],
            reliability=record["reliability"],
            notes=(*record["cautions"], *[_EARLIER] * is_earlier),
        )

    def write_tables(self, batch: Batch) -> tuple[Path, ...]:
        texts = batch.table_texts()
        if self.scheme.curves:
            sliders = curve_neighbours(self.scheme, self.scheme.present) + 1
            texts["sliders"] = format_table(["before", "slide", "after"], sliders.tolist())
        for name in {"estimated", "uncertainty", "leave_one_out", "sliders"} - set(texts):
            self.manifest.remove(self.manifest.folder / f"{name}.csv")
        return tuple(self.manifest.write_text(f"{name}.csv", text) for name, text in texts.items())

    def _reorder(self, values: np.ndarray, own: Landmarks) -> np.ndarray:
        """(k,) values of a specimen's own landmarks, in the template's order."""
        return in_order_of(self.scheme, own.with_points(np.repeat(values[:, None], 3, axis=1))).points[:, 0]

    def _as_corrected(self, record: Record, landmarks: Landmarks) -> Record:
        mirrored = is_reflection(landmarks.points, self.scheme.points)
        return record | {
            "status": "corrected",
            "setup": None,
            "mirrored": mirrored,
            "reliability": np.nan,
            "cautions": [],
        }

    def _import_released(self) -> None:
        """Version 0.1 kept a specimen's points in its file alone."""
        released = self.manifest.records("released-specimen/")
        for name, old in released.items():
            mesh, files = self.manifest.folder / old["mesh"], self.files_of(name)
            with suppress(InputError, StopIteration):
                file = next((file for file in files if file.name == old.get("output")), None) or next(iter(files))
                landmarks = load_landmarks(file)
                record: Record = {
                    "stem": name,
                    "mesh": self.manifest.relative(mesh),
                    "content": None,
                    "system": landmarks.system,
                }
                record |= {"size": diagonal(Shape(landmarks.points[landmarks.present]))}
                record |= self._as_corrected({}, in_order_of(self.scheme, landmarks)) | {"status": "matched"}
                scores = {key: np.array(old[key]) for key in _SCORES if len(old.get(key) or ()) == len(landmarks)}
                self.put_specimen(name, record, landmarks, file, **scores)
                self.manifest.delete([f"released-specimen/{name}"])
