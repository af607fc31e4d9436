"""glTF's animations, read as clips of a skin's joints and of morph weights."""

from collections.abc import Sequence
from functools import cached_property, reduce
from typing import Any

import numpy as np

from shapematch.io.checks import Unusable, blaming
from shapematch.io.gltf.document import Document, Json, extras_of, refusing_malformed
from shapematch.io.gltf.scene import NodeTree, read_scene
from shapematch.io.gltf.transforms import AT_REST, compose, node_matrix, node_parts
from shapematch.shape import Animation, Original

_RATE = 30  # keys a second, for curves that straight lines between the file's own keys would not follow
_STEP_SECONDS = 1e-3  # a jump becomes a ramp this short
_MAX_POSES = 20_000_000  # keys times joints in one clip: 1.3 GB


def morph_names(mesh: Json, primitive: Json) -> list[str]:
    names, count = list(map(str, extras_of(mesh).get("targetNames", ()))), len(primitive.get("targets", ()))
    return names if len(set(names)) == len(names) == count else [f"morph {number}" for number in range(count)]


def morph_defaults(node: Json, mesh: Json) -> dict[str, float]:
    """The weight that each morph has when nothing plays. A Shape's vertices include these, and its clips do not."""
    names = morph_names(mesh, mesh["primitives"][0])
    weights = map(float, (mesh | node).get("weights", ()))
    return dict.fromkeys(names, 0.0) | dict(zip(names, weights, strict=False))


def clip_names(document: Document) -> list[str]:
    """No two alike."""
    names: dict[str, None] = {}
    for number, animation in enumerate(document.tree.get("animations", ())):
        name = str(animation.get("name") or f"animation {number}")
        while name in names:
            name = f"{name} {number}"
        names[name] = None
    return list(names)


class FileClips(Sequence[Animation]):
    """A file's clips, read when first used: a shape that is only matched never needs them."""

    def __init__(self, original: Original, count: int, file: str) -> None:
        self.original, self._count, self._file = original, count, file

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, index: Any) -> Any:
        return self._clips[index]

    @cached_property
    def _clips(self) -> tuple[Animation, ...]:
        with blaming(self._file), refusing_malformed(), np.errstate(all="ignore"):
            return read_clips(Document(self.original.data))


class _Track:
    """One channel's keys."""

    def __init__(self, document: Document, sampler: Json, is_rotation: bool) -> None:
        self.times = document.array(sampler["input"])[:, 0].astype(np.float64)
        self.kind, self._is_rotation = sampler.get("interpolation", "LINEAR"), is_rotation
        values = document.array(sampler["output"]).astype(np.float64)
        self._keys = values.reshape(len(self.times), 3 if self.kind == "CUBICSPLINE" else 1, -1)

    def breaks(self) -> np.ndarray:
        """The times between which it is smooth."""
        if self.kind != "STEP":
            return self.times
        jumps = np.abs(np.diff(self._keys[:, 0], axis=0)).max(axis=1) > 1e-6 * np.abs(self._keys).max()
        return np.r_[self.times, self.times[1:][jumps] - _STEP_SECONDS]

    def sample(self, times: np.ndarray) -> np.ndarray:
        """(f, d) at (f,) times."""
        first = np.clip(np.searchsorted(self.times, times + _STEP_SECONDS / 4) - 1, 0, None)
        second = np.minimum(first + 1, len(self.times) - 1)
        span = (self.times[second] - self.times[first])[:, None]
        t = np.clip((times - self.times[first])[:, None] / np.maximum(span, 1e-12), 0, 1)
        if self.kind == "CUBICSPLINE":  # each key is its slope in, its value, and its slope out
            (_, a, leaving), (arriving, b, _) = self._keys[first].swapaxes(0, 1), self._keys[second].swapaxes(0, 1)
            return a + (b - a) * t * t * (3 - 2 * t) + span * t * (1 - t) * ((1 - t) * leaving - t * arriving)
        a, b = self._keys[first, 0], self._keys[second, 0]
        if self.kind == "STEP":
            return a
        if not self._is_rotation:
            return (1 - t) * a + t * b
        cosine = (a * b).sum(axis=1, keepdims=True)
        angle = np.maximum(np.arccos(np.minimum(np.abs(cosine), 1)), 1e-6)
        return (np.sin((1 - t) * angle) * a + np.copysign(np.sin(t * angle), cosine) * b) / np.sin(angle)


def read_clips(document: Document) -> tuple[Animation, ...]:
    scene = read_scene(document)
    animations = zip(clip_names(document), document.tree.get("animations", ()), strict=True)
    return tuple(_read_clip(document, scene, name, animation) for name, animation in animations)


def _read_clip(document: Document, scene: NodeTree, name: str, animation: Json) -> Animation:
    chains = [[joint, *scene.chain(joint)] for joint in scene.joints]
    skeleton = {node for chain in chains for node in chain}
    tracks: dict[tuple[int, str], _Track] = {}
    for channel in animation["channels"]:
        node, path = channel["target"].get("node"), channel["target"]["path"]
        if (node in skeleton and path in AT_REST) or (node is not None and path == "weights"):
            tracks[node, path] = _Track(document, animation["samplers"][channel["sampler"]], path == "rotation")
    if not tracks:
        return Animation(name, np.zeros(1), None)
    times = np.concatenate([track.breaks() for track in tracks.values()])
    is_curved = any(
        track.kind == "CUBICSPLINE" or (path != "weights" and node not in scene.joints)
        for (node, path), track in tracks.items()
    )
    if not (len(set(times.tolist())) + is_curved * _RATE * np.ptp(times)) * max(len(chains), 1) <= _MAX_POSES:
        raise Unusable(f"its animation {name!r} has over {_MAX_POSES:,} joint poses; export a shorter one")
    if is_curved:
        times = np.r_[times, np.arange(times.min(), times.max(), 1 / _RATE)]
    times = np.sort(times)
    times = times[np.diff(times, prepend=-np.inf) > _STEP_SECONDS / 4]

    def local(index: int) -> np.ndarray:
        node = document.item("nodes", index)
        moving = {path: tracks[index, path].sample(times) for path in AT_REST if (index, path) in tracks}
        return compose(**node_parts(node) | moving) if moving else node_matrix(node)

    poses = None
    if any(path != "weights" for _, path in tracks):
        poses = np.empty((len(times), len(chains), 4, 4), np.float32)
        for joint, chain in enumerate(chains):
            poses[:, joint] = reduce(np.matmul, map(local, reversed(chain)))
    weights: dict[str, np.ndarray] = {}
    for (index, path), track in tracks.items():
        if path == "weights" and index in scene.shown:
            node = document.item("nodes", index)
            defaults = morph_defaults(node, document.item("meshes", node["mesh"]))
            played = track.sample(times) - list(defaults.values())
            weights |= {
                key: row for key, row in zip(defaults, played.T, strict=True) if row.any() or key not in weights
            }
    if not all(np.isfinite(values).all() for values in (0 if poses is None else poses, *weights.values())):
        raise Unusable(f"its animation {name!r} has values that are not finite; export it again")
    return Animation(name, times, poses, weights)
