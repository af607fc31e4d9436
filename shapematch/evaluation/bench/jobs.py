"""The units of work, and what comes of them. A job holds its own data, so a cluster needs no shared disk."""

from dataclasses import dataclass, field

import numpy as np

from shapematch.arguments import require_count, require_flag, require_number, require_positive
from shapematch.evaluation.bench.benchmark import Benchmark
from shapematch.evaluation.bench.imports import Imports
from shapematch.evaluation.bench.layout import Pair
from shapematch.evaluation.bench.methods import MethodSpec
from shapematch.evaluation.labels import LabelTruth
from shapematch.evaluation.scores import Score
from shapematch.evaluation.truth import Truth
from shapematch.io.digest import digest
from shapematch.shape import Shape

LOST, RIGHT = 0.10, 0.05  # a pair whose mean error is over the first is lost, and one under the second is right
LONGEST_TIMEOUT = 1e6
TILE = 16  # jobs are ordered in squares of this many sources and targets, so that a worker can keep them all


@dataclass(frozen=True)
class RunSettings:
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
class HashedShape:
    """A shape that equals any other of the same name and content, so that workers can cache by it."""

    name: str
    digest: str
    shape: Shape = field(compare=False)

    @classmethod
    def of(cls, shape: Shape) -> "HashedShape":
        return cls(shape.name, digest(shape), shape)


@dataclass(frozen=True, eq=False)
class Direction:
    """One way of a pair, and one row of the results. `key` is a digest of all that the row depends on."""

    key: str
    pair: Pair
    truth: Truth | LabelTruth


@dataclass(frozen=True, eq=False)
class Job:
    """Map the source to the target. A second direction is for the way back, which is the first map's inverse."""

    method: MethodSpec
    settings: RunSettings
    protocol: str
    source: HashedShape
    target: HashedShape
    directions: tuple[Direction, ...]
    given: np.ndarray | str | None = None  # from a folder: the map, or why there is none


@dataclass(frozen=True)
class Verdict:
    """What a Match says of itself."""

    reliability: float
    poor: bool
    mirrored: bool


@dataclass(frozen=True, eq=False)
class Prediction:
    """A method's answer, in the files' own vertex order."""

    vertex_map: np.ndarray
    overlap: np.ndarray  # (n_source,) the vertices said to have a counterpart
    seconds: float | None = None
    verdict: Verdict | None = None


@dataclass(frozen=True, eq=False)
class PairOutcome:
    """A score, or the reason why there is none."""

    score: Score | None = None
    failure: str = ""
    seconds: float | None = None  # of the method alone
    vertex_map: np.ndarray | None = None
    verdict: Verdict | None = None
    imports: Imports = field(default_factory=dict)


def plan_jobs(
    benchmark: Benchmark,
    shapes: dict[str, HashedShape],
    method: MethodSpec,
    code: str,
    settings: RunSettings,
    given: dict[Pair, np.ndarray | str],
) -> list[Job]:
    """`code` is the digest of the method's source."""
    inverts = method.kind == "ours" and method.name == "auto" and not method.options and not settings.each_way
    recipe: tuple = ()
    if method.kind != "maps":
        recipe = method.name, repr(sorted(method.options.items())), settings.seed, settings.shuffle
    places = {name: place for place, name in enumerate(benchmark.layout.shapes)}
    jobs = []
    for pair in sorted(benchmark.truths, key=lambda pair: [places[name] // TILE for name in pair]):
        back, ends = (pair[1], pair[0]), [shapes[name] for name in pair]
        is_shared = inverts and back != pair and back in benchmark.truths
        if is_shared and places[pair[0]] > places[pair[1]]:
            continue
        inputs = digest(code, recipe, benchmark.protocol.name, pair, [end.digest for end in ends], given.get(pair))
        truths = {way: benchmark.truths[way] for way in ([pair, back] if is_shared else [pair])}
        directions = tuple(Direction(digest(inputs, way, truth), way, truth) for way, truth in truths.items())
        jobs.append(Job(method, settings, benchmark.protocol.name, ends[0], ends[1], directions, given.get(pair)))
    return jobs
