"""`transfer`: give the target the source's attributes."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from shapematch.arguments import as_list, require_flag, require_instance
from shapematch.errors import InputError
from shapematch.geometry.measures import vertex_areas
from shapematch.geometry.repair import weld
from shapematch.geometry.topology import connected_labels
from shapematch.io.materials import BASE_COLOR
from shapematch.matching import Match
from shapematch.render import MISSING
from shapematch.shape import Shape
from shapematch.threads import serial_blas
from shapematch.tools.transfer.baking import bake_maps, check_bakeable
from shapematch.tools.transfer.blending import blended, fine_match, source_weights, voted
from shapematch.tools.transfer.locating import WeldedMesh
from shapematch.tools.transfer.materials import carry_materials, whiten
from shapematch.tools.transfer.polygons import PolygonMap
from shapematch.tools.transfer.rigging import moving_clips, transfer_rig
from shapematch.tools.transfer.texels import MaterialSampler
from shapematch.transport import Coupling

ATTRIBUTES = "colors", "uvs", "scalars", "groups", "skin", "morphs", "animations"
RIG = {"skin", "morphs", "animations"}
SPECK = 0.002  # of the target's area


def attributes_of(shape: Shape) -> tuple[str, ...]:
    """Those of the ATTRIBUTES that it has."""
    return tuple(name for name in ATTRIBUTES if (moving_clips(shape) if name == "animations" else shape.has(name)))


def chosen_attributes(
    source: Shape, target: Shape, only: Iterable[str] | None = None, bake: int | None = None
) -> tuple[str, ...]:
    """What `transfer` will carry. It needs no match, so call it before long work."""
    present = {*attributes_of(source), *(["uvs"] if bake is not None else [])}
    if not len(target.faces):
        present -= {"groups"} if source.textures else {"groups", "uvs"}
    offered = tuple(name for name in ATTRIBUTES if name in present)
    if bake is not None:
        check_bakeable(source, target, bake)
    if not offered:
        raise InputError(
            f"{source.name}: has no colours, UVs, scalars, groups, skin or blend shapes that {target.name} could take; "
            "the shape that has them comes first"
        )
    asked = offered if only is None else list(map(str, as_list(only, "only")))
    for name in asked:
        if name not in offered:
            raise InputError(f"{source.name}: has no {name!r} to transfer; choose from {', '.join(offered)}")
    wanted = {*asked, *["uvs"] * (bake is not None)}
    for clip in moving_clips(source) if "animations" in asked else ():  # a clip needs something to move
        wanted |= {"skin"} if clip.poses is not None and not target.skin else set()
        wanted |= {"morphs"} if clip.weights and not clip.weights.keys() & target.morphs.keys() else set()
    return tuple(name for name in offered if name in wanted)


def has_counterpart(result: Match, fill: bool = False) -> np.ndarray:
    """(n_target,) which vertices get a value. Tiny unmatched patches count as matched: pinholes cause them."""
    require_flag(fill=fill)
    target, matched = result.target, result.inverse().matched
    if fill or matched.all() or not len(target.faces):
        return matched | fill
    faces, welded, _ = weld(target.vertices, target.faces)
    regions, areas = connected_labels(faces, matched.astype(np.int64)), vertex_areas(target.vertices, faces)
    is_speck = np.bincount(regions, areas) < SPECK * areas.sum()
    bordering = np.bincount(regions[faces[matched[faces].any(axis=1)]].ravel(), minlength=len(is_speck)) > 0
    return matched | (is_speck & bordering)[regions[welded]]


def _array(values: ArrayLike, name: str) -> np.ndarray:
    try:
        return np.asarray(values)
    except ValueError as error:
        raise InputError(f"{name}: do not form an array; give rows of equal length") from error


def _per_vertex(values: ArrayLike, source: Shape, name: str) -> np.ndarray:
    given = _array(values, name)
    if given.shape[:1] != (len(source.vertices),):
        count = len(source.vertices)
        raise InputError(f"{name}: shape {given.shape}; give one for each of the {count} vertices of {source.name}")
    return given


def _labels(weights: sparse.csr_array, matched: np.ndarray, labels: np.ndarray) -> np.ndarray:
    chosen = voted(weights, labels)
    if not matched.all():
        chosen = chosen.astype(np.int64) if chosen.dtype.kind == "u" else chosen
        chosen[~matched] = {"i": -1, "f": np.nan, "b": False}.get(chosen.dtype.kind, "")
    return chosen


def _values(weights: sparse.csr_array, matched: np.ndarray, values: np.ndarray) -> np.ndarray:
    mixed = blended(weights, values.astype(np.float64))
    mixed[~matched] = np.nan
    return mixed


def _are_labels(values: np.ndarray) -> bool:
    """Many programs store every field as floats, labels too."""
    return values.dtype.kind != "f" or np.array_equal(values, np.rint(values), equal_nan=True)


def transfer_labels(result: Match | Coupling, labels: ArrayLike, fill: bool = False) -> np.ndarray:
    """(n_source,) numbers or names, to (n_target,), by vote. Where there is no counterpart: -1, NaN, False or "".

    Through a coupling, they are labels of its plan's rows, and each column takes the one that sends it most mass.
    """
    require_instance(Match | Coupling, "a match or a coupling", result=result)
    given = _array(labels, "labels") if isinstance(result, Coupling) else _per_vertex(labels, result.source, "labels")
    if given.ndim != 1 or (given.dtype.kind == "O" and not all(isinstance(label, str) for label in given)):
        raise InputError("labels: give one number or one name for each vertex")
    if not isinstance(result, Coupling):
        result = fine_match(result)
        return _labels(source_weights(result), has_counterpart(result, fill), given)
    if len(given) != len(result.source):
        raise InputError(
            f"labels: {len(given)} for a plan of {len(result.source)} rows; where it is between samples, pass "
            "labels[coupling.source_samples], or use a match"
        )
    received = sparse.csr_array(result.plan.T)
    return _labels(received, received.sum(axis=1) > 0, given)


def transfer_values(result: Match, values: ArrayLike, fill: bool = False) -> np.ndarray:
    """(n_source, ...) numbers, to (n_target, ...) floats, blended. NaN where there is no counterpart."""
    result = fine_match(result)
    given = _per_vertex(values, result.source, "values")
    if given.dtype.kind not in "biuf":
        raise InputError("values: are not real numbers; carry names with transfer_labels")
    return _values(source_weights(result), has_counterpart(result, fill), given)


def _on_vertices(result: Match, names: tuple[str, ...], matched: np.ndarray) -> dict[str, Any]:
    source, target, weights = result.source, result.target, source_weights(result)
    changes: dict[str, Any] = {}
    if "colors" in names and source.colors is not None:
        changes["colors"] = np.clip(weights @ source.colors, 0, 1)
    if "scalars" in names:
        changes["scalars"] = dict(target.scalars) | {
            name: (_labels if _are_labels(values) else _values)(weights, matched, values)
            for name, values in source.scalars.items()
        }
    return changes


def _on_faces(result: Match, names: tuple[str, ...], matched: np.ndarray, bake: int | None) -> dict[str, Any]:
    source = result.source
    if not len(result.target.faces):
        return {
            "colors": MaterialSampler(source)
            .sample(BASE_COLOR, WeldedMesh(source).spots(result.inverse().matrix))[:, :3]
            .astype(float)
        }
    mapping = PolygonMap(result, matched)
    changes: dict[str, Any] = {"groups": mapping.groups} if "groups" in names else {}
    if bake is not None:
        changes |= bake_maps(result, mapping, bake)
    elif "uvs" in names:
        changes |= carry_materials(mapping)
    return changes


@serial_blas
def transfer(result: Match, only: Iterable[str] | None = None, *, fill: bool = False, bake: int | None = None) -> Shape:
    """The target's own mesh with all of the source's ATTRIBUTES, or `only` some. "uvs" brings the materials.

    Parts of the target with no counterpart are marked as such, or with `fill` take the nearest part's values.
    With `bake`, the source's maps are painted into new ones that many pixels wide, in the target's own UVs, or in an
    unwrap if it has none.
    """
    result = fine_match(result)
    source, target = result.source, result.target
    names, matched = chosen_attributes(source, target, only, bake), has_counterpart(result, fill)
    changes: dict[str, Any] = {}
    if RIG.intersection(names):
        changes |= transfer_rig(result, names)
    if "colors" in names or "scalars" in names:
        changes |= _on_vertices(result, names, matched)
    if "uvs" in names or "groups" in names:
        changes |= _on_faces(result, names, matched, bake)
    if bake is not None and not (source.textures and source.uvs is not None):
        changes.pop("colors", None)  # they are in the texture now
    # Viewers multiply colours by textures, so the target's own would tint or hide what has arrived.
    if "colors" in changes:
        own = MISSING if target.colors is None else target.colors
        changes = {"textures": (), "face_textures": None, "materials": whiten(target.materials)} | changes
        changes["colors"] = np.where(matched[:, None], changes["colors"], own)
    elif changes.get("textures"):
        changes["colors"] = None
    return target.replace(**changes, sidecars=target.sidecars + source.files)
