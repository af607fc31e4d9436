"""From spaces to plans: outline each, run the network once, lift every point, and sort."""

from collections.abc import Iterable, Sequence
from os import PathLike

import numpy as np
import torch
from numpy.typing import ArrayLike
from scipy import sparse

from shapematch.arguments import as_list
from shapematch.errors import InputError
from shapematch.threads import serial_blas
from shapematch.transport.coupling import Coupling
from shapematch.transport.device import choose_device
from shapematch.transport.min_gsgw.slicer import tree_plan
from shapematch.transport.space import Space, finite_numbers

from .network import Network
from .outline import Anchored, stacked
from .weights import load_network, weights_file

Weights = str | PathLike[str] | Network | None
_PAIRS_A_PASS = 16


def solve(
    source: Space,
    target: Space,
    *,
    weights: Weights = None,
    orientations: tuple[np.ndarray, np.ndarray] | None = None,
    device: str = "auto",
) -> Coupling:
    """The plan that the network predicts, with the shipped `weights` or those of a training run.

    `orientations` are (n, n) and (m, m) tables that a mirror negates; the plan then keeps their sign.
    """
    tables = (None, None) if orientations is None else _checked_orientations(orientations, source, target)
    return _coupled(_network(weights, device), [(Anchored(source, tables[0]), Anchored(target, tables[1]))])[0]


@serial_blas
def couple_batch(
    pairs: Iterable[tuple[Space | ArrayLike, Space | ArrayLike]], *, weights: Weights = None, device: str = "auto"
) -> list[Coupling]:
    """Many pairs of spaces or (n, d) arrays, of any sizes, several in each forward pass."""
    network, listed, couplings = _network(weights, device), as_list(pairs, "pairs"), []
    if not all(isinstance(pair, tuple | list | np.ndarray) and len(pair) == 2 for pair in listed):
        raise InputError("pairs: give a list of (source, target), each a Space or an (n, d) array")
    for start in range(0, len(listed), _PAIRS_A_PASS):
        some = [(Anchored(Space.of(x)), Anchored(Space.of(y))) for x, y in listed[start : start + _PAIRS_A_PASS]]
        couplings += _coupled(network, some)
    return couplings


def _checked_orientations(given: object, source: Space, target: Space) -> list[np.ndarray]:
    tables = [finite_numbers(table, "orientations") for table in as_list(given, "orientations")]
    if [table.shape for table in tables] != [(len(source), len(source)), (len(target), len(target))]:
        raise InputError(f"orientations: give two square tables, of side {len(source)} and {len(target)}")
    return tables


def _network(weights: Weights, device: str) -> Network:
    return weights if isinstance(weights, Network) else load_network(weights_file(weights), choose_device(device))


def _coupled(network: Network, pairs: Sequence[tuple[Anchored, Anchored]]) -> list[Coupling]:
    sides = stacked([pair[side].outline for side in (0, 1) for pair in pairs], network.frames.device)
    with torch.inference_mode():
        lifts = network(sides).lifts.cpu().numpy()
    return [_sorted(*pair, lifts[number], lifts[len(pairs) + number]) for number, pair in enumerate(pairs)]


def _sorted(source: Anchored, target: Anchored, source_lift: np.ndarray, target_lift: np.ndarray) -> Coupling:
    # The slicer estimates a large node's direction from every few points, so they must come in an order of their own.
    rows, columns = (np.argsort(side.space.between(side.anchors[:1])[0]) for side in (source, target))
    lifted = source.lifted(source_lift)[rows], target.lifted(target_lift)[columns]
    found = tree_plan(*lifted, source.space.weights[rows], target.space.weights[columns]).tocoo()
    plan = sparse.csr_array((found.data, (rows[found.row], columns[found.col])), shape=found.shape)
    return Coupling(plan, source.space, target.space)
