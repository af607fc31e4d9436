"""Train the canonical embedding on procedural shapes: `python -m shapematch.training.embedding` writes its weights."""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.numpy import load_file, save
from torch import Tensor

from shapematch.io.atomic import atomic_output
from shapematch.matching.prepare.embedding import WEIGHTS
from shapematch.matching.prepare.embedding_inputs import SAMPLES
from shapematch.matching.prepare.embedding_network import Operations, run_layer
from shapematch.threads import thread_map
from shapematch.training.embedding_examples import Examples, make_examples
from shapematch.training.embedding_fit import Muon, Weights, compute_losses, initial_weights

SHARDS, SHARD_SIZE, STEPS, BATCH = 120, 500, 32_400, 16
MUON_RATE, ADAM_RATE, DECAY, WARM_UP = 0.006, 2e-3, 0.03, 200
NOISE = 0.15  # of each input's spread: real skin is not capsules, so no one input may be trusted far
FEW_SAMPLES = 80  # most steps see only this many, at half the cost
Batch = dict[str, Tensor]


def load_shard(seed: int, cache: Path | None) -> Examples:
    path = cache and cache / f"{seed}.safetensors"
    if path and path.exists():
        return load_file(path)
    shard = make_examples(seed, SHARD_SIZE)
    if path:
        path.parent.mkdir(parents=True, exist_ok=True)
        with atomic_output(path) as scratch:
            scratch.write_bytes(save(shard))
    return shard


def draw_batch(shards: list[Examples], size: int, samples: int, device: str = "cpu") -> Batch:
    """Random examples, cut to that many of their samples: the early ones, which are evenly spread, and a few others."""
    picks = [(shards[shard], row) for shard, row in torch.randint(2**30, (size, 2)).numpy() % (len(shards), 2**30)]
    kept = (torch.arange(SAMPLES) * (0.3 * torch.randn(SAMPLES)).exp()).argsort()[:samples]
    batch = {}
    for name in shards[0]:
        column = torch.from_numpy(np.stack([shard[name][row % len(shard[name])] for shard, row in picks]))
        batch[name] = (column[:, kept] if column.ndim > 1 else column).to(device, torch.float32)
    return batch | {"geodesics": batch["geodesics"][..., kept]}


def _augment(batch: Batch) -> Batch:
    """Mirror half of the shapes, and add noise to each sample's inputs and to each shape's."""
    scalars, vectors, geodesics = batch["scalars"], batch["vectors"], batch["geodesics"]
    flip = torch.ones_like(batch["points"][:, :1])
    flip[..., 0] = torch.randn_like(flip[..., 0]).sign()
    noise = 2 * NOISE * torch.rand_like(scalars[:, :1, :1])
    return batch | {
        "scalars": scalars + noise * (torch.randn_like(scalars) + torch.randn_like(scalars[:, :1])),
        "vectors": vectors * flip[..., None] + 0.3 * noise[..., None] * torch.randn_like(vectors),
        "points": batch["points"] * flip,
        "geodesics": geodesics * (1 + 0.03 * torch.randn_like(geodesics[:, :1, :1])),
        "steps": batch["steps"] * flip.repeat(1, 1, 2)[:, None],
        "coordinates": batch["coordinates"] * flip[:, None],
    }


def _bfloat16_layer(ops: Operations, weights: Weights, scalars: Tensor, *others: Tensor) -> tuple[Tensor, Tensor]:
    with torch.autocast(scalars.device.type, torch.bfloat16):
        return run_layer(ops, weights, scalars, *others)


class EmbeddingTrainer:
    """The weights, their running average and their optimisers. `first` sets the scale of each input."""

    def __init__(self, first: Examples, device: str = "cpu", *, compiled: bool = False, bfloat16: bool = False) -> None:
        self.device = device
        self.weights = {name: stack.to(device).requires_grad_() for name, stack in initial_weights().items()}
        self.average = {name: stack.detach().clone() for name, stack in self.weights.items()}
        spread, self.usual = torch.std_mean(torch.from_numpy(first["scalars"]).to(device, torch.float32), (0, 1))
        self.spread, self.steps = spread.clamp(min=0.1), 0
        hidden = {name for name, stack in self.weights.items() if stack.ndim == 3 and name != "layers.bias"}
        hidden |= {"enter_narrow", "leave"}
        inner, outer = ([w for name, w in self.weights.items() if (name in hidden) == kind] for kind in (True, False))
        muon = Muon(inner, MUON_RATE, DECAY, torch.bfloat16 if bfloat16 else torch.float32)
        self.optimisers = {muon: MUON_RATE, torch.optim.Adam(outer, ADAM_RATE, (0.9, 0.98)): ADAM_RATE}
        layer: Callable[..., Any] = _bfloat16_layer if bfloat16 else run_layer
        self.layer = torch.compile(layer, dynamic=False) if compiled else layer

    def step(self, shards: list[Examples], progress: float) -> dict[str, float]:
        """Train on one batch, `progress` of the way through the run. Returns the losses."""
        self.steps += 1
        samples = SAMPLES if self.steps % (2 if progress > 0.8 else 8) == 0 else FEW_SAMPLES
        batch = draw_batch(shards, BATCH, samples, self.device)
        batch = _augment(batch | {"scalars": (batch["scalars"] - self.usual) / self.spread})
        losses = compute_losses(self.weights, batch, self.layer)
        losses["total"].backward()
        torch.nn.utils.clip_grad_norm_(self.weights.values(), 1)
        for optimiser, rate in self.optimisers.items():
            optimiser.param_groups[0]["lr"] = rate * min(self.steps / WARM_UP, 1 - progress)
            optimiser.step()
            optimiser.zero_grad()
        for name, stack in self.weights.items():
            self.average[name].lerp_(stack.detach(), max(10 / (self.steps + 9), 0.002))
        return {name: loss.item() for name, loss in losses.items()}

    def result(self) -> dict[str, np.ndarray]:
        """Weights for `embed_shape`, with the inputs' standardisation folded into the first layer."""
        weights = self.average | {"enter": self.average["enter"] / self.spread[:, None]}
        weights["enter_threshold"] = weights["enter_threshold"] - self.usual @ weights["enter"]
        return {name: stack.cpu().numpy().astype(np.float16) for name, stack in weights.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shards", type=int, default=SHARDS, help=f"of {SHARD_SIZE} examples each")
    parser.add_argument("--steps", type=int, default=STEPS)
    parser.add_argument("--cache", type=Path, help="a folder that keeps the examples for another run")
    parser.add_argument("--no-compile", action="store_true", help="slower, but needs no C++ compiler")
    parser.add_argument("--float32", action="store_true", help="faster on a CPU without bfloat16 instructions")
    parser.add_argument("--output", type=Path, default=WEIGHTS)
    options = parser.parse_args()
    shards = thread_map(partial(load_shard, cache=options.cache), range(options.shards))
    torch.manual_seed(0)
    torch.set_flush_denormal(True)
    device = "cuda" if torch.cuda.is_available() else "cpu"
    trainer = EmbeddingTrainer(shards[0], device, compiled=not options.no_compile, bfloat16=not options.float32)
    for steps in np.array_split(range(options.steps), options.steps // 500 + 1):
        history = [trainer.step(shards, step / options.steps) for step in steps]
        means = (f"{name} {np.mean([row[name] for row in history]):.3f}" for name in history[0])
        print(f"step {trainer.steps}:", ", ".join(means), flush=True)
    with atomic_output(options.output) as scratch:
        scratch.write_bytes(save(trainer.result()))


if __name__ == "__main__":
    main()
