"""The stages of a collection: a template, a route to each shape, the mean shape, and smooth maps from the mean.

Each match is stored under a digest of all that it depends on, so a rerun does only what is new.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from shapematch.arguments import Progress
from shapematch.errors import InputError
from shapematch.geometry.closest import closest_points
from shapematch.geometry.measures import lengths_of
from shapematch.io.digest import code_digest, digest
from shapematch.io.manifest import Manifest
from shapematch.matching.loading import unpack_map
from shapematch.matching.result import Match
from shapematch.tools.collection.mean import RunningMean
from shapematch.tools.collection.members import Member
from shapematch.tools.collection.routes import Route, Vote, choose_route
from shapematch.tools.collection.tasks import MapTask, Masked, describe_shape, find_route, prepare_once, refit_route
from shapematch.tools.study.options import without_masks
from shapematch.tools.study.samples import spread_vertices
from shapematch.tools.study.tasks import TaskMap
from shapematch.workers import TaskFailure

PREFIX = "collection/cache/"
SAMPLES = 1000
_MEAN_ROUNDS, _MOST_IN_MEAN = 2, 24


@dataclass
class Solver:
    """Shapes go by their numbers in `members`. One that fails moves to `failures`."""

    members: dict[int, Member]
    options: Mapping[str, Any]  # of `match`
    manifest: Manifest
    map_tasks: TaskMap
    progress: Progress
    failures: dict[int, str] = field(default_factory=dict)
    used: set[str] = field(default_factory=set)  # the keys of the stored results that this run rests on

    def describe_shapes(self, template: int | None) -> None:
        """`template` is the one that `source_mask` is for, if the user named it."""
        keys = {number: self._key("shape", self._identity(number, number == template)) for number in self.members}
        waiting = [number for number, key in keys.items() if not self.manifest.get(PREFIX + key)]
        tasks = ((number, self._masked(number, number == template)) for number in waiting)
        for (number, _), quantiles in self._run("reading the shapes", (0.0, 0.1), describe_shape, tasks, len(waiting)):
            self.manifest.put(PREFIX + keys[number], {"quantiles": quantiles.tolist()})
        stored = {number: self.manifest.get(PREFIX + keys[number]) or {} for number in self.members}
        self._quantiles = {number: np.array(record["quantiles"]) for number, record in stored.items()}

    def most_typical(self) -> int:
        """Of those that have landmarks, if any has."""
        guided = [number for number, member in self.members.items() if member.guides is not None]
        everyone = np.array(list(self._quantiles.values()))
        return min(guided or self.members, key=lambda number: lengths_of(everyone - self._quantiles[number]).sum())

    def set_template(self, number: int) -> None:
        self.template, self._source = number, self._masked(number, True)
        self.samples = spread_vertices(prepare_once(self._source), SAMPLES)

    def find_routes(self, detours: int) -> dict[int, Vote]:
        """The direct map to each shape, checked by way of its nearest well-matched neighbours until two routes agree.

        A shape that is far from the template is reached through nearer ones, one more step in each round.
        """
        routes: dict[int, list[Route]] = {number: [] for number in self.members if number != self.template}
        votes, tried = dict[int, Vote](), {number: list[int]() for number in routes}
        wanted: dict[int, int | None] = dict.fromkeys(routes)
        stage, span, trusted = "matching the template", (0.1, 0.35), set[int]()
        while wanted:
            for number, route in self._fetch_routes(wanted, votes, stage, span):
                routes[number].append(route)
            votes = {number: choose_route(found) for number, found in routes.items() if number in self.members}
            earlier, trusted = trusted, {number for number, vote in votes.items() if not vote.poor}
            wanted = {}
            for number, vote in votes.items():
                if vote.is_confirmed or not detours or (self.members[number].guides is not None and not vote.poor):
                    continue
                # With its detours spent, a shape that is still lost tries one of those that have just been reached.
                usable = trusted if len(tried[number]) < detours else trusted - earlier if vote.poor else set()
                if usable := usable - {number, *tried[number]}:
                    wanted[number] = via = self._most_alike(number, sorted(usable))
                    tried[number].append(via)
            stage, span = "checking by detours", (span[1], (span[1] + 0.65) / 2)
        return votes

    def fit_maps(self, votes: dict[int, Vote]) -> dict[int, str]:
        """The key of each shape's final map: from the mean shape, or from the template where there is no sound mean."""
        trusted = [number for number, vote in votes.items() if not vote.poor]
        some = sorted(trusted, key=lambda number: self.members[number].content)[:_MOST_IN_MEAN]
        source = self._source
        for start in np.linspace(0.65, 0.75, _MEAN_ROUNDS if len(some) > 1 else 0, endpoint=False):
            keys = self._refit(
                "iterating the mean", (start, start + 0.05), source, {each: votes[each] for each in some}
            )
            if (mean := self._average(source, keys)).is_shrunk:
                break
            key = self._key("mean", source.key, list(keys.values()))
            source = Masked(key, self._source.shape.with_vertices(mean.vertices), self._source.mask)
        return self._refit("fitting the maps", (0.75, 0.95), source, votes)

    def _average(self, source: Masked, keys: dict[int, str]) -> RunningMean:
        """Of the template and these stored maps."""
        template, mean = self._source.shape, RunningMean(source.shape.vertices, self.samples)
        mean.add(Match.from_map(template, template, np.arange(len(template.vertices))))
        for number, key in keys.items():
            mean.add(unpack_map(self.manifest.arrays(PREFIX + key), template, self.members[number].load()))
        return mean

    def _fetch_routes(
        self, wanted: dict[int, int | None], votes: dict[int, Vote], stage: str, span: tuple[float, float]
    ) -> Iterator[tuple[int, Route]]:
        """To each shape, by way of the one that `wanted` gives for it, or directly."""

        def make_task(number: int, via: int | None) -> MapTask:
            target = self._masked(number)
            if via is None:
                return MapTask(keys[number], number, self._source, target, self._options(self._source, number))
            start = self.manifest.arrays(PREFIX + votes[via].route.key)
            return MapTask(keys[number], number, self._source, target, without_masks(self.options), start, vias[via]())

        vias = {via: self._loader(via) for via in wanted.values() if via is not None}
        keys = {
            number: self._key("route", self._pair_key(self._source, number), via is not None and votes[via].route.key)
            for number, via in wanted.items()
        }
        waiting = [number for number, key in keys.items() if not self.manifest.get(PREFIX + key)]
        tasks = (make_task(number, wanted[number]) for number in waiting)
        for task, (arrays, route) in self._run(stage, span, find_route, tasks, len(waiting)):
            record = {"ends": route.ends.tolist(), "mirrored": route.mirrored, "reliability": route.reliability}
            self.manifest.put(PREFIX + task.key, record, arrays)
        for number, key in keys.items():
            if saved := self.manifest.get(PREFIX + key):
                yield number, Route(key, np.array(saved["ends"]), saved["mirrored"], saved["reliability"])

    def _refit(self, stage: str, span: tuple[float, float], source: Masked, votes: dict[int, Vote]) -> dict[int, str]:
        """Fit `source` to each shape from its route, and give the keys of the maps."""

        def make_task(number: int) -> MapTask:
            start, options = self.manifest.arrays(PREFIX + votes[number].route.key), self._options(source, number)
            target, reliability = self._masked(number), votes[number].reliability
            return MapTask(keys[number], number, source, target, options, start, reliability=reliability)

        keys = {
            number: self._key("refit", self._pair_key(source, number), vote.route.key, vote.reliability)
            for number, vote in votes.items()
            if number in self.members
        }
        waiting = [number for number, key in keys.items() if not self.manifest.get(PREFIX + key)]
        for task, arrays in self._run(stage, span, refit_route, map(make_task, waiting), len(waiting)):
            self.manifest.put(PREFIX + task.key, {"map": True}, arrays)
        return {number: key for number, key in keys.items() if number in self.members}

    def _run(
        self, stage: str, span: tuple[float, float], function: Callable[[Any], Any], tasks: Iterable[Any], count: int
    ) -> Iterator[tuple[Any, Any]]:
        self.progress(stage, span[0])
        for done, (task, result) in enumerate(self.map_tasks(function, tasks), 1):
            self.progress(f"{stage}: {done:,} of {count:,}", span[0] + (span[1] - span[0]) * done / count)
            if isinstance(result, TaskFailure):
                number = task.number if isinstance(task, MapTask) else task[0]
                member = self.members.pop(number)
                self.failures[number] = (
                    f"{member.files[0] if member.files else member.name}: cannot be matched: {result}"
                )
            else:
                yield task, result
        if len(self.members) < 2:
            raise InputError(f"fewer than two shapes are left; {next(iter(self.failures.values()))}")

    def _options(self, source: Masked, number: int) -> dict[str, Any]:
        """With the shape's landmarks as pins. On the mean, the template's lie in the same triangles."""
        ours, theirs, template = self.members[self.template].guides, self.members[number].guides, self._source.shape
        if ours is None or theirs is None or not (both := ours.present & theirs.present).any():
            return without_masks(self.options)
        on_source = closest_points(template.vertices, template.faces, ours.points[both]) @ source.shape.vertices
        return without_masks(self.options) | {"pins": np.stack([on_source, theirs.points[both]], axis=1)}

    def _most_alike(self, number: int, others: list[int]) -> int:
        return others[
            lengths_of(np.array([self._quantiles[each] for each in others]) - self._quantiles[number]).argmin()
        ]

    def _mask(self, is_template: bool) -> object:
        return self.options.get("source_mask" if is_template else "target_mask")

    def _identity(self, number: int, is_template: bool = False) -> str:
        return digest(self.members[number].content, self._mask(is_template))

    def _masked(self, number: int, is_template: bool = False) -> Masked:
        return Masked(self._identity(number, is_template), self.members[number].load(), self._mask(is_template))

    def _loader(self, number: int) -> Callable[[], Masked]:
        """It still works once that shape has failed in a task of its own."""
        identity, member = self._identity(number), self.members[number]
        return lambda: Masked(identity, member.load(), self._mask(False))

    def _pair_key(self, source: Masked, number: int) -> str:
        guides = self.members[self.template].guides, self.members[number].guides
        return digest(source.key, self._identity(number), guides, without_masks(self.options))

    def _key(self, *parts: object) -> str:
        self.used.add(key := digest(code_digest(), *parts))
        return key
