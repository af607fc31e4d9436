"""A small network that says where each sample of a four-legged animal would lie on one standard animal.

To distances a trunk is a tail and an ear is a leg, so between far species they mislead. The network has seen only the
procedural animals of `figures/zoo.py`. It reads nothing that depends on the file's frame, and little that a pose does.
"""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from safetensors.torch import load_file
from torch import nn

from shapematch.geometry.measures import sum_by, unit
from shapematch.geometry.proxy import Proxy
from shapematch.matching.prepare.sampling import Sampling

WEIGHTS = Path(__file__).with_name("embedding.safetensors")
SAMPLES, TRAITS, WIDTH, LAYERS = 160, 30, 64, 6
KERNELS, MESSAGE = 8, 12

# On a surface of unit area.
GIRTH_REACHES, FORM_REACHES, MESSAGE_REACHES = (0.05, 0.1, 0.2, 0.4, 0.8), (0.01, 0.06, 0.12), (0.07, 0.15, 0.35)
BLEND = 0.045  # over which the samples' homes are spread to the proxy vertices
FEET_BELOW = -0.5  # on the standard animal


class Sketch(NamedTuple):
    """What the network sees of a shape's first k samples; or of a batch of shapes."""

    traits: torch.Tensor  # (k, TRAITS)
    distances: torch.Tensor  # (k, k) on a surface of unit area
    orientation: torch.Tensor  # (k, k)


def _forms(proxy: Proxy, cells: np.ndarray, nearness: np.ndarray) -> np.ndarray:
    """(reaches, k, 7) whether the surface round each sample is a sheet, a tube or a knob, and how thick."""
    rows = np.c_[proxy.points, unit(proxy.facing), np.ones(len(proxy))]
    products = (rows[:, :, None] * (rows * proxy.areas[:, None])[:, None]).reshape(len(rows), -1)
    moments = (nearness @ sum_by(cells, products, nearness.shape[-1])).reshape(*nearness.shape[:2], 7, 7)
    moments /= moments[..., 6:, 6:] + 1e-12
    spread = moments - moments[..., :, 6:] * moments[..., 6:, :]
    extents = np.log(np.linalg.eigvalsh(spread[..., :3, :3]).clip(0) + 3e-5)
    facings = np.linalg.eigvalsh(moments[..., 3:6, 3:6])[..., :2]
    flatness = np.linalg.norm(moments[..., 3:6, 6], axis=-1)
    bulge = np.trace(spread[..., :3, 3:6], axis1=-2, axis2=-1)
    return np.concatenate([extents, facings, flatness[..., None], bulge[..., None]], axis=-1)


def sketch_of(proxy: Proxy, sampling: Sampling) -> Sketch:
    sampling = sampling.first(SAMPLES)
    distances, weights = sampling.distances * sampling.mean_distance, sampling.weights
    # The area within a reach, over that of a flat disc, falls as a limb gets thinner.
    girths = [np.exp(-((distances / reach) ** 2)) @ weights / (np.pi * reach**2) for reach in GIRTH_REACHES]
    forms = _forms(proxy, sampling.cells, np.exp(-((distances / np.array(FORM_REACHES)[:, None, None]) ** 2)))
    traits = np.column_stack(
        [
            *np.log(np.add(girths, 0.01)),
            *forms,
            np.log(weights * len(weights) + 0.01),
            distances @ weights / sampling.mean_distance,
            distances.max(axis=1),
            np.full(len(weights), sampling.mean_distance),
        ]
    )
    return Sketch(*(torch.tensor(part, dtype=torch.float32) for part in (traits, distances, sampling.orientation)))


def _kernels(sketch: Sketch) -> torch.Tensor:
    """(..., KERNELS, k, k) ways to gather from other samples: near, far, and those to the left or right."""
    _, distances, orientation = sketch
    scores = [-((distances / reach) ** 2).clamp(max=20) for reach in MESSAGE_REACHES] + [distances / 0.1]
    near = (distances / -0.2).softmax(-1)
    sided = [orientation / 16, orientation.mT / 16, 6 * orientation * near, 6 * orientation.mT * near]
    return torch.stack([score.softmax(-1) for score in scores] + sided, -3)


class _Layer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(WIDTH)
        self.send = nn.Linear(WIDTH, KERNELS * MESSAGE)
        self.whole = nn.Linear(WIDTH, 96)
        self.own = nn.Linear(WIDTH + KERNELS * MESSAGE, 96)
        self.update = nn.Linear(96, WIDTH)

    def forward(self, state: torch.Tensor, kernels: torch.Tensor) -> torch.Tensor:
        seen = self.norm(state)
        sent = self.send(seen).unflatten(-1, (KERNELS, MESSAGE)).transpose(-2, -3)
        heard = (kernels @ sent).transpose(-2, -3).flatten(-2)
        mixed = self.own(torch.cat([seen, heard], -1)) + self.whole(seen.mean(-2, keepdim=True))
        return state + self.update(mixed.relu())


class Atlas(nn.Module):
    usual: torch.Tensor  # each trait's mean over the animals that it learned from
    spread: torch.Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("usual", torch.zeros(TRAITS))
        self.register_buffer("spread", torch.ones(TRAITS))
        self.enter = nn.Linear(TRAITS, WIDTH)
        self.layers = nn.ModuleList(_Layer() for _ in range(LAYERS))
        self.leave = nn.Sequential(nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 4))

    def forward(self, sketch: Sketch) -> tuple[torch.Tensor, torch.Tensor]:
        """The samples' (..., k, 3) homes, and the (...) log odds that the shape is a four-legged animal at all."""
        state, kernels = self.enter((sketch.traits - self.usual) / self.spread), _kernels(sketch)
        for layer in self.layers:
            state = layer(state, kernels)
        answers = self.leave(state)
        return answers[..., :3], 4 * answers[..., 3].mean(-1)


@cache
def _shipped() -> Atlas:
    with torch.device("meta"):  # drawing first weights would move the caller's random numbers
        atlas = Atlas()
    atlas.load_state_dict({name: weights.float() for name, weights in load_file(WEIGHTS).items()}, assign=True)
    return atlas.requires_grad_(False)


def homes_of(proxy: Proxy, sampling: Sampling) -> np.ndarray | None:
    """(proxy, 3) places on the standard animal; None for a shape that seems to be no four-legged animal."""
    if len(sampling.on_proxy) < SAMPLES:
        return None
    homes, log_odds = _shipped()(sketch_of(proxy, sampling))
    # A shape unlike any that it has seen, such as a sheet, may pass for an animal, but not for one with four feet.
    feet = {(x > 0, z > 0) for x, y, z in homes.tolist() if y < FEET_BELOW}
    if not log_odds > 0 or len(feet) < 4:
        return None
    fields = sampling.fields[:, :SAMPLES] * np.float32(sampling.mean_distance / BLEND)
    nearness = np.exp(np.maximum(-(fields**2), -30))
    return nearness @ homes.numpy() / nearness.sum(axis=1, keepdims=True)


class Embedding(NamedTuple):
    coordinates: np.ndarray
    chances: np.ndarray
    spread: np.ndarray
    foreign: np.ndarray
    known: float
    share: float


def embed_shape(surface, sampling):  # type: ignore[no-untyped-def]
    homes, zeros = homes_of(surface.proxy, sampling), np.zeros(len(surface.proxy), np.float32)
    places = np.zeros((1, len(zeros), 3), np.float32) if homes is None else np.float32(homes[None])
    return Embedding(places, np.ones(1), zeros, zeros, float(homes is not None), 1.0)
