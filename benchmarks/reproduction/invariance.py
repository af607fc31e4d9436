"""Invariant transport's two experiments: a transformed cloud under noise, and translation between embedding tables."""

import numpy as np
from matplotlib.figure import Figure
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

import shapematch
from reproduction import random_orthogonal, table
from shapematch.transport.invariant.retrieval import csls_neighbours

NOISES = 0, 0.05, 0.1, 0.2, 0.3
SOLVERS = "classic", "oracle", "p = ∞", "p = 2"
WORDS, DIMENSION, TOPICS = 5000, 300, 200


def classic(source, target):
    return linear_sum_assignment(cdist(source, target, "sqeuclidean"))[1]


def accuracies(seed, noise, stretched, count=100):
    """The share of a shuffled, transformed cloud that each solver finds again. The oracle is told the map."""
    rng = np.random.default_rng(seed)
    source = rng.exponential(size=(count, 3)) * [1.5, 1, 0.7]
    source -= source.mean(axis=0)
    matrix = random_orthogonal(3, rng)
    if stretched:
        matrix = matrix * [1.5, 0.75, 0.43] @ random_orthogonal(3, rng)  # of the same Frobenius norm
    order = rng.permutation(count)
    target = (source @ matrix.T + noise * rng.normal(size=source.shape))[order]
    found = [classic(source, target), classic(source @ matrix.T, target)]
    found += [shapematch.couple(source, target, "invariant", p=p).assignment for p in (np.inf, 2)]
    return [100 * (order[images] == np.arange(count)).mean() for images in found]


def under_noise(settings):
    clean = np.array([accuracies(seed, 0, False, 500) for seed in range(20)])
    yield table(
        ["500 points, 20 seeds", *SOLVERS], [[of.__name__, *of(clean, axis=0).round(1)] for of in (np.min, np.max)]
    )
    drawing, rows = Figure((9, 3.4), 100, layout="constrained"), []
    for axes, name in zip(drawing.subplots(1, 2, sharey=True), ("orthogonal", "stretched"), strict=True):
        runs = np.array([[accuracies(seed, noise, name == "stretched") for seed in range(5)] for noise in NOISES])
        for solver, values in zip(SOLVERS, runs.transpose(2, 0, 1), strict=True):
            axes.errorbar(NOISES, values.mean(axis=1), values.std(axis=1), label=solver, capsize=3)
            rows.append([name, solver, *(f"{mean:.0f}" for mean in values.mean(axis=1))])
        axes.set(title=f"{name} map", xlabel="noise σ")
    drawing.axes[0].set_ylabel("points recovered, %")
    drawing.legend(*axes.get_legend_handles_labels(), loc="outside right center")
    drawing.savefig(settings.output / "papers-noise.png")
    yield table(["true map", "solver", *(f"σ = {noise}" for noise in NOISES)], rows)
    yield "![Recovery under noise](papers-noise.png)"


def embedding_tables(noise, rng):
    """Two noisy, unit-length views of the same words, in topics of Zipf sizes, with a decaying spectrum."""
    spectrum, sizes = np.arange(1, DIMENSION + 1) ** -0.4, 1 / np.arange(1, TOPICS + 1)
    topics = rng.normal(size=(TOPICS, DIMENSION))[rng.choice(TOPICS, WORDS, p=sizes / sizes.sum())]
    meanings = (topics + rng.normal(size=topics.shape)) / np.sqrt(2)
    views = (meanings + noise * rng.normal(size=(2, *meanings.shape))) * spectrum
    return views / np.linalg.norm(views, axis=2, keepdims=True)


def retrieval(settings):
    rows = []
    for noise in (0.3, 0.6, 0.8):
        rng = np.random.default_rng(0)
        source, aligned = embedding_tables(noise, rng)
        order, turn = rng.permutation(WORDS), random_orthogonal(DIMENSION, rng)
        target = aligned[order] @ turn
        found = [csls_neighbours(source, target), csls_neighbours(source @ turn, target)]
        found += [shapematch.couple(source, target, "invariant", first_stage=size).retrieve() for size in (WORDS, 2000)]
        rows.append([noise, *(f"{100 * (order[images[:, 0]] == np.arange(WORDS)).mean():.1f}" for images in found)])
    yield table(["noise", "no map", "true map", "invariant, one stage", "invariant, first stage of 2,000"], rows)
