"""Leaving parts of a shape out of the match: with a brush, by a click on a part, or by a part's name."""

from dataclasses import replace

import numpy as np

from shapematch.errors import InputError
from shapematch.geometry.nearest import nearest_points
from shapematch.geometry.repair import first_equal_rows
from shapematch.geometry.topology import piece_labels
from shapematch.matching.prepare.masks import resolve_mask
from shapematch.shape import Groups, Shape
from shapematch.viewer.workspace import Workspace


def set_mask(work: Workspace, side: int, mask: object) -> Workspace:
    """`mask` is anything that `match` takes, or None for the whole shape."""
    kept = None if mask is None else resolve_mask(mask, work.shapes[side])
    old = work.masks[side]
    if np.array_equal(_or_all(kept, work, side), _or_all(old, work, side)):
        return work
    masks, prepared = list(work.masks), list(work.prepared)
    masks[side], prepared[side] = kept, None
    return replace(work, masks=(masks[0], masks[1]), prepared=(prepared[0], prepared[1]), stale=True, contradicted=True)


def clear_masks(work: Workspace) -> Workspace:
    return set_mask(set_mask(work, 0, None), 1, None)


def paint_mask(work: Workspace, side: int, stroke: np.ndarray, radius: float, restore: bool = False) -> Workspace:
    """Leave out, or restore, the vertices within `radius` of (k, 3) points, in the file's units."""
    kept = _or_all(work.masks[side], work, side).copy()
    gaps = nearest_points(stroke, work.shapes[side].vertices)[0]
    kept[gaps <= max(radius, gaps.min())] = restore  # a small brush on large triangles still takes a vertex
    return set_mask(work, side, kept)


def toggle_part_at(work: Workspace, side: int, point: np.ndarray) -> Workspace:
    """The smallest named part or connected piece that holds a point."""
    shape = work.shapes[side]
    if not len(shape.faces):
        raise InputError(f"{shape.name}: is a point cloud, and has no parts; paint it with the brush")
    welded = first_equal_rows(shape.vertices)[shape.faces]
    vertex = work.models[side].drawn[work.models[side].nearest_drawn(point[None])[0]]
    face = (shape.faces == vertex).any(axis=1).argmax()
    labelings = [piece_labels(welded, len(shape.vertices))[welded[:, 0]], *(each.ids for each in _groupings(shape))]
    part = min((labels == labels[face] for labels in labelings), key=np.count_nonzero)
    if part.all():
        raise InputError(f"{shape.name}: is all one part; paint it with the brush")
    return _toggle(work, side, np.bincount(shape.faces[~part].ravel(), minlength=len(shape.vertices)) == 0)


def toggle_named_part(work: Workspace, side: int, name: str) -> Workspace:
    """It reaches parts that cannot be clicked, such as teeth."""
    return _toggle(work, side, ~resolve_mask([f"!{name}"], work.shapes[side]))


def part_names(shape: Shape) -> list[str]:
    return list(dict.fromkeys(name for each in _groupings(shape) if len(each.names) > 1 for name in each.names if name))


def _groupings(shape: Shape) -> list[Groups]:
    return [value for value in shape.attributes().values() if isinstance(value, Groups)]


def _toggle(work: Workspace, side: int, part: np.ndarray) -> Workspace:
    kept = _or_all(work.masks[side], work, side)
    return set_mask(work, side, np.where(part, not kept[part].any(), kept))


def _or_all(mask: np.ndarray | None, work: Workspace, side: int) -> np.ndarray:
    return np.ones(len(work.shapes[side].vertices), bool) if mask is None else mask
