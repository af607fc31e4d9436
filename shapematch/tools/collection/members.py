"""The shapes of a collection. One from a file is read again when it is needed, so memory does not grow."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from shapematch.arguments import as_list, as_path
from shapematch.errors import InputError
from shapematch.io import Landmarks, as_shape
from shapematch.io.digest import digest
from shapematch.shape import Shape
from shapematch.tools.landmarks.pairing import in_order_of
from shapematch.tools.landmarks.placement import place_landmarks
from shapematch.tools.study.folders import find_landmarks, find_specimens


@dataclass(frozen=True, eq=False)
class Member:
    name: str
    given: Path | Shape
    content: str = ""  # the digest of its shape
    files: tuple[Path, ...] = ()
    guides: Landmarks | None = None  # in its coordinates, and in the order that all share

    def load(self) -> Shape:
        shape = as_shape(self.given)
        if self.content and isinstance(self.given, Path) and digest(shape) != self.content:
            raise InputError(f"{self.given}: has changed while it was being matched; run again")
        return shape


def list_members(shapes: Iterable[Any]) -> tuple[list[Member], list[str]]:
    """With folders opened; and lines that name what was skipped in them."""
    members, notes = list[Member](), list[str]()
    for entry in as_list(shapes, "shapes"):
        if isinstance(entry, str | os.PathLike):
            paths, skipped = find_specimens(as_path(entry, "shapes"), "shapes")
            members, notes = members + [Member(path.stem, path) for path in paths], notes + skipped
        else:
            shape = as_shape(entry)
            members.append(Member(shape.path.stem if shape.path else f"shape-{len(members)}", shape))
    return members, notes


def read_members(members: list[Member], landmarks: Any) -> list[Member | InputError]:
    """Each with its digest and its landmarks, or why it cannot be read.

    `landmarks` is a folder, a TPS file, or a list with an entry (or None) for each shape.
    """
    if isinstance(landmarks, str | os.PathLike):
        found = find_landmarks(landmarks, [member.name for member in members])
        landmarks = [found.get(member.name) for member in members]
    landmarks = [None] * len(members) if landmarks is None else as_list(landmarks, "landmarks")
    if len(landmarks) != len(members):
        raise InputError(
            f"landmarks: has {len(landmarks)} entries; give one, or None, for each of {len(members)} shapes"
        )
    read, reference = list[Member | InputError](), None
    for member, given in zip(members, landmarks, strict=True):
        try:
            shape, guides = member.load(), None
            if given is not None:
                placed = place_landmarks(given, shape)
                placed = in_order_of(reference := reference or placed, placed)
                guides = placed.with_points(np.where(placed.estimated[:, None], np.nan, placed.points))
            read.append(replace(member, content=digest(shape), files=shape.files, guides=guides))
        except InputError as error:
            read.append(error)
    return read
