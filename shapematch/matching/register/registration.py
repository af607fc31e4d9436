"""The state of a registration: the source's deformation graph, bent onto the target's."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from shapematch.matching.prepare.levels import Level
from shapematch.matching.register.arap import add_spring_forces, link_vectors


class Guide(NamedTuple):
    """What a generator believes of one shape's proxy vertices. It steers the whole registration."""

    descriptors: np.ndarray  # (proxy, DESCRIPTOR_WIDTH) about equal to the other shape's where they correspond
    optional: np.ndarray  # (proxy,) from 0 to 1: how readily each may go without a counterpart
    foreign: np.ndarray  # (proxy,) 1 for what probably has none, such as a cap; otherwise 0


@dataclass(frozen=True, eq=False)
class Registration:
    """All lengths are in the target's unit-area frame."""

    source: Level
    target: Level
    positions: np.ndarray  # (k, 3) where the source's nodes are now
    rotations: np.ndarray  # (k, 3, 3) how each is turned; reflections if mirrored
    scale: float  # of the whole source
    forward: np.ndarray  # (k,) each source node's corresponding target node
    backward: np.ndarray  # (k_target,) and the other way
    overlap: tuple[np.ndarray, np.ndarray]  # (k,) and (k_target,) weights: 1 where a node has a counterpart
    guides: tuple[Guide, Guide]
    stiffness: float = 1.0  # a factor on every stage's, for a start that holds the shapes to be nearly rigid

    @cached_property
    def mirrored(self) -> bool:
        return bool(np.linalg.det(self.rotations[0]) < 0)

    @cached_property
    def strain(self) -> np.ndarray:
        """(k,) how much the links around each node have changed, over their length."""
        level, unused = self.source, np.zeros_like(self.positions)
        energies = add_spring_forces(level, link_vectors(level), self.positions, self.rotations, self.scale, unused)
        return np.sqrt(energies / level.areas) / self.scale

    @cached_property
    def coverage(self) -> tuple[float, float]:
        """The share of each shape's area that has a counterpart."""
        return float(self.source.areas @ self.overlap[0]), float(self.target.areas @ self.overlap[1])

    @cached_property
    def probes(self) -> tuple[np.ndarray, np.ndarray]:
        """(3, p) where some of the source's proxy vertices are, the same at every level, and (p,) which overlap."""
        nodes = self.source.node_of_proxy[::8]
        return np.ascontiguousarray(self.positions[nodes].T), self.overlap[0][nodes] > 0.5

    def rotate(self, directions: np.ndarray) -> np.ndarray:
        """(k, 3) directions at the source's nodes, as they now point."""
        return np.einsum("nab,nb->na", self.rotations, directions)

    def move(self, nodes: np.ndarray, points: np.ndarray) -> np.ndarray:
        """Where (n, 3) source points go, each fixed to its node."""
        offsets = (points - self.source.points[nodes]) * self.scale
        return self.positions[nodes] + np.einsum("nab,nb->na", self.rotations[nodes], offsets)

    def images(self, on_proxy: np.ndarray) -> np.ndarray:
        """The target's proxy vertices that correspond to these of the source's, to within a node."""
        return self.target.proxy_of_node[self.forward[self.source.node_of_proxy[on_proxy]]]

    def reversed(self) -> "Registration":
        """The target on the source: each of its nodes undoes the motion of the one that it corresponds to."""
        turns = np.ascontiguousarray(self.rotations[self.backward].swapaxes(1, 2))
        offsets = (self.target.points - self.positions[self.backward]) / np.float32(self.scale)
        positions = self.source.points[self.backward] + np.einsum("nab,nb->na", turns, offsets)
        swapped = self.backward, self.forward, self.overlap[::-1], self.guides[::-1], self.stiffness
        return Registration(self.target, self.source, positions, turns, 1 / self.scale, *swapped)

    def on_levels(self, source: Level, target: Level) -> "Registration":
        """The same registration at another resolution."""
        ours, theirs = self.source.nodes_at(source), self.target.nodes_at(target)
        return replace(
            self,
            source=source,
            target=target,
            positions=self.move(ours, source.points),
            rotations=self.rotations[ours],
            forward=target.nodes_at(self.target)[self.forward[ours]],
            backward=source.nodes_at(self.source)[self.backward[theirs]],
            overlap=(self.overlap[0][ours], self.overlap[1][theirs]),
        )
