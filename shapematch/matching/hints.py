"""What the caller knows beforehand (pins, features, a first map), checked and put in the matcher's terms."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from shapematch.errors import InputError
from shapematch.geometry.closest import closest_points, vertex_matrix
from shapematch.geometry.graph import link_lengths
from shapematch.geometry.measures import face_sides, lengths_of, mean_by
from shapematch.geometry.nearest import nearest_points
from shapematch.io.given import checked_map, numbers, vertex_numbers
from shapematch.matching.prepare.levels import Level
from shapematch.matching.prepare.prepared import Prepared
from shapematch.matching.register.nonrigid_icp import NO_ANCHORS, Anchors
from shapematch.matching.result import Match

FEATURE_WIDTH = 6
FARTHEST_PIN = 0.1  # from its surface, over √area
PIN_WEIGHT = 200.0  # against springs of about 1 each
MOST_PINS = 10_000
STEERING_PINS = 64  # more than these add nothing to the choice of a plan; all are still met


@dataclass(frozen=True, eq=False)
class Pins:
    """One side of p pinned pairs."""

    points: np.ndarray  # (p, 3) as given, in the file's frame
    weights: sparse.csr_array  # (p, n) the closest points of the surface
    placed: np.ndarray  # (p, 3) those, in the unit-area frame
    on_proxy: np.ndarray  # (p,)


@dataclass(frozen=True, eq=False)
class FirstMap:
    """A map to refine."""

    points: np.ndarray  # (n_source, 3) on the target
    matched: np.ndarray  # (n_source,)
    mirrored: bool | None  # None where that is not known
    fitted: bool = False  # it came from a registration, so only the last stage is run again
    reliability: float = 1.0  # refining a map meets no rivals, so it cannot make it surer


@dataclass(frozen=True, eq=False)
class Hints:
    """Pins and features are pairs: the source's, and the target's."""

    pins: tuple[Pins, Pins] | None = None
    features: tuple[np.ndarray, np.ndarray] | None = None  # (proxy, at most FEATURE_WIDTH), of unit spread in all
    first_map: FirstMap | None = None
    aligned: bool = False  # the files share a frame

    def swapped(self) -> "Hints":
        """A first map has one direction, and is left out."""
        return Hints(self.pins and self.pins[::-1], self.features and self.features[::-1], None, self.aligned)

    @property
    def fitted(self) -> bool:
        return self.first_map is not None and self.first_map.fitted

    def pin_points(self) -> np.ndarray:
        """(p, 2, 3) the pins as they were given, on either side."""
        return np.stack([side.points for side in self.pins], axis=1) if self.pins else np.empty((0, 2, 3))

    def anchors(self, level: Level) -> Anchors:
        if self.pins is None:
            return NO_ANCHORS
        # A pin holds its node's neighbours too: held at one point, a membrane only rises to a cusp.
        graph, centres = level.graph, level.node_of_proxy[self.pins[0].on_proxy]
        rings = [np.r_[node, graph.indices[graph.indptr[node] : graph.indptr[node + 1]]] for node in centres]
        nodes, pins = np.concatenate(rings), np.repeat(np.arange(len(rings)), [len(ring) for ring in rings])
        offsets = self.pins[0].placed[pins] - level.points[nodes]
        parts = offsets, self.pins[1].placed[pins], np.full(len(nodes), PIN_WEIGHT)
        return Anchors(nodes, *(part.astype(np.float32) for part in parts))

    def sample_features(self, source: Prepared, target: Prepared) -> list[np.ndarray] | None:
        """(samples, d) on either side, which should agree where samples correspond: features, and nearness to pins."""
        if self.pins is None and self.features is None:
            return None
        sides = []
        for side, shape in enumerate((source, target)):
            parts = [] if self.features is None else [0.5 * self.features[side][shape.sampling.proxy_of_sample]]
            if self.pins is not None:
                proxy = self.pins[side].on_proxy
                proxy = proxy[:: -(-len(proxy) // STEERING_PINS)]
                nearness = np.exp(shape.sampling.fields[proxy].T / -0.5)
                parts.append(nearness * (2 / len(proxy) ** 0.25))
            sides.append(np.column_stack(parts).astype(np.float32))
        return sides


def _numbers(values: object, name: str) -> np.ndarray:
    array = numbers(values, name)
    if not np.isfinite(array).all():
        raise InputError(f"{name}: must hold finite numbers only; leave out what is missing")
    return array


def _faces_near(shape: Prepared, points: np.ndarray) -> np.ndarray:
    """All that a pin at one of the points may lie on. Indexing the whole mesh would cost more than meeting the pin."""
    vertices, faces = np.nan_to_num(shape.vertices), shape.faces
    longest = shape.keep("longest side", lambda: link_lengths(vertices, face_sides(faces)).max(initial=0))
    is_near = nearest_points(points, vertices)[0] < FARTHEST_PIN / shape.surface.frame.scale + longest
    return near if len(near := faces[is_near[faces[:, 0]]]) else faces


def _pins_on(shape: Prepared, given: np.ndarray) -> Pins:
    if given.ndim == 1:
        weights = vertex_matrix(vertex_numbers(given, shape, "pins"), len(shape.vertices))
        points = weights @ shape.vertices
    else:
        points = given.astype(np.float64)
        weights = closest_points(shape.vertices, _faces_near(shape, points), points)
    placed = shape.surface.frame(weights @ shape.vertices)
    off = lengths_of(shape.surface.frame(points) - placed)
    if off.max() > FARTHEST_PIN:
        raise InputError(
            f"pins: pin {off.argmax()} lies far off {shape.name}; give positions in its file's frame and units"
        )
    on_proxy = shape.surface.proxy_of[np.ravel(weights.argmax(axis=1))]
    if shape.surface.subdivided:
        on_proxy = nearest_points(shape.surface.proxy.points, placed)[1]
    return Pins(points, weights, placed, on_proxy)


def _checked_pins(source: Prepared, target: Prepared, pins: object) -> tuple[Pins, Pins] | None:
    given = _numbers(pins, "pins")
    if not given.size:
        return None
    if given.shape[1:] != (2, 3) and not (given.shape[1:] == (2,) and given.dtype.kind in "iu"):
        raise InputError("pins: give a (k, 2) array of vertex numbers or a (k, 2, 3) array of positions")
    if len(given) > MOST_PINS:
        raise InputError(f"pins: {len(given):,} are over the limit of {MOST_PINS:,}; give a whole map as `init`")
    ours, theirs = _pins_on(source, given[:, 0]), _pins_on(target, given[:, 1])
    if len(np.unique(np.c_[ours.points, theirs.points], axis=0)) > len(np.unique(ours.points, axis=0)):
        raise InputError("pins: one point of the source is pinned to two places; remove one of them")
    return ours, theirs


def _checked_features(source: Prepared, target: Prepared, features: object) -> tuple[np.ndarray, np.ndarray] | None:
    if not isinstance(features, tuple | list) or len(features) != 2:
        raise InputError("features: give a pair of arrays, the source's and the target's, with a row for each vertex")
    sides = []
    for shape, given in zip((source, target), features, strict=True):
        values = _numbers(given, "features")
        if values.ndim not in (1, 2) or len(values) != len(shape.vertices):
            raise InputError(f"features: {shape.name} needs a row for each of its {len(shape.vertices)} vertices")
        surface = shape.surface
        rows = values.reshape(len(values), -1).astype(np.float64)
        sides.append(
            surface.at_proxy(rows)
            if surface.subdivided
            else mean_by(surface.proxy_of, rows, surface.taking_part.astype(float), len(surface.proxy))
        )
    if sides[0].shape[1] != sides[1].shape[1]:
        raise InputError("features: the two arrays differ in their columns; give the same features for both shapes")
    both = np.concatenate(sides)
    centred = both - both.mean(axis=0)
    if not np.ptp(both, axis=0).max(initial=0) > 1e-9 * np.abs(both).max(initial=0):
        return None
    reduced = centred @ np.linalg.eigh(centred.T @ centred)[1][:, -FEATURE_WIDTH:]
    reduced = (reduced / np.sqrt((reduced**2).sum(axis=1).mean())).astype(np.float32)
    return reduced[: len(sides[0])], reduced[len(sides[0]) :]


def _checked_first_map(source: Prepared, target: Prepared, init: object) -> FirstMap | None:
    if isinstance(init, str):
        if init != "aligned":
            raise InputError(f"init={init!r}: give 'aligned', a Match, or a target vertex for each source vertex")
        return None
    if not isinstance(init, Match):
        images = checked_map(init, source, target, "init")
        return FirstMap(target.vertices[images], np.ones(len(images), bool), None)
    if init.matrix.shape != (len(source.vertices), len(target.vertices)):
        raise InputError(f"init: is a match of other shapes; give one from {source.name} to {target.name}")
    matched = init.matched if init.matched.any() else ~init.matched
    mirrored = None if init.method == "given" else init.mirrored
    return FirstMap(init.matrix @ target.vertices, matched, mirrored, init.refined, init.reliability)


def checked_hints(source: Prepared, target: Prepared, pins: object, features: object, init: object = None) -> Hints:
    return Hints(
        None if pins is None else _checked_pins(source, target, pins),
        None if features is None else _checked_features(source, target, features),
        None if init is None else _checked_first_map(source, target, init),
        isinstance(init, str),
    )
