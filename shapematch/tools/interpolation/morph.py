"""The set-up for a run of poses, done once, and any frame of it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import numpy as np
from scipy.spatial.transform import Rotation

from shapematch.arguments import require_choice, require_count, require_flag, require_number
from shapematch.errors import InputError
from shapematch.geometry.rigid import Similarity
from shapematch.geometry.surface import Surface
from shapematch.matching import Match
from shapematch.shape import Shape
from shapematch.threads import serial_blas
from shapematch.tools.alignment import alignment_between
from shapematch.tools.interpolation.arap import RigidBlend
from shapematch.tools.interpolation.barycentric import projected_vertices
from shapematch.tools.matches import is_read_from_plan, require_match, whole_surface
from shapematch.tools.nodes import Nodes, spread_nodes
from shapematch.tools.transfer.reshaping import move_with_rig
from shapematch.tools.wrapping.vertices import wrap_vertices

METHODS = "arap", "barycentric"

# Poses that differ by less than all of these are taken to share a frame: degrees, a ratio of sizes, and √area.
SHARED_TURN, SHARED_SCALE, SHARED_SHIFT = 45.0, 1.5, 1.0


def _check_options(method: str, align: bool | None) -> None:
    require_choice(METHODS, method=method)
    if align is not None:
        require_flag(align=align)


def _shares_frame(motion: Similarity, surface: Surface) -> bool:
    centre = surface.frame.inverse().shift
    return bool(
        np.trace(motion.rotation) > 1 + 2 * np.cos(np.radians(SHARED_TURN))
        and 1 / SHARED_SCALE < motion.scale < SHARED_SCALE
        and np.linalg.norm(motion(centre) - centre) * surface.frame.scale < SHARED_SHIFT
    )


@dataclass(frozen=True)
class _Step:
    """From one pose to the next: a change of shape about the origin, while the whole turns, grows and travels."""

    blend: Callable[[float], np.ndarray]
    turn: np.ndarray  # (3,) rotation vector
    scale: float
    centres: tuple[np.ndarray, np.ndarray]

    def __call__(self, t: float) -> np.ndarray:
        linear = (1 - t + t * self.scale) * Rotation.from_rotvec(t * self.turn).as_matrix()
        return self.blend(t) @ linear.T + ((1 - t) * self.centres[0] + t * self.centres[1])


def _linear_blend(start: np.ndarray, end: np.ndarray, t: float) -> np.ndarray:
    return (1 - t) * start + t * end


def _step(nodes: Nodes, start: np.ndarray, end: np.ndarray, method: str) -> _Step:
    motion = alignment_between(nodes, start, end)
    centre = np.average(start[nodes.origin], axis=0, weights=nodes.areas)
    before, after = start - centre, motion.inverse()(end) - centre
    blend = RigidBlend(nodes, before, after) if method == "arap" else partial(_linear_blend, before, after)
    return _Step(blend, Rotation.from_matrix(motion.rotation).as_rotvec(), motion.scale, (centre, motion(centre)))


class Morph:
    """Every pose from a match's source (t = 0) to its target (t = 1), on the source's mesh.

    Given several matches from one source, t runs through their targets in turn: the k-th is reached at t = k.
    With `align`, each target is first brought to the source's place, heading and size; None does that only to targets
    that seem not to share the source's frame. No motion leads to a mirror image, so a mirrored target always is.
    """

    @serial_blas
    def __init__(self, results: Match | Sequence[Match], method: str = "arap", align: bool | None = False) -> None:
        _check_options(method, align)
        results = list(results) if isinstance(results, Sequence) and results else [results]  # type: ignore[list-item]
        for result in results:
            require_match(result)
        source = results[0].source
        surface = whole_surface(source)
        nodes = spread_nodes(surface, source.vertices)
        poses, aligned, none_kept = [source.vertices], [], np.zeros(len(source.vertices), bool)
        for result in results:
            if not np.array_equal(result.source.vertices, source.vertices):
                raise InputError(f"{result.source.name}: is not {source.name}; match one source to each of the poses")
            through_plan = method == "barycentric" and is_read_from_plan(result)
            end = projected_vertices(result, surface) if through_plan else wrap_vertices(result, 1.0, none_kept)
            motion = alignment_between(nodes, source.vertices, end, result.mirrored, result.matched)
            aligned.append(result.mirrored or (not _shares_frame(motion, surface) if align is None else align))
            poses.append(motion.inverse()(end) if aligned[-1] else end)
        self.source: Shape = source.replace()
        self.aligned = tuple(aligned)  # for each target, whether it was moved into the source's frame
        self.cautions = list(dict.fromkeys(line for result in results for line in result.cautions()))
        self.files = [*source.files, *(file for result in results for file in result.target.files)]
        self._poses, self._surface = poses, surface
        self._cautions = [f"{result.target.name}: {line}" for result in results for line in result.cautions()]
        self._steps = [_step(nodes, start, end, method) for start, end in pairwise(poses)]

    def vertices(self, t: float) -> np.ndarray:
        """(n_source, 3) at t."""
        require_number(0, len(self._steps), t=t)
        pose, rest = divmod(float(t), 1)
        return self._steps[int(pose)](rest) if rest else self._poses[int(pose)].copy()

    def shape(self, t: float) -> Shape:
        """The source, with all that it has, at t. Its normals, skeleton and blend shapes follow."""
        return move_with_rig(self.source, self.vertices(t), surface=self._surface)

    def times(self, count: int) -> np.ndarray:
        """Values of t for `count` frames from each pose to the next, both included."""
        require_count(2, count=count)
        return np.linspace(0, len(self._steps), len(self._steps) * (count - 1) + 1)

    def _repr_html_(self) -> str:
        """How a notebook shows it."""
        from shapematch.render.html import poses_html

        times = self.times(max(2, 4 // len(self._steps) + 1))
        return poses_html(self.source, {f"t = {t:g}": self.vertices(t) for t in times}, self._cautions)


def morph_of(result: Match, method: str = "arap", align: bool | None = False) -> Morph:
    """It is kept with the match, so asking again costs nothing."""
    require_match(result)
    _check_options(method, align)
    kept = vars(result).setdefault("_morphs", {})
    if (method, align) not in kept:
        kept[method, align] = Morph(result, method, align)
    return kept[method, align]


def interpolate(result: Match, t: float, method: str = "arap", align: bool | None = False) -> Shape:
    """The source at t = 0, the source's mesh on the target at t = 1, and poses between. See `Morph`.

    The set-up is kept with the match, so further calls cost only their own frame.
    """
    return morph_of(result, method, align).shape(t)
