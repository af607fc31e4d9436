"""A collection's folder."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from shapematch.errors import InputError
from shapematch.io.atomic import PathLike, make_folder
from shapematch.io.digest import digest, file_digest
from shapematch.io.manifest import Manifest
from shapematch.io.maps import save_map
from shapematch.matching.result import Match
from shapematch.render import MISSING, position_colors
from shapematch.shape import Shape
from shapematch.tools.collection.mean import lay_template
from shapematch.tools.study.pictures import Painter, caption_of, picture_path, save_contact_sheet, save_picture
from shapematch.tools.study.review import format_review
from shapematch.tools.study.tasks import TaskMap
from shapematch.workers import TaskFailure

if TYPE_CHECKING:
    from shapematch.tools.collection.result import Collection


def check_collection_outputs(manifest: Manifest, names: Sequence[str], inputs: Iterable[Path]) -> None:
    """Refuse what `save_collection` would refuse. Call it before long work."""
    make_folder(manifest.folder)
    if repeated := [name for name, count in Counter(name.casefold() for name in names).items() if count > 1]:
        raise InputError(f"{repeated[0]}: is the name of two shapes, so one's files would be lost; rename one")
    outputs = [manifest.folder / (name + suffix) for name in names for suffix in (".ply", ".vts")]
    # Comparing every output with every input would be quadratic.
    by_place = {path.resolve(): path for path in inputs}
    manifest.check(outputs, [by_place[place] for path in outputs if (place := path.resolve()) in by_place])


def make_painter(collection: "Collection") -> Painter:
    template = collection.matches[collection.template].source.replace(name=collection.names[collection.template])
    return Painter(template, template.vertices[collection.samples], colors=position_colors(template))


def transfer_colors(painter: Painter, result: Match) -> np.ndarray:
    """The template's colours on the target, grey where it has no counterpart."""
    back = result.inverse()
    return np.where(back.matched[:, None], back.to_source(np.asarray(painter.colors)), MISSING)


def _draw(painter: Painter, samples: np.ndarray, task: tuple[str, str, Match]) -> bytes:
    name, _, result = task
    caption, colors = caption_of(name, result.mirrored, result.poor), transfer_colors(painter, result)
    return painter.draw(result.target, result.points[samples], caption, result.mirrored, colors)


def save_collection(collection: "Collection", folder: PathLike, pictures: bool, map_tasks: TaskMap) -> list[str]:
    """Returns the names of the shapes of earlier runs whose files are still there."""
    manifest, names = Manifest(folder), collection.names
    check_collection_outputs(manifest, names, [each.mesh for each in collection.specimens if each.mesh])
    earlier, drawn = (manifest.get("collection") or {}).get("written", []), manifest.records("collection/picture/")
    manifest.delete(["collection"])  # until all meshes are of one run, `analyze` must not read them

    def picture_key(name: str, content: str) -> dict[str, str]:
        path = picture_path(manifest, name)
        return {"content": content, "sha256": file_digest(path) if path.is_file() else ""}

    def save_meshes() -> Iterator[tuple[str, str, Match]]:
        """Yields those that need a picture."""
        for name, result in zip(names, collection.matches, strict=True):
            scalars = {"matched": result.matched.astype(np.int64), "confidence": result.confidence}
            mesh = Shape(lay_template(result), result.source.faces, system=result.target.system, scalars=scalars)
            with manifest.guard():
                mesh.save(manifest.folder / f"{name}.ply")
                save_map(manifest.folder / f"{name}.vts", result.vertex_map + 1)
            content = digest(result.points, result.matched, bool(result.poor))
            if drawn.get(name) != picture_key(name, content):
                save_picture(manifest, name, None)
                yield from [(name, content, result)] * pictures

    draw = partial(_draw, make_painter(collection), collection.samples)
    for (name, content, _), picture in map_tasks(draw, save_meshes()):
        if not isinstance(picture, TaskFailure):
            save_picture(manifest, name, picture)
            manifest.put(f"collection/picture/{name}", picture_key(name, content))
    place = make_folder(manifest.folder / "template")
    with manifest.guard():
        collection.mean.save(manifest.free_name(place / "mean.ply"))
        if landmarks := collection.mean_landmarks:
            landmarks.save(manifest.free_name(place / "mean.mrk.json"))
        else:
            manifest.remove(place / "mean.mrk.json")
    manifest.write_text("review.csv", format_review(collection.specimens))
    save_contact_sheet(manifest, collection.specimens)

    facts = "name", "status", "problem", "size", "mirrored", "reliability", "is_flagged", "notes"
    stale = [name for name in earlier if name not in names and (manifest.folder / f"{name}.ply").exists()]
    record = {"template": names[collection.template], "written": [*names, *stale], "system": collection.mean.system}
    record["specimens"] = [{fact: getattr(each, fact) for fact in facts} for each in collection.specimens]
    last = "last-study", {"command": "collection"}, None
    arrays = {"samples": collection.samples, "mean": collection.mean.vertices, "faces": collection.mean.faces}
    manifest.put_all([("collection", record, arrays), last])
    return stale
