"""Read a benchmark's folder: its shapes, the pairs to score and their ground truth."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import permutations
from pathlib import Path
from typing import NamedTuple

from shapematch.arguments import as_path, require_choice, require_flag
from shapematch.errors import InputError
from shapematch.evaluation.bench.datasets import Dataset, find_dataset
from shapematch.evaluation.bench.labelled import has_labels, read_labelled
from shapematch.evaluation.bench.layout import Layout, ListedPair, Pair, check_count
from shapematch.evaluation.bench.truths import TruthReader
from shapematch.evaluation.labels import LabelTruth
from shapematch.evaluation.metric import check_area
from shapematch.evaluation.protocols import PROTOCOLS, Protocol, protocol_named
from shapematch.evaluation.truth import Truth
from shapematch.io.atomic import PathLike
from shapematch.io.maps import Hint
from shapematch.io.shapenet_part import is_shapenet_part
from shapematch.shape import Shape

TASKS = "geodesic", "labels"


@dataclass(frozen=True, eq=False)
class Benchmark:
    layout: Layout
    protocol: Protocol
    shapes: dict[str, Shape]
    truths: Mapping[Pair, Truth | LabelTruth]  # in the order of the pairs
    origin: str  # where the pairs come from, in words
    pair_list: Path | None
    is_papers_split: bool = False
    splits: dict[str, list[Pair]] = field(default_factory=dict)  # where papers report several apart
    notes: list[str] = field(default_factory=list)
    files: list[Path] = field(default_factory=list)  # that the shapes were read from

    @property
    def name(self) -> str:
        return self.layout.name

    @property
    def is_labelled(self) -> bool:
        """Whether part labels are scored, in which case the protocol plays no part."""
        return isinstance(next(iter(self.truths.values())), LabelTruth)


class _NoTruth(InputError):
    """The folder has no corresponding points, though it may have part labels."""


class _PairChoice(NamedTuple):
    pairs: list[ListedPair]
    origin: str
    listed_in: Path | None = None  # a listed pair must have ground truth; any other is left out without it
    is_papers: bool = False


def _unlisted(pairs: list[Pair]) -> list[ListedPair]:
    return [(source, target, None) for source, target in pairs]


def _choose_pairs(
    folder: Path, reader: TruthReader, rules: Protocol | None, pair_list: Path | None, all_pairs: bool
) -> _PairChoice:
    layout = reader.layout
    listed = layout.listed_pairs(folder) if folder.is_file() else []
    names = list(dict.fromkeys(name for pair in listed for name in pair[:2]) or layout.shapes)
    mapped = [] if all_pairs else reader.mapped_pairs(names)
    is_chosen = pair_list or all_pairs or folder.is_file()
    if rules and rules.pairing and not (is_chosen or mapped) and (layout.has_test_split or not layout.own_list):
        tested = layout.test_shapes()
        origin = f"the protocol's own, among {len(tested)} test shapes"
        return _PairChoice(_unlisted(rules.pairing(tested)), origin, is_papers=True)
    if (pair_list := pair_list or layout.own_list) and not all_pairs:
        return _PairChoice(layout.listed_pairs(pair_list), f"those of {pair_list.name}", pair_list)
    check_count(len(mapped) or len(names) * (len(names) - 1), folder)
    origin = "those with a file of truth" if mapped else "all ordered pairs"
    return _PairChoice(_unlisted(mapped or list(permutations(names, 2))) + listed, origin)


def _read_truths(reader: TruthReader, dataset: Dataset | None, choice: _PairChoice) -> dict[Pair, Truth]:
    own = dataset.truth if dataset else None
    reader.read_pair_files([pair for pair in choice.pairs if pair[2] or not own], dataset.map_base if dataset else None)
    known, has_file = {}, {pair[:2] for pair in choice.pairs if pair[2]}
    for source, target in dict.fromkeys(pair[:2] for pair in choice.pairs):
        if own and (source, target) not in has_file:
            truth = own(source, target) or ((back := own(target, source)) and back.reversed())
        else:
            truth = reader.find_truth(source, target, bool(choice.listed_in))
        if truth:
            known[source, target] = truth
        elif choice.listed_in:
            raise (InputError if known else _NoTruth)(
                f"{choice.listed_in}: {source} and {target} have no ground truth; add a .vts or landmark file for "
                f"each, or {source}_{target}.map, in corres/; for part labels, add --task labels"
            )
    return known


def _are_papers_splits(dataset: Dataset, splits: dict[str, list[Pair]], pairs: set[Pair]) -> bool:
    """Whether the pairs are one or more whole splits, each as large as the paper's."""
    whole = [split for split in splits.values() if len(split) >= dataset.size and pairs.issuperset(split)]
    return pairs == {pair for split in whole for pair in split}


def open_benchmark(
    folder: PathLike,
    protocol: str | None = None,
    pair_list: Path | None = None,
    all_pairs: bool = False,
    truth_base: int | None = None,
    split: str | None = None,
    task: str | None = None,
) -> Benchmark:
    """Read a benchmark's folder: `.shapes` by name, and `.truths` by the names of each pair's source and target.

    With no `task`, the truth is part labels only in ShapeNet Part and where a folder has no other.
    """
    folder, is_geodesic = as_path(folder, "folder"), bool(protocol or split or truth_base is not None)
    if task is not None:
        require_choice(TASKS, task=task)
    require_flag(all_pairs=all_pairs)
    if pair_list and all_pairs:
        raise InputError("--pairs: cannot be used with --all-pairs; choose one")
    if task == "geodesic" or not (task or is_shapenet_part(folder)):
        try:
            return _open_geodesic(folder, protocol, pair_list, all_pairs, Hint(base=truth_base).base, split)
        except _NoTruth:
            if task or is_geodesic or not has_labels(Layout(folder)):
                raise
    if is_geodesic:
        raise InputError("--protocol, --split and --truth-base: are for geodesic errors; leave them out for labels")
    layout, shapes, truths, origin, pair_list, files = read_labelled(folder, pair_list, all_pairs)
    return Benchmark(layout, PROTOCOLS["princeton"], shapes, truths, origin, pair_list, files=files)


def _open_geodesic(
    folder: Path,
    protocol: str | None,
    pair_list: Path | None,
    all_pairs: bool,
    truth_base: int | None,
    split: str | None,
) -> Benchmark:
    rules = None if protocol is None else protocol_named(protocol)
    reader = TruthReader(layout := Layout(folder), truth_base)
    dataset = find_dataset(reader, rules.name if rules else None)
    layout.require_shapes()
    splits = {name: pairs for name, pairs in dataset.splits.items() if pairs} if dataset else {}
    if split is not None:
        if not splits or pair_list or all_pairs:
            raise InputError(
                "--split: is for a public set that has splits, with no --pairs or --all-pairs; leave it out"
            )
        require_choice(splits, split=split)
        splits = {split: splits[split]}
    if dataset and splits and (split or not (pair_list or all_pairs or layout.own_list)):
        origin = dataset.name + f", {split or ', '.join(splits)}" * (len(dataset.splits) > 1 and len(splits) < 3)
        choice = _PairChoice(_unlisted([pair for pairs in splits.values() for pair in pairs]), origin)
    else:
        choice = _choose_pairs(folder, reader, None if dataset else rules, pair_list, all_pairs)
    check_count(len(choice.pairs), folder)

    if not (known := _read_truths(reader, dataset, choice)):
        raise _NoTruth(
            f"{folder}: no two shapes have ground truth; add NAME.vts or SOURCE_TARGET.map files in corres/, or give "
            "poses of one mesh; for part labels, add --task labels"
        )
    shapes = {name: reader.shape(name) for pair in known for name in pair}
    for target in {target for _, target in known}:
        check_area(shapes[target])
    usual = (
        "dijkstra" if reader.has_vertex_lists else "remeshed" if all(map(reader.has_template, shapes)) else "princeton"
    )
    rules = rules or PROTOCOLS[dataset.protocol if dataset else usual]

    origin, dropped = choice.origin, len({pair[:2] for pair in choice.pairs}) - len(known)
    is_papers = _are_papers_splits(dataset, splits, set(known)) if dataset else choice.is_papers and not dropped
    origin += f", less {dropped:,} that share no ground truth" * bool(dropped)
    origin += ", not the paper's split" * (not is_papers and bool(dataset or rules.name != "princeton"))
    notes = [*reader.notes, *(dataset.notes if dataset else [])]
    if dataset and rules.name != dataset.protocol:
        notes.append(f"Papers measure {dataset.name} by the {dataset.protocol} protocol.")
    parts = {name: kept for name, pairs in splits.items() if (kept := [pair for pair in pairs if pair in known])}
    parts = parts if len(parts) > 1 else {}
    return Benchmark(
        layout, rules, shapes, known, origin, choice.listed_in, is_papers, parts, notes, reader.shape_files
    )
