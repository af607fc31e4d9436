"""A folder, to the pairs that are to be scored and their truth."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import permutations
from pathlib import Path
from typing import NamedTuple

from shapematch.errors import InputError
from shapematch.evaluation.bench.layout import Layout, ListedPair
from shapematch.evaluation.bench.truths import Truths
from shapematch.evaluation.labels import LabelTruth
from shapematch.evaluation.metric import check_area
from shapematch.evaluation.protocols import PROTOCOLS, Protocol, protocol_named
from shapematch.evaluation.truth import Truth
from shapematch.shape import Shape

MAX_PAIRS = 250_000

Pair = tuple[str, str]  # the names of the source and the target


@dataclass(frozen=True, eq=False)
class Benchmark:
    layout: Layout
    protocol: Protocol
    shapes: dict[str, Shape]
    truths: Mapping[Pair, Truth | LabelTruth]  # in the order of the pairs
    origin: str  # where the pairs come from, in words
    pair_list: Path | None

    @property
    def name(self) -> str:
        return self.layout.root.resolve().name

    @property
    def is_labelled(self) -> bool:
        """Then part labels are scored, and the protocol plays no part."""
        return isinstance(next(iter(self.truths.values())), LabelTruth)


def check_count(count: int, blame: Path) -> None:
    if count > MAX_PAIRS:
        raise InputError(f"{blame}: gives {count:,} pairs and the limit is {MAX_PAIRS:,}; list fewer with --pairs")


def _every_pair(names: list[str], truths: Truths, only_mapped: bool, blame: Path) -> list[ListedPair]:
    """With `only_mapped`, a set that has .map files is taken to list its pairs by them."""
    mapped = truths.mapped_pairs(names) if only_mapped else []
    check_count(len(mapped) or len(names) * (len(names) - 1), blame)
    return [(source, target, None) for source, target in mapped or permutations(names, 2)]


class _Pairs(NamedTuple):
    pairs: list[ListedPair]
    origin: str
    listed_in: Path | None = None  # a listed pair must have ground truth; any other is left out without it
    is_papers: bool = False


def _chosen_pairs(
    folder: Path, layout: Layout, truths: Truths, rules: Protocol | None, pair_list: Path | None, all_pairs: bool
) -> _Pairs:
    if rules and rules.pairing and not (pair_list or all_pairs or folder.is_file()):
        tested = layout.test_shapes(rules)
        pairs: list[ListedPair] = [(source, target, None) for source, target in rules.pairing(tested)]
        return _Pairs(pairs, f"the protocol's own, among {len(tested)} test shapes", is_papers=True)
    if (pair_list := pair_list or layout.own_list) and not all_pairs:
        return _Pairs(layout.listed_pairs(pair_list), f"those of {pair_list.name}", pair_list)
    listed = layout.listed_pairs(folder) if folder.is_file() else []
    names = list(dict.fromkeys(name for pair in listed for name in pair[:2]) or layout.shapes)
    pairs = _every_pair(names, truths, not all_pairs, folder)
    origin = "all ordered pairs" if len(pairs) == len(names) * (len(names) - 1) else "those with .map files"
    return _Pairs(pairs + listed, origin)


def open_benchmark(
    folder: Path,
    protocol: str | None = None,
    pair_list: Path | None = None,
    all_pairs: bool = False,
    truth_base: int | None = None,
) -> Benchmark:
    """With no protocol, sets that have .vts files are measured as "remeshed" does and others as "princeton"."""
    layout, rules = Layout(folder), None if protocol is None else protocol_named(protocol)
    truths = Truths(layout, truth_base)
    pairs, origin, listed_in, is_papers = _chosen_pairs(folder, layout, truths, rules, pair_list, all_pairs)
    check_count(len(pairs), folder)

    truths.read_maps(pairs)
    known: dict[Pair, Truth] = {}
    for source, target in (wanted := dict.fromkeys(pair[:2] for pair in pairs)):
        if (listed_in or not truths.are_unrelated(source, target)) and (truth := truths.of(source, target)):
            known[source, target] = truth
        elif listed_in:
            raise InputError(
                f"{listed_in}: {source} and {target} have no ground truth; add a .vts or landmark file for each, or "
                f"{source}_{target}.map, in corres/; for part labels, add --task labels"
            )
    if not known:
        raise InputError(
            f"{folder}: no two shapes have ground truth; add NAME.vts or SOURCE_TARGET.map files in corres/, or give "
            "poses of one mesh; for part labels, add --task labels"
        )
    if len(known) < len(wanted):
        origin += f", less {len(wanted) - len(known):,} that share no ground truth"
    shapes = {name: truths.shape(name) for pair in known for name in pair}
    for target in {target for _, target in known}:
        check_area(shapes[target])
    rules = rules or PROTOCOLS["remeshed" if all(map(truths.has_template, shapes)) else "princeton"]
    if rules.pairing and not is_papers:
        origin += ", not the paper's split"
    return Benchmark(layout, rules, shapes, known, origin, listed_in)
