"""Train the matcher's atlas of four-legged animals: `python -m shapematch.training.embedding` rewrites its weights."""

from collections.abc import Callable

import numpy as np
import torch
from safetensors.torch import save
from torch.nn.functional import binary_cross_entropy_with_logits

from shapematch.figures import figure, zoo
from shapematch.geometry.sampling import farthest_points
from shapematch.geometry.surface import surface_of
from shapematch.io.atomic import atomic_output
from shapematch.matching.prepare import embedding as atlas
from shapematch.matching.prepare.embedding import Atlas, Sketch
from shapematch.matching.prepare.sampling import SAMPLES, sampling_of

SHAPES, STEPS, BATCH, RATE = 3200, 16_000, 6, 4e-3
TRAIT_NOISE = 0.2  # of each trait's spread: real skin is not clay, so no one trait may be trusted far


def _example(seed: int) -> tuple[torch.Tensor, ...]:
    """A sketch, and its samples' homes. One in eight is a person or no creature at all, and has NaN for homes."""
    if seed % 8:
        shape, homes = zoo.animal(seed)
    else:
        shape = zoo.oddity(seed) if seed % 32 else figure("person", seed, seed, 3000).shape
        homes = np.full(shape.vertices.shape, np.nan)
    surface = surface_of(shape)
    sampling = sampling_of(surface, farthest_points(surface.geodesic, SAMPLES, 0))
    homes = homes[sampling.vertices[: atlas.SAMPLES]]
    return *atlas.sketch_of(surface.proxy, sampling), torch.tensor(homes, dtype=torch.float32)


def examples(seeds: range) -> list[torch.Tensor]:
    return [torch.stack(column) for column in zip(*map(_example, seeds), strict=True)]


def losses(network: Atlas, batch: list[torch.Tensor]) -> tuple[torch.Tensor, torch.Tensor]:
    """The mean distance from the true homes, and the cross-entropy of telling animals from the rest."""
    found, log_odds = network(Sketch(*batch[:3]))
    animals = batch[3][:, 0, 0].isfinite()
    misses = (found - batch[3].nan_to_num())[animals].square().sum(-1).add(1e-4).sqrt()
    return misses.sum() / max(misses.numel(), 1), binary_cross_entropy_with_logits(log_odds, animals.float())


def _varied(batch: list[torch.Tensor], spread: torch.Tensor) -> list[torch.Tensor]:
    """Mirrored at random, with noise on each sample's traits and on each shape's."""
    traits, distances, orientation, homes = batch
    signs = torch.randn(len(traits), 1, 1).sign()
    noise = TRAIT_NOISE * spread * (torch.randn_like(traits) + torch.randn_like(traits[:, :1]))
    return [traits + noise, distances, orientation * signs, torch.cat([homes[..., :1] * signs, homes[..., 1:]], -1)]


def trained(pool: list[torch.Tensor], steps: int, after_step: Callable[[int, Atlas], None]) -> Atlas:
    network = Atlas()
    network.spread, network.usual = torch.std_mean(pool[0], (0, 1))
    optimiser = torch.optim.AdamW(network.parameters(), betas=(0.9, 0.98), weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, RATE, steps, pct_start=0.05, anneal_strategy="linear", cycle_momentum=False
    )
    for step in range(1, steps + 1):
        chosen = torch.randint(len(pool[0]), (BATCH,))
        placing, telling = losses(network, _varied([column[chosen] for column in pool], network.spread))
        optimiser.zero_grad()
        (placing + 0.1 * telling).backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1)
        optimiser.step()
        schedule.step()
        after_step(step, network)
    return network


def main() -> None:
    torch.manual_seed(0)
    torch.set_flush_denormal(True)
    unseen = examples(range(SHAPES, SHAPES + 64))

    @torch.no_grad()
    def report(step: int, network: Atlas) -> None:
        if step % 1000 == 0:
            placing, telling = losses(network, unseen)
            print(f"step {step}: unseen homes off by {placing:.3f}, cross-entropy {telling:.4f}", flush=True)

    weights = trained(examples(range(SHAPES)), STEPS, report).state_dict()
    with atomic_output(atlas.WEIGHTS) as scratch:
        scratch.write_bytes(save({name: tensor.half() for name, tensor in weights.items()}))


if __name__ == "__main__":
    main()
