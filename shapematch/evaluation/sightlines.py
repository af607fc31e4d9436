"""A graph whose every path is close to a geodesic, even among slivers.

Each vertex is linked to those that it sees across unfolded faces, until no gap between its links is wider than a set
angle. Unfolding a set number of faces, as `geodesic_graph` does, is cheaper but leaves wide gaps along thin faces.
"""

import numpy as np

from shapematch.geometry.graph import Graph, link_graph, link_lengths
from shapematch.geometry.measures import face_sides
from shapematch.geometry.topology import side_twins
from shapematch.jit import kernel

WIDEST_GAP = np.radians(12)
_MOST_FACES = 64  # crossed from one corner


@kernel
def _apex(left: complex, right: complex, to_left: float, to_right: float) -> complex:
    """The point at these distances from two others, on the side that they face when seen from the origin."""
    width = abs(left - right)
    along = (to_right**2 - to_left**2 + width**2) / (2 * width)
    return right + (left - right) / width * complex(along, -np.sqrt(max(to_right**2 - along**2, 0.0)))


@kernel
def _sightlines(
    faces: np.ndarray, twins: np.ndarray, sides: np.ndarray, cosine: float
) -> tuple[np.ndarray, np.ndarray]:
    """`sides` are the lengths of the faces' sides. The eye is at the origin of the complex plane."""
    ends, lengths, count = np.empty((8 * faces.size, 2), np.int64), np.empty(8 * faces.size), 0
    starts = faces.ravel()
    for first in range(faces.size):
        face = first - first % 3
        after, before = face + (first + 1) % 3, face + (first + 2) % 3
        if sides[first] == 0:
            continue
        if count + _MOST_FACES > len(lengths):
            ends, lengths = np.concatenate((ends, ends)), np.concatenate((lengths, lengths))
        width = 1j * sides[first]
        eye = _apex(0j, width, sides[before], sides[after])
        # Each gap: the side to cross and its right-hand vertex, where its ends lie, and the rays that bound the view.
        gaps = [(first, starts[first], -eye, width - eye, -eye, width - eye)]
        for crossed in range(_MOST_FACES):
            if crossed == len(gaps):
                break
            side, on_right, right, left, right_ray, left_ray = gaps[crossed]
            twin, turn = twins[side], right_ray.conjugate() * left_ray
            if twin < 0 or sides[twin] == 0 or left == right or (crossed and turn.real > cosine * abs(turn)):
                continue
            onward, back = twin - twin % 3 + (twin + 1) % 3, twin - twin % 3 + (twin + 2) % 3
            right_side, left_side = (back, onward) if starts[twin] == on_right else (onward, back)
            far = _apex(left, right, sides[left_side], sides[right_side])
            past_right, short_of_left = (right_ray.conjugate() * far).imag > 0, (far.conjugate() * left_ray).imag > 0
            if past_right and short_of_left:
                ends[count, 0], ends[count, 1], lengths[count] = starts[before], starts[back], abs(far)
                count += 1
            if past_right:
                gaps.append((right_side, on_right, right, far, right_ray, far if short_of_left else left_ray))
            if short_of_left:
                gaps.append((left_side, starts[back], far, left, far if past_right else right_ray, left_ray))
    return ends[:count], lengths[:count]


def sightline_graph(vertices: np.ndarray, faces: np.ndarray) -> Graph:
    sides = face_sides(faces)
    side_lengths, twins = link_lengths(vertices, sides), side_twins(faces, len(vertices))
    ends, lengths = _sightlines(np.ascontiguousarray(faces), twins, side_lengths, np.cos(WIDEST_GAP))
    return link_graph(vertices, np.concatenate([sides, ends]), np.concatenate([side_lengths, lengths]))
