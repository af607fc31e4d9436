"""The GW loss of what the network predicts for a batch of pairs: relaxed by LapSum to train, and hard to validate."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from shapematch.training.examples import TrainingExample
from shapematch.transport.amortized.network import Network, PredictedLifts
from shapematch.transport.amortized.summary import Summary, stack_costs, stack_summaries
from shapematch.transport.lapsum import soft_sort
from shapematch.transport.loss import exact_loss
from shapematch.transport.min_gsgw.growth import tree_plan

Pairs = Sequence[tuple[TrainingExample, TrainingExample]]

_DEPTH = 5  # of the soft sort's tree
_DESCRIPTOR_WEIGHT, _TWIN_REACH = 0.3, 0.2
_FLOOR = 0.01  # under the logarithm, which keeps pairs that can never fit from drowning the rest


class PairBatch:
    """b pairs on a device. Each tensor has the b sources, then the b targets."""

    def __init__(self, pairs: Pairs, device: torch.device) -> None:
        examples = [pair[side] for side in (0, 1) for pair in pairs]
        self.sides = stack_summaries([example.summary for example in examples], device)
        self.costs = stack_costs([(source.features, target.features) for source, target in pairs], device)
        self.basis = torch.stack([example.basis for example in examples]).to(device)
        self.weights = torch.stack([example.weights for example in examples]).to(device)
        self.distances = torch.stack([example.distances for example in examples]).to(device).float()

    def lifted(self, prediction: PredictedLifts) -> torch.Tensor:
        """(2b, p, LIFTED), of unit variance in each pair, or the network could escape the soft sort by scaling up."""
        lifted = self.basis @ prediction.lifts
        variances = (lifted.square().sum(2) * self.weights).sum(1).view(2, -1).mean(0).repeat(2)
        return lifted * (variances + 1e-12).rsqrt()[:, None, None]


def soft_loss(network: Network, batch: PairBatch, alpha: float, random: np.random.Generator) -> torch.Tensor:
    """The mean log GW loss of the soft sort, plus the loss of the anchors' plan, whose gradient is steadier."""
    prediction = network(batch.sides, batch.costs, finalists=1)
    slots = SoftSort.apply(batch.lifted(prediction), batch.weights, alpha, random)
    sorted_loss = (slot_loss(slots, batch.weights, batch.distances).clamp(min=0) + _FLOOR).log()
    return (sorted_loss + _anchor_loss(batch.sides, batch.costs, prediction)).mean()


def twin_loss(network: Network, examples: Sequence[TrainingExample], device: torch.device) -> torch.Tensor:
    """The cross-entropy of finding each anchor's place on a stretched copy of its shape, by descriptors alone."""
    sides = stack_summaries([example.summary for example in examples] + [example.twin for example in examples], device)
    logits = -network.descriptor_distances(network.encode(sides))
    truth = -(torch.stack([example.twin_gaps for example in examples]).to(logits) / _TWIN_REACH).square()
    truth = truth.clamp(min=-30)
    ways = [(truth.softmax(axis) * logits.log_softmax(axis)).sum(axis).mean() for axis in (1, 2)]
    return -(ways[0] + ways[1]) / 2


def slot_loss(slots: torch.Tensor, weights: torch.Tensor, distances: torch.Tensor) -> torch.Tensor:
    """(b,) the GW loss of the plans that pair all mass within each of the (2b, s, p) slots."""
    slots = slots * slots.detach().sum(2, keepdim=True).rsqrt()
    source, target = (slots @ distances @ slots.mT).chunk(2)
    return _own_terms(distances, weights) - 2 * (source * target).sum((1, 2))


def _own_terms(tables: torch.Tensor, weights: torch.Tensor) -> torch.Tensor:
    """(b,) the part of the GW loss that is the same for every plan."""
    return (weights[:, None] @ tables.square() @ weights[..., None]).view(2, -1).sum(0)


def _anchor_loss(sides: Summary, costs: torch.Tensor, prediction: PredictedLifts) -> torch.Tensor:
    """Attention meets the masses only roughly. What it lacks is spread evenly, so that missing them cannot pay."""
    rows, columns = sides.weights.chunk(2)
    plans = prediction.plans * (rows / (prediction.plans.sum(2) + 1e-15)).clamp(max=1)[..., None]
    short_rows, short_columns = (rows - plans.sum(2)).clamp(min=0), (columns - plans.sum(1)).clamp(min=0)
    plans = plans + short_rows[..., None] * (short_columns / (short_columns.sum(1, keepdim=True) + 1e-6))[:, None]
    distortion = (plans * costs).sum((1, 2))
    for tables in sides.distances, sides.orientation:
        source, target = tables.chunk(2)
        distortion += _own_terms(tables, sides.weights) - 2 * (source @ plans @ target.mT * plans).sum((1, 2))
    return (distortion.clamp(min=0) + _FLOOR).log() + _DESCRIPTOR_WEIGHT * (plans * prediction.dissimilarity).sum(
        (1, 2)
    )


class SoftSort(torch.autograd.Function):
    """(2b, slots, p) masses from (2b, p, LIFTED) points, by LapSum under a random tree for each pair. On the CPU."""

    @staticmethod
    def forward(
        context: Any, lifted: torch.Tensor, weights: torch.Tensor, alpha: float, random: np.random.Generator
    ) -> torch.Tensor:
        pairs = [soft_sort(points, mass, _DEPTH, alpha, random) for points, mass in _on_host(lifted, weights)]
        context.sides = [pair[side] for side in (0, 1) for pair in pairs]
        return lifted.new_tensor(np.array([side.masses for side in context.sides]))

    @staticmethod
    def backward(context: Any, slopes: torch.Tensor) -> tuple[torch.Tensor, None, None, None]:
        sides = zip(context.sides, slopes.cpu().numpy(), strict=True)
        return slopes.new_tensor(np.array([side.backpropagate(each) for side, each in sides])), None, None, None


def _on_host(*tensors: torch.Tensor) -> list[tuple[tuple[np.ndarray, np.ndarray], ...]]:
    """For each pair, each tensor's source and target."""
    arrays = [tensor.detach().cpu().numpy() for tensor in tensors]
    count = len(arrays[0]) // 2
    return [tuple((array[pair], array[count + pair]) for array in arrays) for pair in range(count)]


def hard_losses(network: Network, batch: PairBatch) -> list[float]:
    """The GW loss of each pair's sorted plan, made as the solver makes it."""
    with torch.no_grad():
        lifted = batch.lifted(network(batch.sides, batch.costs))
    return [
        exact_loss(tree_plan(*points, *weights), *distances)
        for points, weights, distances in _on_host(lifted, batch.weights.double(), batch.distances.double())
    ]
