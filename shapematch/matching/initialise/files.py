"""A start from the files' own vertex order, where they are one mesh in two states."""

import numpy as np

from shapematch.matching.hints import FirstMap
from shapematch.matching.initialise.given import from_map
from shapematch.matching.initialise.starts import Start
from shapematch.matching.pair import Pair


def from_vertex_order(pair: Pair) -> list[Start]:
    if not pair.shares_order:
        return []
    return from_map(pair, FirstMap(pair.target.vertices, np.ones(len(pair.source.vertices), bool), False))[:1]
