"""Pairs with a known answer: procedural ones, those of benchmark folders, and pairs that have nothing in common."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import cycle, islice
from pathlib import Path

import numpy as np
from numpy.random import Generator

from shapematch.evaluation import Truth, open_benchmark
from shapematch.figures import zoo
from shapematch.shape import Shape

# The two lengths share no factor, so every plan meets every damage.
PLANS = *("biped", "quadruped", "unknown") * 2, "bird", "fish", "insect", "aircraft", "toy", "bust", "unknown"
REAL_DAMAGES = ("cut", "cut"), ("seal", "seal"), ("view", "whole")
DAMAGES = (
    *REAL_DAMAGES,
    *((each, each) for each in ("whole", "pierce", "scatter", "blur")),
    ("whole", "amputate"),
    ("whole", "whole"),
)
UNRELATED_PLANS = "unknown", "fish", "unknown", "aircraft", "bird", "unknown", "insect", "bust"
STOUT_PLANS = "bird", "toy", "bust"
LEAST_KEPT, LEAST_SHARED = 0.45, 0.3  # of a damaged shape's area, and of the source's true points


@dataclass(frozen=True)
class ScorerExample:
    group: str  # the set that it belongs to
    source: Shape
    target: Shape
    truth: Truth | None  # None where no map is right
    blind: bool = False  # matched without the embedding, to stand for the bodies that it does not know


def procedural_examples(count: int) -> Iterator[ScorerExample]:
    for seed, plan, damages in zip(range(count), cycle(PLANS), cycle(DAMAGES)):
        pair = zoo.draw_pair(seed, plan, damages, same_body=seed % 5 < 2, fused=seed % 7 == 0)
        if max(pair.source_overlap.mean(), pair.target_overlap.mean()) > LEAST_SHARED:
            shared = np.flatnonzero(pair.source_overlap)
            truth = Truth(shared, pair.true_map[shared], overlap=pair.source_overlap)
            yield ScorerExample("procedural", pair.source.shape, pair.target.shape, truth)


def damaged(shape: Shape, damage: str, random: Generator) -> tuple[Shape, np.ndarray]:
    """With one of the zoo's damages; also the new number of each vertex, or -1 for those that are gone."""
    numbers = np.arange(len(shape.vertices))
    whole = zoo.ZooShape("unknown", shape.vertices, shape.faces, np.c_[numbers, numbers, numbers], numbers < 0)
    tries = (zoo.DAMAGES[damage](whole, random) for _ in range(20))
    piece = next((each for each in tries if each.share > LEAST_KEPT or damage == "view"), whole)
    renamed = np.full(len(numbers), -1)
    renamed[piece.coordinates[~piece.foreign, 0].astype(int)] = np.flatnonzero(~piece.foreign)
    return piece.shape.replace(name=shape.name), renamed


def _damaged_example(example: ScorerExample, damages: tuple[str, str], random: Generator) -> Iterator[ScorerExample]:
    assert example.truth
    (source, ours), (target, theirs) = map(damaged, (example.source, example.target), damages, (random, random))
    rows, columns = ours[example.truth.source], theirs[example.truth.target]
    shared = (rows >= 0) & (columns >= 0)
    if shared.sum() > max(LEAST_SHARED * (rows >= 0).sum(), 2):
        yield ScorerExample(example.group, source, target, Truth(rows[shared], columns[shared]))


def folder_examples(folder: Path, count: int) -> Iterator[ScorerExample]:
    """The first pairs of a benchmark. Closed ones are also damaged, and every fourth is also matched blind."""
    benchmark, random = open_benchmark(folder), np.random.default_rng(0)
    for number, ((source, target), truth) in enumerate(islice(benchmark.truths.items(), count)):
        if isinstance(truth, Truth):
            yield (example := ScorerExample(benchmark.name, benchmark.shapes[source], benchmark.shapes[target], truth))
            if number % 4 == 0:
                yield replace(example, blind=True)
            if all(len(shape.faces) > 1.99 * len(shape.vertices) for shape in (example.source, example.target)):
                yield from _damaged_example(example, REAL_DAMAGES[number % len(REAL_DAMAGES)], random)


def unrelated_examples(shapes: list[Shape], count: int) -> Iterator[ScorerExample]:
    """Each of the shapes in turn against a procedural thing of another kind; two in three are matched blind."""
    for seed, shape, plan in zip(range(count), cycle(shapes), cycle(UNRELATED_PLANS)):
        if shape.name != plan:
            other = zoo.draw_specimen(seed, plan).shape
            source, target = (shape, other) if seed % 2 else (other, shape)
            yield ScorerExample("unrelated", source, target, None, blind=seed % 3 > 0)
        if plan != "unknown":  # stout things fit each other best, so they are the hardest to tell
            stout = zoo.draw_specimen(seed, "unknown").shape, zoo.draw_specimen(seed, STOUT_PLANS[seed % 3]).shape
            yield ScorerExample("unrelated", *stout, None, blind=True)
