"""The source bent onto the target, at one resolution; and the ways to start one or to move it to a finer level."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from shapematch.geometry.fields import smoothed
from shapematch.geometry.rotations import nearest_rotations
from shapematch.matching.elastic import add_spring_forces, link_vectors, local_maps
from shapematch.matching.prepare.levels import Level


@dataclass(frozen=True, eq=False)
class Fit:
    """All lengths are in the target's unit-area frame."""

    source: Level
    target: Level
    positions: np.ndarray  # (k, 3) where the source's nodes are now
    rotations: np.ndarray  # (k, 3, 3) how each is turned; reflections in a mirrored fit
    forward: np.ndarray  # (k,) each source node's partner
    backward: np.ndarray  # (k_target,) each target node's partner
    profiles: tuple[np.ndarray, np.ndarray]  # (proxy, PROFILE_WIDTH) on either side: equal where they correspond
    scale: float = 1.0
    partial: bool = False  # the source is only a piece of the target

    @property
    def mirrored(self) -> bool:
        return bool(np.linalg.det(self.rotations[0]) < 0)

    @cached_property
    def strain(self) -> np.ndarray:
        """(k,) how much the links around each node have changed, over their length."""
        level, unused = self.source, np.zeros_like(self.positions)
        energies = add_spring_forces(level, link_vectors(level), self.positions, self.rotations, self.scale, unused)
        return np.sqrt(energies / level.areas) / self.scale

    def turned(self, directions: np.ndarray) -> np.ndarray:
        """(k, 3) directions at the source's nodes, as they now point."""
        return np.einsum("nab,nb->na", self.rotations, directions)

    def carry(self, nodes: np.ndarray, points: np.ndarray) -> np.ndarray:
        """Where (n, 3) source points go, each fixed to its node."""
        offsets = (points - self.source.points[nodes]) * self.scale
        return self.positions[nodes] + np.einsum("nab,nb->na", self.rotations[nodes], offsets)

    def reversed(self) -> "Fit":
        """The target fitted to the source: each of its nodes undoes its partner's motion."""
        turns = np.ascontiguousarray(self.rotations[self.backward].swapaxes(1, 2))
        offsets = (self.target.points - self.positions[self.backward]) / np.float32(self.scale)
        positions = self.source.points[self.backward] + np.einsum("nab,nb->na", turns, offsets)
        return Fit(
            self.target, self.source, positions, turns, self.backward, self.forward, self.profiles[::-1], 1 / self.scale
        )

    def lifted(self, source: Level, target: Level) -> "Fit":
        """The same fit on other levels."""
        nodes, target_nodes = self.source.cells[source.nodes], self.target.cells[target.nodes]
        return replace(
            self,
            source=source,
            target=target,
            positions=self.carry(nodes, source.points),
            rotations=self.rotations[nodes],
            forward=target.cells[self.target.nodes[self.forward[nodes]]],
            backward=source.cells[self.source.nodes[self.backward[target_nodes]]],
        )


def fit_from_partners(
    source: Level,
    target: Level,
    forward: np.ndarray,
    backward: np.ndarray,
    profiles: tuple[np.ndarray, np.ndarray],
    mirrored: bool,
    scale: float = 1.0,
) -> Fit:
    """Put each node on its partner, and turn it as its neighbours and its partner's normal suggest."""
    positions = smoothed(source.graph, target.points[forward], 1)
    maps = local_maps(source, link_vectors(source), positions) / np.float32(scale)
    maps += 0.5 * target.normals[forward][:, :, None] * source.normals[:, None, :]
    maps = smoothed(source.graph, maps.reshape(-1, 9), 3).reshape(-1, 3, 3)
    return Fit(source, target, positions, nearest_rotations(maps, mirrored), forward, backward, profiles, scale)
