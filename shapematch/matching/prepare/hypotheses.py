"""Readings of a piece that the network may overlook, though it is sure of its own."""

from dataclasses import replace

import numpy as np

from shapematch.matching.prepare.embedding import Embedding

REFLECTION = np.array([-1, 1, 1], np.float32)  # of canonical coordinates, from left to right
HALF_TURN = np.array([-1, 1, -1], np.float32)  # from head to tail
LONE_SHARE, PIECE_SHARE = 0.2, 0.7  # of the body's area: a limb or a head has less than the first
OFF_CENTRE = 0.1  # the least canonical x of a limb's middle
CHANCE = 0.05


def _twins(limb: np.ndarray) -> list[np.ndarray]:
    """On the body's other side. A second reflection, across either of its short axes, gives it back its handedness."""
    twin = limb * REFLECTION
    offsets = twin - twin.mean(axis=0)
    return [twin - 2 * np.outer(offsets @ axis, axis) for axis in np.linalg.eigh(offsets.T @ offsets)[1].T[:2]]


def with_rival_hypotheses(embedding: Embedding) -> Embedding:
    """A lone limb looks much like its twin, and a piece of a trunk like the same piece end for end."""
    likeliest = embedding.coordinates[0]
    if embedding.share > PIECE_SHARE:
        return embedding
    is_limb = embedding.share < LONE_SHARE and abs(likeliest[:, 0].mean()) > OFF_CENTRE
    rivals = _twins(likeliest) if is_limb else [likeliest * HALF_TURN]
    chances = np.r_[embedding.chances * (1 - CHANCE * len(rivals)), [CHANCE] * len(rivals)]
    return replace(embedding, coordinates=np.concatenate([embedding.coordinates, rivals]), chances=chances)
