"""The training loop. Each step's randomness comes from its number, so a resumed run ends as an unbroken one would."""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import torch

from shapematch.arguments import (
    Progress,
    as_list,
    as_path,
    as_progress,
    require,
    require_count,
    require_flag,
    require_instance,
)
from shapematch.io.atomic import PathLike
from shapematch.io.digest import digest, file_digest
from shapematch.training.collection import Group, procedural_groups, version_1_groups
from shapematch.training.folder import Check, RunFolder
from shapematch.training.objective import PairBatch, hard_losses, soft_loss, twin_loss
from shapematch.training.sampler import ExamplePair, PairSampler, build_sampler
from shapematch.transport.amortized.network import Network
from shapematch.transport.amortized.weights import SHIPPED, read_network
from shapematch.transport.device import run_on_device

PAIRS_A_STEP, MOST_VIEWS = 16, 10_000
_FRESH_RATE, _TUNING_RATE, _WARM_UP = 3e-3, 1e-3, 40
_ALPHAS = 0.25, 0.1  # first and last
_TWIN_WEIGHT = 2.0
_CHECKS, _MOST_STEPS_UNSAVED = 10, 250


@dataclass(frozen=True)
class Settings:
    """`views`: the least number of geodesic examples in a group. `fresh`: start anew, not from the shipped weights."""

    steps: int = 1000
    views: int = 100
    fresh: bool = False
    seed: int = 0

    def __post_init__(self) -> None:
        require_count(steps=self.steps)
        require_count(2, MOST_VIEWS, views=self.views)
        require_flag(fresh=self.fresh)
        require_count(0, seed=self.seed)


@dataclass(frozen=True)
class Training:
    """A finished run: the file of its best weights, and the held-out losses along the way."""

    weights: Path
    checks: tuple[Check, ...]

    @property
    def best(self) -> Check:
        """The check with the lowest held-out losses, whose weights are kept."""
        return min(self.checks, key=lambda check: math.log(check.gw_loss) + check.twin_loss)

    def summary(self) -> str:
        first, best = self.checks[0], self.best
        return (
            f"On held-out shapes: GW loss {first.gw_loss:.4f} -> {best.gw_loss:.4f}, "
            f"twin loss {first.twin_loss:.3f} -> {best.twin_loss:.3f}.\n"
            f"Kept step {best.step:,} of {self.checks[-1].step:,} in {self.weights}"
        )


@torch.inference_mode(False)
def train(
    groups: Sequence[Group],
    output: PathLike,
    settings: Settings | None = None,
    *,
    device: str = "auto",
    progress: Progress | None = None,
) -> Training:
    """Train into the folder `output`, or resume the run that it holds."""
    groups, report = as_list(groups, "groups"), as_progress(progress)
    require(_are_groups, "give what folder_groups or procedural_groups returns", groups=groups)
    require_instance(Settings | None, "a Settings", settings=settings)
    settings = settings or Settings()
    output = as_path(output, "output")
    return run_on_device(device, lambda chosen: _train(groups, RunFolder(output), settings, chosen, report))


def _train(groups: Sequence[Group], folder: RunFolder, settings: Settings, device: str, report: Progress) -> Training:
    """From the folder's checkpoint, so that the CPU can take over from a card that failed."""
    if folder.version == 1 and not groups[0].training[0].path and len(groups) == len(procedural_groups()):
        groups = version_1_groups()
    folder.claim(asdict(settings) | {"shapes": _digest_shapes(groups, folder.version)})
    network = (Network(int(settings.seed) % 2**63) if settings.fresh else read_network(SHIPPED)[0]).to(device)
    optimizer = torch.optim.AdamW(network.parameters(), betas=(0.9, 0.98), weight_decay=0.03, fused=True)
    checks = folder.resume(network, optimizer)

    def publish() -> Training:
        so_far = Training(folder.weights, tuple(checks))
        folder.publish(network, checks, so_far.best == checks[-1])
        return so_far

    if checks:
        so_far = publish()
        if checks[-1].step == settings.steps:
            return so_far
    sampler = build_sampler(groups, settings.views, settings.seed, report)
    interval = min(-(-settings.steps // _CHECKS), _MOST_STEPS_UNSAVED)
    for step in range(checks[-1].step + 1 if checks else 0, settings.steps + 1):
        if step:
            _take_step(network, optimizer, sampler, settings, step)
        if step % interval == 0 or step == settings.steps:
            checks.append(Check(step, *_validate(network, sampler.validation)))
            folder.save_checkpoint(network, optimizer, checks)
            publish()
        report(f"step {step:,} of {settings.steps:,}, held-out GW loss {checks[-1].gw_loss:.4f}", step / settings.steps)
    return Training(folder.weights, tuple(checks))


def _are_groups(given: list[object]) -> bool:
    return bool(given) and all(isinstance(group, Group) for group in given)


def _take_step(
    network: Network, optimizer: torch.optim.Optimizer, sampler: PairSampler, settings: Settings, step: int
) -> None:
    done, device = (step - 1) / settings.steps, network.frames.device
    peak = _FRESH_RATE if settings.fresh else _TUNING_RATE
    optimizer.param_groups[0]["lr"] = peak * min(step / _WARM_UP, (1 + math.cos(math.pi * done)) / 2)
    random = np.random.default_rng([settings.seed, 1, step])
    pairs = sampler.draw(PAIRS_A_STEP, random)
    with torch.enable_grad():
        loss = soft_loss(network, PairBatch(pairs, device), _ALPHAS[0] ** (1 - done) * _ALPHAS[1] ** done, random)
        loss = loss + _TWIN_WEIGHT * twin_loss(network, [source for source, _ in pairs], device)
        optimizer.zero_grad()
        loss.backward()
    if torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0).isfinite():
        optimizer.step()


def _validate(network: Network, pairs: list[ExamplePair]) -> tuple[float, float]:
    gw, twins, device = [], 0.0, network.frames.device
    with torch.no_grad():
        for start in range(0, len(pairs), PAIRS_A_STEP):
            some = pairs[start : start + PAIRS_A_STEP]
            gw += hard_losses(network, PairBatch(some, device))
            twins += len(some) * float(twin_loss(network, [one for pair in some for one in pair], device))
    return float(np.exp(np.log(np.maximum(gw, 1e-6)).mean())), twins / len(pairs)


def _digest_shapes(groups: Sequence[Group], version: int) -> str:
    """Changes when a shape is added, removed, renamed or edited."""
    members = [(group.name, each.name, each.path) for group in groups for each in (*group.training, *group.validation)]
    if version > 1:
        return digest(members)
    parts = (
        ascii((kind, name)).encode() + bytes.fromhex(file_digest(path) if path else "") for kind, name, path in members
    )
    return hashlib.sha256(b"".join(parts)).hexdigest()
