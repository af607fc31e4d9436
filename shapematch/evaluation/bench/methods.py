"""What `--method` names: a method of ours, the user's own function, or a folder of maps."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np

from shapematch.arguments import as_list
from shapematch.errors import InputError
from shapematch.evaluation.bench.benchmark import Benchmark
from shapematch.evaluation.bench.layout import Pair
from shapematch.io.maps import FORWARD, Hint, MapFile, agreed_reading, read_map
from shapematch.transport.methods import MATCH_METHODS
from shapematch.transport.options import named_options

MAP_NAMES = [f"{{}}{joint}{{}}{end}" for joint in ("_", "_to_", "-", "__") for end in (".map", ".txt", ".npy", ".csv")]


@dataclass(frozen=True)
class MethodSpec:
    label: str
    kind: Literal["ours", "function", "maps"]
    name: str  # ours by name, module:function, or the folder
    options: dict[str, Any] = field(default_factory=dict)


def _parse(text: str) -> MethodSpec:
    name, options = named_options(text)
    if name in MATCH_METHODS:
        return MethodSpec(text, "ours", name, options)
    if text and os.path.isdir(text):  # noqa: PTH112  # Path.is_dir raises where the text is too long for a name
        return MethodSpec(Path(text).resolve().name, "maps", text)
    place, _, function = name.rpartition(":")
    if not place or not all(map(str.isidentifier, function.split("."))):
        raise InputError(
            f"method: {text!r} is not a folder of maps, module:function, or one of {', '.join(MATCH_METHODS)}"
        )
    if place.endswith(".py"):
        label = Path(place).name + text.removeprefix(place)
        return MethodSpec(label, "function", f"{Path(place).absolute()}:{function}", options)
    return MethodSpec(text, "function", name, options)


def parse_methods(texts: Sequence[str]) -> list[MethodSpec]:
    """Each is NAME, module:function or file.py:function, with any `,option=value` after it; or a folder."""
    methods = {text: _parse(text) for text in map(str, as_list(texts, "methods"))}
    if not methods:
        raise InputError("methods: is empty; name at least one")
    labels = [method.label for method in methods.values()]
    return [
        method if labels.count(method.label) == 1 else replace(method, label=text) for text, method in methods.items()
    ]


def read_folder_maps(method: MethodSpec, benchmark: Benchmark, hint: Hint) -> dict[Pair, np.ndarray | str]:
    """For each pair, its map or the reason why there is none."""
    layout, files, faults = benchmark.layout, dict[Pair, MapFile](), dict[Pair, str]()
    stems = {name: layout.shapes[name].stem for name in benchmark.shapes}
    if len(set(stems.values())) < len(stems):  # the same file names in several folders
        stems = {name: name.replace("/", "-") for name in stems}
    both_ways = dict.fromkeys(way for ends in benchmark.truths for way in (ends, (ends[1], ends[0])))
    for pair in both_ways:
        names = [name.format(*map(stems.get, pair)) for name in MAP_NAMES]
        for path in layout.find([Path(method.name).absolute()], names)[:1]:
            try:
                file = read_map(path, *(len(benchmark.shapes[name].vertices) for name in pair))
                if not file.readings():
                    raise file.misfit("a map")
                files[pair] = file
            except InputError as error:
                faults[pair] = str(error)
    if not files:
        example = "_".join(stems[name] for name in next(iter(benchmark.truths)))
        raise InputError(next(iter(faults.values()), f"{method.name}: has no maps; name them like {example}.txt"))
    direction, base = agreed_reading([*files.values()], hint, "--map-")
    named = {pair: pair if direction == FORWARD else (pair[1], pair[0]) for pair in benchmark.truths}
    if not files.keys() & named.values():
        raise InputError(f"{method.name}: its maps run from each pair's target to its source; list the pairs that way")
    return {
        pair: files[name].vertex_map(direction, base) if name in files else faults.get(name, "the folder has no map")
        for pair, name in named.items()
    }
