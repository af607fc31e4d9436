"""`match_collection`, and `correspond_specimens`, which does the same into a folder."""

import tempfile
import warnings
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from shapematch.arguments import Progress, as_path, as_progress, require, require_count, require_flag
from shapematch.errors import InputError
from shapematch.io.atomic import PathLike
from shapematch.io.manifest import Manifest
from shapematch.matching.loading import unpack_map
from shapematch.matching.result import Match
from shapematch.tools.collection.members import Member, list_members, read_members
from shapematch.tools.collection.outputs import check_collection_outputs, save_collection
from shapematch.tools.collection.result import Collection
from shapematch.tools.collection.solver import PREFIX, Solver
from shapematch.tools.collection.tasks import prepare_once
from shapematch.tools.study.folders import find_specimens
from shapematch.tools.study.options import essential_options, read_masks
from shapematch.tools.study.review import list_names
from shapematch.tools.study.tasks import open_task_map


def match_collection(
    shapes: Iterable[object],
    template: int | None = None,
    detours: int = 3,
    mirror: bool | Literal["auto"] = "auto",
    progress: Progress | None = None,
    *,
    landmarks: Any = None,
    workers: int | None = None,
    scheduler: str | None = None,
    **options: Any,
) -> Collection:
    """Match many shapes, or folders of them, so that their maps agree around cycles, in time linear in their number.

    The template (by default the most typical shape) is matched to each shape directly, and by way of up to `detours`
    shapes like that one. The map that most routes agree with is fitted again from the collection's mean shape.
    `landmarks` guide the maps: a folder of files named as the shapes, or a list with None for those that have none.
    `options` go to `match`; `source_mask` is the template's.
    """
    members, notes = list_members(shapes)
    options = _checked_options(members, template, detours, options | {"mirror": mirror})
    for note in notes:
        warnings.warn(note, stacklevel=2)
    read = read_members(members, landmarks)
    if error := next((each for each in read if isinstance(each, InputError)), None):
        raise error
    with tempfile.TemporaryDirectory() as scratch, open_task_map(workers, scheduler) as map_tasks:
        solver = Solver(_readable(read), read_masks(options), Manifest(scratch), map_tasks, as_progress(progress))
        collection = _solve(solver, members, template, None, detours)
        if collection.failures:
            raise InputError(next(iter(collection.failures.values())))
        return replace(collection, matches=list(collection.matches))


def correspond_specimens(
    shapes: PathLike | Iterable[PathLike],
    folder: PathLike,
    *,
    template: PathLike | None = None,
    detours: int = 3,
    landmarks: PathLike | None = None,
    pictures: bool = True,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Collection:
    """What `shapematch collection` does: `match_collection` on files and folders, written into `folder`.

    A specimen that fails is reported and the rest go on, a rerun does only what is new, and the maps stay on the disk
    until they are asked for.
    """
    require_flag(pictures=pictures)
    (paths, notes), manifest, progress = find_specimens(shapes, "shapes"), Manifest(folder), as_progress(progress)
    if template is not None:
        if (first := as_path(template, "template")).is_dir():
            raise InputError(f"{first}: is a folder, and a collection has one template; name a mesh, or leave it out")
        paths = [first, *(path for path in paths if path.resolve() != first.resolve())]
    members, number = [Member(path.stem, path) for path in paths], None if template is None else 0
    options = _checked_options(members, number, detours, options)
    check_collection_outputs(manifest, [member.name for member in members], paths)
    progress("reading the shapes", 0)
    read = read_members(members, landmarks)
    failures = {number: str(each) for number, each in enumerate(read) if isinstance(each, InputError)}
    earlier = (manifest.settings("collection") or {}).get("template")
    settings = {"shapes": [str(path) for path in paths[:1000]], "detours": detours, "landmarks": landmarks} | options

    def remember(name: str) -> None:
        manifest.save_settings("collection", {"template": name} | settings)

    with open_task_map(workers, scheduler) as map_tasks:
        solver = Solver(_readable(read), read_masks(options), manifest, map_tasks, progress, failures)
        collection = _solve(solver, members, number, earlier, detours, remember)
        progress("writing", 0.95)
        stale = save_collection(collection, folder, pictures, map_tasks)
    manifest.delete_others(PREFIX, solver.used)
    notes += [f"From an earlier run, and not in this correspondence: {list_names(stale)}"] * bool(stale)
    finished = replace(collection, notes=tuple(notes))
    vars(finished).update(specimens=collection.specimens, mean=collection.mean)  # each took a pass over the files
    return finished


def _checked_options(
    members: list[Member], template: int | None, detours: int, options: dict[str, Any]
) -> dict[str, Any]:
    if len(members) < 2:
        raise InputError("shapes: give at least two")
    require_count(0, detours=detours)
    require_count(0, len(members) - 1, template=0 if template is None else template)
    options = essential_options(options)
    require_flag(**{name: options[name] for name in ("mirror", "partial") if name in options})
    require(lambda pins: pins is None, "they are for one pair; give landmarks instead", pins=options.get("pins"))
    require(lambda number: not number, "a collection chooses its maps by vote", alternative=options.get("alternative"))
    if template is None and "source_mask" in options:
        raise InputError("source_mask: is the template's; name the template too")
    return options


def _readable(read: list[Member | InputError]) -> dict[int, Member]:
    return {number: each for number, each in enumerate(read) if isinstance(each, Member)}


@dataclass(frozen=True)
class _StoredMatches(Sequence[Match]):
    count_: int
    load: Callable[[int], Match]

    def __len__(self) -> int:
        return self.count_

    def __getitem__(self, number: Any) -> Any:
        chosen = range(self.count_)[number]
        return self.load(chosen) if isinstance(chosen, int) else list(map(self.load, chosen))


def _solve(
    solver: Solver,
    given: list[Member],
    template: int | None,
    earlier: str | None,
    detours: int,
    remember: Callable[[str], None] = lambda name: None,
) -> Collection:
    """`earlier` names the template of the last run, which is kept so that its matches still serve."""
    try:
        solver.describe_shapes(template)
        is_guided = any(member.guides is not None for member in solver.members.values())
        able = {
            each.name: number for number, each in solver.members.items() if each.guides is not None or not is_guided
        }
        if template in solver.failures:
            raise InputError(solver.failures[template])
        if template is not None and is_guided and solver.members[template].guides is None:
            raise InputError(f"{given[template].name}: has no landmarks to guide by; name a template that has")
        solver.set_template(template if template is not None else able.get(earlier or "", solver.most_typical()))
        remember(given[solver.template].name)
        keys = solver.fit_maps(solver.find_routes(detours))
    finally:
        prepare_once.cache_clear()
    numbers, members, manifest = sorted(solver.members), solver.members, solver.manifest
    source = members[solver.template].load()

    def load(place: int) -> Match:
        if (number := numbers[place]) not in keys:
            return Match.from_map(source, source, np.arange(len(source.vertices)))
        return unpack_map(manifest.arrays(PREFIX + keys[number]), source, members[number].load())

    return Collection(
        numbers.index(solver.template),
        _StoredMatches(len(numbers), load),
        names=tuple(members[number].name for number in numbers),
        samples=solver.samples,
        guides=members[solver.template].guides,
        failures={given[number].name: problem for number, problem in solver.failures.items()},
    )
