"""From spaces to plans: summarise each, run the network once, lift every point, and sort."""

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
from shapematch.transport.device import run_on_device
from shapematch.transport.min_gsgw.growth import tree_plan
from shapematch.transport.space import Space, require_same_features

from .network import Network
from .summary import AnchoredSpace, stack_costs, stack_summaries
from .weights import load_network, weights_file

Weights = str | PathLike[str] | Network | None
_PAIRS_A_PASS = 16


def solve(
    source: Space, target: Space, *, weights: Weights = None, mirror: bool = False, device: str = "cpu"
) -> Coupling:
    """The plan that the network predicts, with the shipped `weights` or those of a training run."""
    return _predict(_network(weights, device), [(source, target)], mirror)[0]


@serial_blas
def couple_batch(
    pairs: Iterable[tuple[Space | ArrayLike, Space | ArrayLike]], *, weights: Weights = None, device: str = "auto"
) -> list[Coupling]:
    """Many pairs of spaces or (n, d) arrays, of any sizes, several in each forward pass."""
    listed = as_list(pairs, "pairs")
    if not all(isinstance(pair, tuple | list | np.ndarray) and len(pair) == 2 for pair in listed):
        raise InputError("pairs: give a list of (source, target), each a Space or an (n, d) array")
    spaces, couplings = [(Space.of(x), Space.of(y)) for x, y in listed], list[Coupling]()
    for pair in spaces:
        require_same_features(*pair)

    def finish(chosen: str) -> list[Coupling]:
        network = _network(weights, chosen)
        for start in range(len(couplings), len(spaces), _PAIRS_A_PASS):
            couplings.extend(_predict(network, spaces[start : start + _PAIRS_A_PASS], False))
        return couplings

    return run_on_device(device, finish)


def _network(weights: Weights, device: str) -> Network:
    return weights if isinstance(weights, Network) else load_network(weights_file(weights), device)


def _predict(network: Network, spaces: Sequence[tuple[Space, Space]], mirror: bool) -> list[Coupling]:
    pairs = [(AnchoredSpace(x, not mirror), AnchoredSpace(y, not mirror)) for x, y in spaces]
    device = network.frames.device
    sides = stack_summaries([pair[side].summary for side in (0, 1) for pair in pairs], device)
    with torch.inference_mode():
        lifts = network(sides, stack_costs([(x.features, y.features) for x, y in pairs], device)).lifts.cpu().numpy()
    return [_sort(*pair, lifts[number], lifts[len(pairs) + number]) for number, pair in enumerate(pairs)]


def _sort(source: AnchoredSpace, target: AnchoredSpace, source_lift: np.ndarray, target_lift: np.ndarray) -> Coupling:
    # The slicer estimates a large node's direction from every few points, so they must come in an order of their own.
    rows, columns = (np.argsort(side.space.between(side.anchors[:1])[0]) for side in (source, target))
    lifted = source.lifted(source_lift)[rows], target.lifted(target_lift)[columns]
    found = tree_plan(*lifted, source.space.weights[rows], target.space.weights[columns]).tocoo()
    plan = sparse.csr_array((found.data, (rows[found.row], columns[found.col])), shape=found.shape)
    return Coupling(plan, source.space, target.space)
