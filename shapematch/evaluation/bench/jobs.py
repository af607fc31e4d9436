"""The units of work, and what comes of them. A job holds its own data, so a cluster needs no shared disk."""

from dataclasses import dataclass, field

import numpy as np

from shapematch.arguments import require_count, require_flag, require_number, require_positive
from shapematch.evaluation.bench.benchmark import Benchmark, Pair
from shapematch.evaluation.bench.methods import Method
from shapematch.evaluation.labels import LabelTruth
from shapematch.evaluation.records import FORMAT, digest, shape_digest
from shapematch.evaluation.scores import Score
from shapematch.evaluation.truth import Truth
from shapematch.shape import Shape

LONGEST_TIMEOUT = 1e6
TILE = 16  # jobs are ordered in squares of this many sources and targets, so that a worker can keep them all


@dataclass(frozen=True)
class Settings:
    seed: int = 0
    shuffle: bool = True
    each_way: bool = False  # match both directions of a pair, rather than invert one
    timeout: float = 600.0  # seconds for one pair

    def __post_init__(self) -> None:
        require_count(0, seed=self.seed)
        require_flag(shuffle=self.shuffle, each_way=self.each_way)
        require_positive(timeout=self.timeout)
        require_number(0, LONGEST_TIMEOUT, timeout=self.timeout)
        for name, kind in ("seed", int), ("shuffle", bool), ("each_way", bool), ("timeout", float):
            object.__setattr__(self, name, kind(getattr(self, name)))  # JSON and SQLite take no NumPy numbers


@dataclass(frozen=True)
class Specimen:
    """A shape that equals any other of the same name and content, so that workers can cache by it."""

    name: str
    digest: str
    shape: Shape = field(compare=False)

    @classmethod
    def of(cls, shape: Shape) -> "Specimen":
        return cls(shape.name, shape_digest(shape), shape)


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
    recipe: tuple = ()
    if method.kind != "maps":
        recipe = method.name, sorted(method.options.items()), settings.seed, settings.shuffle
    places = {name: place for place, name in enumerate(benchmark.layout.shapes)}
    jobs = []
    for pair in sorted(benchmark.truths, key=lambda pair: [places[name] // TILE for name in pair]):
        back, ends = (pair[1], pair[0]), [specimens[name] for name in pair]
        is_shared = inverts and back != pair and back in benchmark.truths
        if is_shared and places[pair[0]] > places[pair[1]]:
            continue
        inputs = FORMAT, code, recipe, benchmark.protocol.name, pair, *(end.digest for end in ends), given.get(pair)
        truths = {way: benchmark.truths[way] for way in ([pair, back] if is_shared else [pair])}
        goals = tuple(Goal(digest(*inputs, way, *truth.arrays()), way, truth) for way, truth in truths.items())
        jobs.append(Job(method, settings, benchmark.protocol.name, ends[0], ends[1], goals, given.get(pair)))
    return jobs
