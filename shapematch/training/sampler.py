"""The examples of a collection, made once and kept in memory, and the pairs that are drawn from them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from shapematch.arguments import Progress
from shapematch.training.collection import Group, GroupMember
from shapematch.training.examples import TrainingExample, build_example, drop_hints

Pool = list[list[TrainingExample]]  # for each shape of one group, its examples in one metric
ExamplePair = tuple[TrainingExample, TrainingExample]

_STRAIGHT_FACTOR = 8  # straight examples are that much cheaper to make
_VALIDATION_PAIRS = 24  # of each pool


@dataclass(frozen=True)
class PairSampler:
    training: list[Pool]
    validation: list[ExamplePair]

    def draw(self, count: int, random: np.random.Generator) -> list[ExamplePair]:
        """A pool's chance grows with the root of its size, so a rare kind is neither lost nor learned by heart."""
        chances = np.sqrt([sum(map(len, pool)) for pool in self.training])
        chosen = random.choice(len(chances), count, p=chances / chances.sum())
        return [drop_hints(_draw_pair(self.training[index], random), random) for index in chosen]


def build_sampler(groups: Sequence[Group], views: int, seed: int, progress: Progress) -> PairSampler:
    """Each group gives at least `views` geodesic examples and 8 times as many straight ones to train on."""
    training, validation, done = [], [], 0
    held_out = [group.validation[: 2 * _VALIDATION_PAIRS] for group in groups]
    total = sum(len(group.training) for group in groups) + sum(map(len, held_out))

    def build_pools(members: Sequence[GroupMember], counts: tuple[int, int], random: np.random.Generator) -> list[Pool]:
        nonlocal done
        straight, geodesic = [], []
        for place, member in enumerate(members):
            progress(f"reading {member.name}", done / total)
            shape, done = member.load(), done + 1
            shares = [len(range(place, count, len(members))) for count in counts]
            straight.append([build_example(shape, False, random) for _ in range(max(shares[0], 1))])
            geodesic.append([build_example(shape, True, random) for _ in range(max(shares[1], len(shape.faces) > 0))])
        return [straight, [examples for examples in geodesic if examples]]

    for number, group in enumerate(groups):
        random, pairs = np.random.default_rng([seed, 0, number]), min(_VALIDATION_PAIRS, views)
        training += build_pools(group.training, (_STRAIGHT_FACTOR * views, views), random)
        for pool in build_pools(held_out[number], (2 * pairs, 2 * pairs), random):
            validation += [_draw_pair(pool, random) for _ in range(pairs)]
    return PairSampler(training, validation)


def _draw_pair(pool: Pool, random: np.random.Generator) -> ExamplePair:
    source, target = (pool[shape] for shape in random.choice(len(pool), 2, replace=False))
    return source[random.integers(len(source))], target[random.integers(len(target))]
