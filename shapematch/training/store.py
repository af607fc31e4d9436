"""A run's folder: the best weights so far, a checkpoint to resume from, and the validation curve."""

import json
from dataclasses import astuple, dataclass, fields
from pathlib import Path

import torch

from shapematch.errors import InputError
from shapematch.io.atomic import atomic_output, make_folder
from shapematch.transport.amortized.network import Network
from shapematch.transport.amortized.weights import SHIPPED, read_network, save_network


@dataclass(frozen=True)
class Check:
    """The losses on the held-out shapes after some steps."""

    step: int
    gw_loss: float  # of the hard plans, with distances of mean 1: the geometric mean over pairs
    twin_loss: float


class Store:
    """`identity` says what is trained and how; a folder is only ever continued by a run with the same one."""

    def __init__(self, folder: Path, identity: dict[str, object]) -> None:
        self.weights, self.curve = folder / SHIPPED.name, folder / "validation.csv"
        self._checkpoint, self._identity = folder / "checkpoint.safetensors", identity
        make_folder(folder)
        for path in self.weights, self.curve:
            if path.exists() and not self._checkpoint.exists():
                raise InputError(f"{path}: exists, with no checkpoint to continue from; choose another folder")

    def resume(self, network: Network, optimizer: torch.optim.Optimizer) -> list[Check]:
        """Put both back as they were at the last check, and return the checks so far; none for a new run."""
        if not self._checkpoint.exists():
            return []
        saved, tensors, notes = read_network(self._checkpoint)
        try:
            identity, checks = json.loads(notes["identity"]), [Check(*row) for row in json.loads(notes["checks"])]
            changed = [name for name, value in self._identity.items() if identity[name] != value]
            state: dict[int, dict[str, torch.Tensor]] = {}
            for name, tensor in tensors.items():
                index, part = name.split(".")
                state.setdefault(int(index), {})[part] = tensor
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(f"{self._checkpoint}: is no checkpoint; choose another folder") from error
        if changed:
            raise InputError(
                f"{self._checkpoint.parent}: holds a run that differs in {', '.join(changed)}; "
                "repeat its command to resume it, or choose another folder"
            )
        network.load_state_dict(saved.state_dict())
        optimizer.load_state_dict({**optimizer.state_dict(), "state": state})
        return checks

    def save(self, network: Network, optimizer: torch.optim.Optimizer, checks: list[Check]) -> None:
        state = optimizer.state_dict()["state"]
        tensors = {f"{index}.{part}": tensor for index, parts in state.items() for part, tensor in parts.items()}
        rows = json.dumps([astuple(check) for check in checks])
        save_network(network, self._checkpoint, tensors, identity=json.dumps(self._identity, default=int), checks=rows)

    def publish(self, network: Network, checks: list[Check], is_best: bool) -> None:
        """Write what follows from a checkpoint. After a kill between the two, resuming does it again."""
        if is_best:
            save_network(
                network, self.weights, step=str(checks[-1].step), identity=json.dumps(self._identity, default=int)
            )
        lines = [",".join(field.name for field in fields(Check))]
        lines += [f"{check.step},{check.gw_loss:.5f},{check.twin_loss:.4f}" for check in checks]
        with atomic_output(self.curve) as scratch:
            scratch.write_text("\n".join(lines) + "\n")
