"""Stage 2: generators. Each takes a `Pair` and returns `Start`s, of which it need not say which is best.

To add one, write its file and name it in a round below. No later stage asks which generator made a start.
"""

from collections.abc import Callable
from functools import partial

from shapematch.matching.initialise.files import from_vertex_order
from shapematch.matching.initialise.geodesic import from_geodesics
from shapematch.matching.initialise.given import from_given_map, from_solver
from shapematch.matching.initialise.learned import from_embedding, from_sharp_embedding
from shapematch.matching.initialise.pieces import from_pieces
from shapematch.matching.initialise.rigid import from_principal_axes
from shapematch.matching.initialise.starts import Start
from shapematch.matching.pair import Pair

Generator = Callable[[Pair], list[Start]]

# The cheap and likely come first: the search ends after any round that leaves no doubt.
ROUNDS: list[list[Generator]] = [
    [from_vertex_order, from_sharp_embedding],
    [from_pieces, partial(from_geodesics, plans=3), from_principal_axes, from_embedding],
    [partial(from_geodesics, plans=8)],
]


def rounds_for(pair: Pair) -> list[list[Generator]]:
    """A map or a method that the caller gave takes the place of the search."""
    if pair.hints.aligned or pair.hints.first_map:
        return [[from_given_map]]
    return ROUNDS if pair.settings.method == "auto" else [[from_solver]]
