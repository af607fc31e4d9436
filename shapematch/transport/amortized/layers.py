"""The transformer's layers. For b pairs, `sides` holds the b sources and then the b targets; h counts frames."""

import torch
from torch import nn
from torch.nn import functional

from .summary import Summary

WIDTH, HEADS, KEYS = 64, 4, 16
_SWEEPS = 4
_LEAST_EXPONENT = -30.0  # below this, products are denormal and many times slower


class Linear(nn.Linear):
    """With torch's usual first weights, but not from its global generator, which the caller and all threads share."""

    def __init__(self, inputs: int, outputs: int, generator: torch.Generator) -> None:
        super().__init__(inputs, outputs)
        for values in self.weight, self.bias:
            nn.init.uniform_(values, -(inputs**-0.5), inputs**-0.5, generator)

    def reset_parameters(self) -> None:
        """Where nn.Linear would draw them."""


def mlp(inputs: int, hidden: int, outputs: int, generator: torch.Generator) -> nn.Sequential:
    """It starts at zero, so an untrained network is already a plain geometric matcher."""
    last = Linear(hidden, outputs, generator)
    nn.init.zeros_(last.weight)
    nn.init.zeros_(last.bias)
    return nn.Sequential(Linear(inputs, hidden, generator), nn.ReLU(), last)


def normed(tokens: torch.Tensor) -> torch.Tensor:
    return functional.layer_norm(tokens, (WIDTH,))


def swapped(values: torch.Tensor) -> torch.Tensor:
    """Each side's values in the place of its partner's."""
    return values.roll(len(values) // 2, 0)


def axis_maps(sides: Summary, plans: torch.Tensor) -> torch.Tensor:
    """(b, h, AXES, AXES) correlations between the two sides' axes under the plans, pushed toward a rotation."""
    source, target = (sides.axes * sides.spectrum[:, None].rsqrt())[:, None].chunk(2)
    maps = source.mT @ plans @ target
    return 1.5 * maps - 0.5 * maps @ maps.mT @ maps


def shares_of(sides: Summary, plans: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """Both ways: the plans with rows that sum to 1, and by how much each anchor got more than its mass."""
    plans = torch.cat([plans, plans.mT])
    mass = plans.sum(3)
    return plans / (mass[..., None] + 1e-15), (mass / sides.weights[:, None]).clamp(max=3) - 1


class SpectralFilter(nn.Module):
    """How much each axis counts, as a function of its variance."""

    def __init__(self, generator: torch.Generator) -> None:
        super().__init__()
        self.curve = mlp(1, KEYS, 1, generator)

    def forward(self, sides: Summary) -> torch.Tensor:
        """(2b, 1, AXES)."""
        return self.curve(sides.spectrum.log()[..., None] / 2 + 2).mT.clamp(-3, 3).exp()


class SelfAttention(nn.Module):
    """Self-attention among one space's anchors; each head has its own reach along the distances."""

    def __init__(self, generator: torch.Generator) -> None:
        super().__init__()
        self.read, self.write = Linear(WIDTH, 3 * WIDTH, generator), Linear(WIDTH, WIDTH, generator)
        self.falloff = nn.Parameter(torch.linspace(0, 2.4, HEADS)[:, None, None])
        self.mix = mlp(WIDTH, 2 * WIDTH, WIDTH, generator)

    def forward(self, tokens: torch.Tensor, sides: Summary) -> torch.Tensor:
        queries, keys, values = self.read(normed(tokens)).unflatten(2, (3, HEADS, -1)).permute(2, 0, 3, 1, 4)
        bias = sides.weights.log()[:, None, None] - self.falloff.exp() * sides.distances[:, None]
        logits = queries @ keys.mT / keys.shape[-1] ** 0.5 + bias
        messages = (logits - logits.detach().amax(3, keepdim=True)).clamp(min=_LEAST_EXPONENT).softmax(3) @ values
        tokens = tokens + self.write(messages.transpose(1, 2).flatten(2))
        return tokens + self.mix(normed(tokens))


class Attention(nn.Module):
    """Cross-attention whose logits add similarity of tokens, nearness under a map between the two sets of axes, and
    a bias for each anchor. In place of a softmax, rows and columns are both scaled to their masses."""

    def __init__(self, sharpness: float, generator: torch.Generator) -> None:
        super().__init__()
        self.keys, self.appeal = Linear(WIDTH, KEYS, generator), mlp(WIDTH, KEYS, 1, generator)
        self.filter, self.sharpness = SpectralFilter(generator), sharpness

    def forward(self, tokens: torch.Tensor, sides: Summary, maps: torch.Tensor, gains: torch.Tensor) -> torch.Tensor:
        """(b, h, k, k) plans from (2b, h or 1, k, WIDTH) tokens, (b or 1, h, AXES, AXES) maps and a logit bias."""
        tokens = normed(tokens)
        source, target = (sides.axes * self.filter(sides) * self.sharpness**0.5)[:, None].chunk(2)
        keys = self.keys(tokens) / 4
        # Less half of each side's square, a product is minus half a squared distance, which is nearly balanced.
        appeal = (self.appeal(tokens) - keys.square().sum(3, keepdim=True) / 2).chunk(2)
        moved, moved_back = source @ maps, target @ maps.mT
        logits = moved @ target.mT + keys[: len(source)] @ keys[len(source) :].mT
        logits += appeal[0] - moved.square().sum(3, keepdim=True) / 2
        logits += (appeal[1] - moved_back.square().sum(3, keepdim=True) / 2).mT
        logits += self.sharpness * gains
        kernel = (logits - logits.detach().amax(3, keepdim=True)).clamp(min=_LEAST_EXPONENT).exp()
        rows, columns = sides.weights[:, None, None].chunk(2)
        right = columns
        for _ in range(_SWEEPS):
            left = rows / (right @ kernel.mT)
            right = columns / (left @ kernel + 1e-15)
        return kernel * left.mT * right


class CrossLayer(nn.Module):
    """Update each token from its correspondences and their residuals, then attend again."""

    def __init__(self, sharpness: float, generator: torch.Generator) -> None:
        super().__init__()
        self.mix, self.attention = mlp(2 * WIDTH + 3, WIDTH, WIDTH, generator), Attention(sharpness, generator)
        self.turning = nn.Parameter(torch.zeros(1))

    def forward(
        self, tokens: torch.Tensor, sides: Summary, plans: torch.Tensor, gains: torch.Tensor
    ) -> tuple[torch.Tensor, torch.Tensor]:
        maps, (shares, surplus), axes = axis_maps(sides, plans), shares_of(sides, plans), sides.axes[:, None]
        expected, found = axes @ torch.cat([maps, maps.mT]), shares @ swapped(axes)
        fit = torch.stack([surplus, (found - expected).square().sum(3), ((found - expected) * expected).sum(3)], 3)
        tokens = tokens.expand(-1, plans.shape[1], -1, -1)
        messages = normed(tokens)
        tokens = tokens + self.mix(torch.cat([messages, shares @ swapped(messages), 5 * fit], 3))
        if sides.orientation.any():
            source, target = sides.orientation[:, None].chunk(2)
            gains = gains + self.turning.exp() * (source @ plans @ target.mT + source.mT @ plans @ target)
        return tokens, self.attention(tokens, sides, maps, gains)
