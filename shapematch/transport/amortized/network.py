"""The transformer. Both spaces go through the same weights, and meet in cross-attention that conserves mass."""

from itertools import permutations, product
from typing import NamedTuple

import torch
from torch import nn
from torch.nn import functional

from .layers import (
    KEYS,
    WIDTH,
    Attention,
    CrossLayer,
    Linear,
    SelfAttention,
    SpectralFilter,
    axis_maps,
    mlp,
    normed,
    shares_of,
    swapped,
)
from .summary import AXES, FEATURES, MAIN_AXES, Summary

OWN_LAYERS, CROSS_LAYERS = 3, 4
LIFTED, FINALISTS = 8, 6
_FIRST_FUSION = -0.7
_DESCRIPTOR_WEIGHT, _RELATIVE_DESCRIPTOR_WEIGHT, _MOST_DISSIMILAR = 0.03, 0.6, 8.0


class PredictedLifts(NamedTuple):
    """For b pairs. A lift is a matrix that takes `AnchoredSpace.basis` to points of the space that both sides share."""

    plans: torch.Tensor  # (b, k, k) between the anchors: the last cross-attention
    dissimilarity: torch.Tensor  # (b, k, k) of the anchors' descriptors
    lifts: torch.Tensor  # (2b, AXES + k, LIFTED): the sources', then the targets'


class Network(nn.Module):
    """From the summaries of b sources followed by those of b targets, to their lifts."""

    frames: torch.Tensor

    def __init__(self, seed: int = 0) -> None:
        super().__init__()
        generator = torch.Generator().manual_seed(seed)
        self.embed, self.describe = Linear(FEATURES, WIDTH, generator), Linear(WIDTH, KEYS, generator)
        self.own = nn.ModuleList(SelfAttention(generator) for _ in range(OWN_LAYERS))
        self.first = Attention(15.0, generator)
        self.cross = nn.ModuleList(CrossLayer(20.0 + 10 * layer, generator) for layer in range(CROSS_LAYERS))
        self.pull, self.filter = mlp(WIDTH, WIDTH, 2, generator), SpectralFilter(generator)
        # For each attention, the log of the features' weight. Last, as an optimiser's saved state goes by position.
        self.fusion = nn.ParameterList(torch.tensor(_FIRST_FUSION) for _ in range(1 + CROSS_LAYERS))
        self.register_buffer("frames", _signed_permutations(), persistent=False)
        self.float()  # whatever the caller has made torch's default

    def forward(self, sides: Summary, costs: torch.Tensor, finalists: int = FINALISTS) -> PredictedLifts:
        """All frames go through the first attention, the best `finalists` through the rest, and one is lifted.

        `costs` are (b, k, k) squared distances between the anchors' features.
        """
        tokens, gains = self.encode(sides), [-weight.exp() * costs[:, None] for weight in self.fusion]
        with torch.no_grad():
            dissimilarity = self.descriptor_distances(tokens).clamp(max=_MOST_DISSIMILAR)
            plans = self.first(tokens[:, None], sides, self.frames[None], gains[0])
            kept, unlike = _measures(sides, dissimilarity, costs, plans)
        tokens = tokens[:, None]
        frames = self.frames[(kept - _DESCRIPTOR_WEIGHT * unlike).topk(finalists).indices]
        plans = self.first(tokens, sides, frames, gains[0])
        for layer, gain in zip(self.cross, gains[1:], strict=True):
            tokens, plans = layer(tokens, sides, plans, gain)
        best = _best(sides, *_measures(sides, dissimilarity, costs, plans.detach()))[:, None, None, None]
        tokens, plans = tokens.take_along_dim(torch.cat([best, best]), 1), plans.take_along_dim(best, 1)
        return PredictedLifts(plans[:, 0], dissimilarity, self._lifts(tokens[:, 0], sides, plans))

    def encode(self, sides: Summary) -> torch.Tensor:
        """(2b, k, WIDTH) tokens, each side by itself."""
        tokens = self.embed(sides.features)
        for layer in self.own:
            tokens = layer(tokens, sides)
        return tokens

    def descriptor_distances(self, tokens: torch.Tensor) -> torch.Tensor:
        """(b, k, k) squared distances between the descriptors of source and target anchors."""
        source, target = self.describe(normed(tokens)).chunk(2)
        return source.square().sum(2)[..., None] + target.square().sum(2)[:, None] - 2 * source @ target.mT

    def _lifts(self, tokens: torch.Tensor, sides: Summary, plans: torch.Tensor) -> torch.Tensor:
        """A point is lifted to its own coordinates beside its predicted ones in the other space: a linear map of its
        own, and a pull toward where its anchors were sent. The strongest directions of those are kept."""
        maps, gains, spread = axis_maps(sides, plans)[:, 0], self.filter(sides), sides.spectrum.sqrt()[:, None]
        maps = torch.cat([maps, maps.mT]) / spread.mT * swapped(spread)
        found, expected = shares_of(sides, plans)[0][:, 0] @ swapped(sides.axes), sides.axes @ maps
        toward, outward = self.pull(normed(tokens)).chunk(2, dim=2)
        pulls = (0.5 + toward) * (found - expected) + outward * found
        predicted = (torch.cat([maps, pulls], 1) * swapped(gains)).chunk(2)
        own = functional.pad(torch.diag_embed(gains[:, 0]), (0, 0, 0, pulls.shape[1])).chunk(2)
        lifts = torch.cat([torch.cat([own[0], predicted[0]], 2), torch.cat([predicted[1], own[1]], 2)])
        with torch.no_grad():
            lifted = sides.axes @ lifts[:, :AXES]
            scatter = (lifted.mT @ (lifted * sides.weights[..., None])).unflatten(0, (2, -1)).sum(0)
            kept = torch.linalg.eigh(scatter.double())[1][..., -LIFTED:].float()
        return lifts @ torch.cat([kept, kept])


def _measures(
    sides: Summary, dissimilarity: torch.Tensor, costs: torch.Tensor, plans: torch.Tensor
) -> tuple[torch.Tensor, torch.Tensor]:
    """Each (b, h): −½ the fused GW loss of distances and orientation, less its constant; the mean dissimilarity."""
    source, target = sides.axes[:, None].chunk(2)
    kept = (source.mT @ plans @ target).square().sum((2, 3)) - torch.einsum("bhij,bij->bh", plans, costs) / 2
    if sides.orientation.any():
        source, target = sides.orientation[:, None].chunk(2)
        kept += (source @ plans @ target.mT * plans).sum((2, 3))
    return kept, (plans.flatten(2) @ dissimilarity.flatten(1)[..., None])[..., 0]


def _best(sides: Summary, kept: torch.Tensor, unlike: torch.Tensor) -> torch.Tensor:
    """(b,) by the log of the GW loss: the better two shapes fit, as poses of one do, the less descriptors count."""
    weights = sides.weights[:, None]
    own = sides.spectrum.square().sum(1) + (weights @ sides.orientation.square() @ weights.mT)[:, 0, 0]
    losses = (own.view(2, -1).sum(0)[:, None] - 2 * kept).clamp(min=1e-4)
    return (losses.log() + _RELATIVE_DESCRIPTOR_WEIGHT * unlike).argmin(1)


def _signed_permutations() -> torch.Tensor:
    """(48, AXES, AXES) frames: every way to pair the main axes. No invariant feature can tell a symmetric shape's
    halves apart, so the network has to be told which is which."""
    eye = torch.eye(MAIN_AXES)
    signs = torch.tensor(list(product((1.0, -1.0), repeat=MAIN_AXES)))
    frames = torch.cat([eye[list(order)] * signs[:, None] for order in permutations(range(MAIN_AXES))])
    return functional.pad(frames, (0, AXES - MAIN_AXES) * 2)
