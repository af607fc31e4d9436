"""A training run's folder: the best weights so far, a checkpoint to resume from, and the validation curve."""

import json
from dataclasses import astuple, dataclass, fields
from pathlib import Path

import torch

from shapematch.errors import InputError
from shapematch.io.digest import describe
from shapematch.io.manifest import Manifest
from shapematch.transport.amortized.network import Network
from shapematch.transport.amortized.weights import SHIPPED, read_network, save_network

VERSION = 2  # of the folder; one whose settings name none is version 1


@dataclass(frozen=True)
class Check:
    """The losses on the held-out shapes after some steps."""

    step: int
    gw_loss: float  # of the hard plans, with distances of mean 1: the geometric mean over pairs
    twin_loss: float


class RunFolder:
    """Only a run with the same settings and shapes may continue one."""

    def __init__(self, folder: Path) -> None:
        self.weights, self._checkpoint = folder / SHIPPED.name, folder / "checkpoint.safetensors"
        self._manifest = Manifest(folder)
        self._settings = self._manifest.settings("train") if self._checkpoint.exists() else None

    @property
    def version(self) -> int:
        return self._settings.get("version", 1) if self._settings else VERSION

    def claim(self, settings: dict[str, object]) -> None:
        """Refuse a folder that holds anything but this run, and record the settings."""
        folder, settings = self._manifest.folder, describe({"version": self.version} | settings)
        if self.version > VERSION:
            raise InputError(f"{folder}: was written by a newer shapematch; upgrade, or choose another folder")
        if self.weights.exists() and not self._checkpoint.exists():
            raise InputError(f"{self.weights}: exists, with no checkpoint to continue from; choose another folder")
        self._manifest.check([self.weights, self._checkpoint])
        stored = {"version": 1} | self._settings if self._settings else settings
        if changed := [name for name, value in settings.items() if stored.get(name) != value]:
            raise InputError(
                f"{folder}: holds a run that differs in {', '.join(changed)}; "
                "repeat its command to resume it, or choose another folder"
            )
        self._manifest.save_settings("train", settings)
        self._settings = settings

    def resume(self, network: Network, optimizer: torch.optim.Optimizer) -> list[Check]:
        """Restore both from the checkpoint, and return the checks so far; none for a new run."""
        if not self._checkpoint.exists():
            return []
        saved, tensors, notes = read_network(self._checkpoint)
        state: dict[int, dict[str, torch.Tensor]] = {}
        for name, tensor in tensors.items():
            index, part = name.split(".")
            state.setdefault(int(index), {})[part] = tensor
        network.load_state_dict(saved.state_dict())
        optimizer.load_state_dict({**optimizer.state_dict(), "state": state})
        return [Check(*row) for row in json.loads(notes["checks"])]

    def save_checkpoint(self, network: Network, optimizer: torch.optim.Optimizer, checks: list[Check]) -> None:
        state = optimizer.state_dict()["state"]
        tensors = {f"{index}.{part}": tensor for index, parts in state.items() for part, tensor in parts.items()}
        with self._manifest.guard():
            save_network(network, self._checkpoint, tensors, checks=json.dumps([astuple(check) for check in checks]))

    def publish(self, network: Network, checks: list[Check], is_best: bool) -> None:
        """Write the weights and the curve that follow from a checkpoint. Resuming repeats it, in case of a kill."""
        if is_best:
            with self._manifest.guard():
                save_network(network, self.weights, step=str(checks[-1].step), identity=json.dumps(self._settings))
        lines = [",".join(field.name for field in fields(Check))]
        lines += [f"{check.step},{check.gw_loss:.5f},{check.twin_loss:.4f}" for check in checks]
        self._manifest.write_text("validation.csv", "\n".join(lines) + "\n")
