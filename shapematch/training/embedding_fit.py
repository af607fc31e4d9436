"""The embedding network's first weights, its loss and its optimiser."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from shapematch.matching.prepare.embedding_inputs import SCALARS, VECTORS, NetworkInput
from shapematch.matching.prepare.embedding_network import (
    FIELDS,
    HYPOTHESES,
    PAIR_FEATURES,
    PLAN_GROUPS,
    Operations,
    run_layer,
    run_network,
)

LAYERS, WIDTH, HIDDEN, HEADS, KEY, CHANNELS = 8, 96, 192, 4, 16, 16  # CHANNELS counts vectors
TORCH = Operations(
    torch, lambda rows: rows.softmax(-1), lambda rows: functional.layer_norm(rows, rows.shape[-1:]), torch.relu
)
QUADRANTS = [(x, 0, z) for x in (-20, 20) for z in (-8, 8)]  # log odds for each unit of the centroid's coordinates
Weights = dict[str, Tensor]


def initial_weights() -> Weights:
    def draw(*shape: int, gain: float = 1) -> Tensor:
        return torch.randn(shape) * gain * shape[-2] ** -0.5

    # Heads start by looking near, further, and everywhere.
    bias = torch.zeros(LAYERS, HEADS, PAIR_FEATURES)
    bias[:, :, 0] = -torch.tensor([2.2, 1.1, 0.4, 0])
    layers = {
        "bias": bias,
        **{name: draw(LAYERS, WIDTH, HEADS * KEY, gain=0.35) for name in ("query", "key")},
        **{name: draw(LAYERS, WIDTH, CHANNELS, gain=0.5) for name in ("pull", "gate")},
        **{name: draw(LAYERS, CHANNELS, CHANNELS) for name in ("send", "first", "second")},
        **{name: draw(LAYERS, HIDDEN, CHANNELS, gain=0.2) for name in ("scale", "turn")},
        "value": draw(LAYERS, WIDTH, HEADS * KEY),
        "merge": draw(LAYERS, HEADS * KEY, WIDTH, gain=0.3),
        "receive": draw(LAYERS, CHANNELS, CHANNELS, gain=0.3),
        "widen": draw(LAYERS, WIDTH, HIDDEN),
        "dots": draw(LAYERS, CHANNELS, HIDDEN, gain=0.7),
        "threshold": torch.zeros(LAYERS, HIDDEN),
        "narrow": draw(LAYERS, HIDDEN, WIDTH, gain=0.3),
    }
    return {f"layers.{name}": stack for name, stack in layers.items()} | {
        "enter": draw(SCALARS, HIDDEN),
        "enter_threshold": torch.zeros(HIDDEN),
        "enter_narrow": draw(HIDDEN, WIDTH),
        "enter_vectors": draw(VECTORS, CHANNELS),
        "leave": draw(WIDTH, HIDDEN),
        "leave_threshold": torch.zeros(HIDDEN),
        "local": draw(HIDDEN, FIELDS + 1, gain=0.1),
        "whole": draw(HIDDEN, HYPOTHESES + len(PLAN_GROUPS) + 1, gain=0.1),
        "slopes": draw(CHANNELS, 2 * FIELDS, gain=0.2),
        "slope_gate": draw(HIDDEN, 2 * FIELDS, gain=0.2),
    }


def compute_losses(
    weights: Weights, batch: dict[str, Tensor], layer: Callable[..., Any] = run_layer
) -> dict[str, Tensor]:
    """The loss under "total", and its parts.

    Each hypothesis learns from the pieces whose centroid lies in its own quadrant of the canonical body, so a lone limb
    gets four different readings. Left to winner-takes-all alone, they all learn the same one.
    """
    output = run_network(TORCH, weights, NetworkInput(*(batch[name] for name in NetworkInput._fields)), layer)
    at_probes = output.fields[:, :, None] + batch["steps"] @ output.slopes
    known = (batch["plan"] < len(PLAN_GROUPS) - 1).float()
    body = (1 - batch["foreign"]) * known[:, None, None]

    def mean_over_body(values: Tensor) -> Tensor:
        return (values * body[..., None]).sum((1, 2)) / (body.sum((1, 2))[:, None] + 1)

    misses = at_probes[..., :-1].unflatten(-1, (HYPOTHESES, 3)) - batch["coordinates"][..., None, :]
    errors = (misses.square().sum(-1) + 1e-4).sqrt()
    by_hypothesis = mean_over_body(errors)
    quadrants = mean_over_body(batch["coordinates"]) @ errors.new_tensor(QUADRANTS).T
    winners = (quadrants - by_hypothesis.detach() / 0.1).softmax(-1)
    likeliest = functional.one_hot(output.hypothesis_logits.argmax(-1), HYPOTHESES)
    error = (errors.detach() * likeliest[:, None, None]).sum(-1, keepdim=True)
    log_spread = output.log_spread[..., None, None]
    foreign = functional.binary_cross_entropy_with_logits(at_probes[..., -1], batch["foreign"], reduction="none")
    losses = {
        "coordinates": (by_hypothesis * winners).sum(-1).mean(),
        "chances": -(winners * output.hypothesis_logits.log_softmax(-1) * known[:, None]).sum(-1).mean(),
        "spread": mean_over_body(log_spread.exp() - error * log_spread).mean(),  # least at the mean error
        "foreign": (foreign.mean((1, 2)) * known).mean(),
        "plan": functional.cross_entropy(output.plan_logits, batch["plan"].long()),
        "share": ((output.share_logit.sigmoid() - batch["share"]).abs() * known).mean(),
    }
    factors = {"coordinates": 1, "chances": 0.04, "spread": 0.1, "foreign": 0.25, "plan": 0.04, "share": 0.08}
    total = torch.stack([factors[name] * loss for name, loss in losses.items()]).sum()
    return losses | {"total": total, "likeliest": mean_over_body(error).sum() / known.sum().clamp(min=1)}


class Muon(torch.optim.Optimizer):
    """Momentum, orthogonalised by Newton-Schulz steps (Jordan et al. 2024), on stacks of matrices.

    torch's own takes single matrices, and always works in bfloat16, which many CPUs only emulate.
    """

    def __init__(self, stacks: list[Tensor], rate: float, decay: float, dtype: torch.dtype) -> None:
        super().__init__(stacks, {"lr": rate, "decay": decay, "dtype": dtype})

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for stack in group["params"]:
                momentum = self.state[stack].setdefault("momentum", torch.zeros_like(stack)).lerp_(stack.grad, 0.06)
                rows, columns = stack.shape[-2:]
                update = stack.grad.lerp(momentum, 0.94)
                update = update.mT if rows > columns else update
                update = (update / (update.norm(dim=(-2, -1), keepdim=True) + 1e-12)).to(group["dtype"]).contiguous()
                for _ in range(5):
                    gram = update @ update.mT
                    update = 3.4445 * update + (2.0315 * gram @ gram - 4.775 * gram) @ update
                update = update.mT if rows > columns else update * (columns / rows) ** 0.5
                stack.mul_(1 - group["lr"] * group["decay"]).sub_(update, alpha=group["lr"])
