"""The units of work, and what comes of them. A job holds its own data, so a cluster needs no shared disk."""

from dataclasses import dataclass, field

import numpy as np

from shapematch.evaluation.bench.benchmark import Benchmark, Pair
from shapematch.evaluation.bench.methods import Method
from shapematch.evaluation.labels import LabelTruth
from shapematch.evaluation.records import FORMAT, digest
from shapematch.evaluation.scores import Score
from shapematch.evaluation.truth import Truth
from shapematch.shape import Shape

TILE = 16  # jobs are ordered in squares of this many sources and targets, so that a worker can keep them all


@dataclass(frozen=True)
class Settings:
    seed: int = 0
    shuffle: bool = True
    each_way: bool = False  # match both directions of a pair, rather than invert one
    timeout: float = 600.0  # seconds for one pair


@dataclass(frozen=True)
class Specimen:
    """A shape that equals any other of the same name and content, so that workers can cache by it."""

    name: str
    digest: str
    shape: Shape = field(compare=False)

    @classmethod
    def of(cls, shape: Shape) -> "Specimen":
        return cls(shape.name, digest(shape.vertices, shape.faces), shape)


@dataclass(frozen=True, eq=False)
class Goal:
    """One row of the results. `key` is a digest of all that the row depends on."""

    key: str
    pair: Pair
    truth: Truth | LabelTruth


@dataclass(frozen=True, eq=False)
class Job:
    """Map the source to the target. A second goal is for the way back, which is the first map's inverse."""

    method: Method
    settings: Settings
    protocol: str
    source: Specimen
    target: Specimen
    goals: tuple[Goal, ...]
    given: np.ndarray | str | None = None  # from a folder: the map, or why there is none


@dataclass(frozen=True, eq=False)
class Outcome:
    """A score, or the reason why there is none."""

    score: Score | None = None
    failure: str = ""
    seconds: float | None = None  # of the method alone
    vertex_map: np.ndarray | None = None


def plan_jobs(
    benchmark: Benchmark,
    specimens: dict[str, Specimen],
    method: Method,
    code: str,
    settings: Settings,
    given: dict[Pair, np.ndarray | str],
) -> list[Job]:
    """`code` is the digest of the method's source."""
    inverts = method.kind == "ours" and method.name == "auto" and not method.options and not settings.each_way
    recipe = (
        () if method.kind == "maps" else (method.name, sorted(method.options.items()), settings.seed, settings.shuffle)
    )
    places = {name: place for place, name in enumerate(benchmark.layout.shapes)}
    jobs = []
    for pair in sorted(benchmark.truths, key=lambda pair: [places[name] // TILE for name in pair]):
        back, ends = (pair[1], pair[0]), [specimens[name] for name in pair]
        is_shared = inverts and back != pair and back in benchmark.truths
        if is_shared and places[pair[0]] > places[pair[1]]:
            continue
        inputs = FORMAT, code, recipe, benchmark.protocol.name, pair, *(end.digest for end in ends), given.get(pair)
        goals = tuple(
            Goal(digest(*inputs, way, *benchmark.truths[way].arrays()), way, benchmark.truths[way])
            for way in (pair, back)[: 1 + is_shared]
        )
        jobs.append(Job(method, settings, benchmark.protocol.name, ends[0], ends[1], goals, given.get(pair)))
    return jobs
