"""Which shapes are trained on, which are held out, and which may be paired."""

import hashlib
import warnings
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from shapematch.arguments import as_path
from shapematch.errors import InputError
from shapematch.figures import figure
from shapematch.figures.objects import OBJECT_KINDS, object_cloud
from shapematch.figures.zoo import draw_specimen
from shapematch.io import list_meshes, load
from shapematch.io.atomic import PathLike
from shapematch.io.shapenet_part import is_shapenet_part, list_shapenet_part
from shapematch.shape import Shape

MOST_SHAPES = 50_000
TRAINED_SEEDS = 100_000
"""Procedural shapes from this seed on are never trained or validated on."""

_FEWEST_SHAPES, _HELD_OUT_SHARE = 4, 0.1
_OBJECTS = 300  # of each kind
_BODIES = {"biped": 80, "quadruped": 80, "toy": 20, "bird": 20, "fish": 20, "insect": 20}


@dataclass(frozen=True)
class GroupMember:
    name: str
    load: Callable[[], Shape]
    path: Path | None = None


@dataclass(frozen=True)
class Group:
    """Shapes of one kind. Pairs are drawn within a group, and never between its two halves."""

    name: str
    training: Sequence[GroupMember]
    validation: Sequence[GroupMember]


def folder_groups(folder: PathLike) -> list[Group]:
    """The categories of ShapeNet Part, less its test split; or else a group for each folder that holds shapes."""
    folder = as_path(folder, "folder")
    if not folder.is_dir():
        raise InputError(f"{folder}: is not a folder; give the folder that holds the shapes")
    members: dict[str, list[GroupMember]] = defaultdict(list)
    held_out: dict[str, list[GroupMember]] = defaultdict(list)
    if is_shapenet_part(folder):
        for cloud in list_shapenet_part(folder):
            if cloud.split != "test":
                member = GroupMember(cloud.path.stem, cloud.shape, cloud.path)
                (held_out if cloud.split == "val" else members)[cloud.category].append(member)
    else:
        for path in _list_nested_meshes(folder):
            members[path.parent.relative_to(folder).as_posix()].append(
                GroupMember(path.name, partial(load, path), path)
            )
    if not members:
        raise InputError(f"{folder}: holds no shapes to train on; give a folder of meshes, or of ShapeNet Part")
    if (count := sum(map(len, members.values()))) > MOST_SHAPES:
        raise InputError(f"{folder}: has {count:,} shapes and the limit is {MOST_SHAPES:,}; train on a part of them")
    for name, listed in members.items():
        if len(listed) + len(held_out[name]) < _FEWEST_SHAPES:
            raise InputError(
                f"{listed[0].path and listed[0].path.parent}: pairs are drawn within a folder, which takes "
                f"{_FEWEST_SHAPES} shapes, and it has {len(listed)}; put shapes of one kind together"
            )
    return [_hold_out(name, listed, held_out[name]) for name, listed in members.items()]


def _list_nested_meshes(folder: Path) -> list[Path]:
    """With a warning that names every other file."""
    listing = list_meshes(folder)
    inner = [path for path in listing.skipped if path.is_dir() and not path.is_symlink()]
    for note in replace(
        listing, skipped={path: why for path, why in listing.skipped.items() if path not in inner}
    ).notes():
        warnings.warn(note, stacklevel=3)
    return sorted(
        [*listing.meshes, *(path for each in inner for path in _list_nested_meshes(each))], key=lambda path: path.parts
    )


def procedural_groups() -> list[Group]:
    """Built-in objects and bodies of many plans: what the shipped weights were tuned on."""
    groups = {kind: [_object(kind, seed) for seed in range(_OBJECTS)] for kind in OBJECT_KINDS}
    groups |= {plan: [_body(plan, seed) for seed in range(count)] for plan, count in _BODIES.items()}
    return [_hold_out(name, members, []) for name, members in groups.items()]


def version_1_groups() -> list[Group]:
    """The procedural shapes of a version 1 training folder, which resumes on them."""
    groups = {kind: [_object(kind, seed) for seed in range(1600)] for kind in OBJECT_KINDS}
    groups["animal"] = [_figure(("horse", "cat", "elephant")[seed % 3], seed) for seed in range(300)]
    groups["person"] = [_figure("person", seed) for seed in range(150)]
    return [_hold_out(name, members, []) for name, members in groups.items()]


def _body(plan: str, seed: int) -> GroupMember:
    return GroupMember(f"{plan}-{seed}", lambda: draw_specimen(seed, plan, vertices=1500).shape)


def _object(kind: str, seed: int) -> GroupMember:
    return GroupMember(f"{kind}-{seed}", lambda: object_cloud(kind, seed, 2048).shape)


def _figure(kind: str, seed: int) -> GroupMember:
    return GroupMember(f"{kind}-{seed}", lambda: figure(kind, seed, seed, 1000).shape)


def _hold_out(name: str, members: list[GroupMember], held_out: list[GroupMember]) -> Group:
    """Use the collection's own split, or else a hash of the names: files in sequence are often near copies."""
    if min(len(members), len(held_out)) >= 2:
        return Group(name, members, held_out)
    shuffled = sorted(members + held_out, key=lambda member: hashlib.sha256(ascii(member.name).encode()).digest())
    count = max(2, round(_HELD_OUT_SHARE * len(shuffled)))
    return Group(name, shuffled[count:], shuffled[:count])
