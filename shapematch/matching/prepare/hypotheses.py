"""Mend the two mistakes that the network makes with confidence: a limb for its twin, and a lump for a body."""

from dataclasses import replace

import numpy as np

from shapematch.geometry.proxy import Proxy
from shapematch.matching.prepare.embedding import Embedding

REFLECTION = np.array([-1, 1, 1], np.float32)  # of canonical coordinates, from left to right
LONE_SHARE, OFF_CENTRE = 0.2, 0.1  # of the body's area, and the least canonical x of a limb's middle
TWIN_CHANCE = 0.05
NEARLY_WHOLE, WHOLE_BODY_SPREAD = 0.9, 0.15  # a share, and the most spread that a true whole body usually has
LIMBLESS = 0.95  # the share of the area that faces away from the centre; a stout body's is about 0.8


def without_mistaken_body(embedding: Embedding, proxy: Proxy) -> Embedding:
    """A compact bone taken for a body would never be mirrored."""
    if embedding.share < NEARLY_WHOLE or embedding.spread.mean() < WHOLE_BODY_SPREAD:
        return embedding
    outward = np.average(np.einsum("nd,nd->n", proxy.points, proxy.facing) > 0, weights=proxy.areas)
    return replace(embedding, known=0.0) if outward > LIMBLESS else embedding


def with_rival_hypotheses(embedding: Embedding) -> Embedding:
    """Add the likeliest reading moved to the other side. A second reflection, across either of the limb's own short
    axes, gives it back its handedness. Turning larger pieces end for end in this way loses more pairs than it finds."""
    twin = embedding.coordinates[0] * REFLECTION
    middle = twin.mean(axis=0)
    if embedding.share > LONE_SHARE or abs(middle[0]) < OFF_CENTRE:
        return embedding
    offsets = twin - middle
    twins = [twin - 2 * np.outer(offsets @ axis, axis) for axis in np.linalg.eigh(offsets.T @ offsets)[1].T[:2]]
    chances = np.r_[embedding.chances * (1 - 2 * TWIN_CHANCE), TWIN_CHANCE, TWIN_CHANCE]
    return replace(embedding, coordinates=np.concatenate([embedding.coordinates, twins]), chances=chances)
