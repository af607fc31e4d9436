"""Spaces and checks shared by the transport tests."""

import numpy as np
from numpy.testing import assert_allclose
from scipy import sparse

from shapematch.transport import Space


def cloud(count, seed, dimension=3):
    """Lopsided, so that it has no symmetry."""
    return np.random.default_rng(seed).exponential(size=(count, dimension)) * np.arange(1, dimension + 1)


def weighted(count, seed, dimension=3):
    return Space(cloud(count, seed, dimension), weights=np.random.default_rng(seed + 99).uniform(0.2, 1, count))


def orthogonal(dimension, seed, sign=1):
    matrix = np.linalg.qr(np.random.default_rng(seed).normal(size=(dimension, dimension))).Q
    matrix[0] *= sign * np.sign(np.linalg.det(matrix))
    return matrix


def shuffled(points, seed):
    """The rows in another order, and where each of them went."""
    order = np.random.default_rng(seed).permutation(len(points))
    return points[order], np.argsort(order)


def dense(plan):
    return plan.toarray() if sparse.issparse(plan) else plan


def four_index_loss(plan, source, target):
    gaps = source.between()[:, None, :, None] - target.between()[None, :, None, :]
    return np.einsum("ijkl,ij,kl->", gaps**2, dense(plan), dense(plan))


def assert_feasible(coupling):
    assert coupling.plan.min() >= 0
    assert_allclose(coupling.plan.sum(axis=1), coupling.source.weights, rtol=0, atol=1e-12)
    assert_allclose(coupling.plan.sum(axis=0), coupling.target.weights, rtol=0, atol=1e-12)
