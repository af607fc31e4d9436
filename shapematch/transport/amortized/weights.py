"""A network's weights as a safetensors file, which holds numbers and text and nothing that runs."""

from functools import lru_cache
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save

from shapematch.arguments import as_path
from shapematch.io.atomic import PathLike, atomic_output
from shapematch.io.checks import Unusable
from shapematch.io.files import reading

from .network import Network

SHIPPED = Path(__file__).with_name("weights.safetensors")
FORMAT, VERSION = "shapematch-amortized", "2"
_PREFIX = "network."


def save_network(
    network: Network, path: PathLike, tensors: dict[str, torch.Tensor] | None = None, **notes: str
) -> None:
    """A checkpoint is the same kind of file, with further `tensors` and `notes`."""
    stored = network.state_dict(prefix=_PREFIX) | (tensors or {})
    metadata = {"format": FORMAT, "version": VERSION, **notes}
    with atomic_output(path) as scratch:
        scratch.write_bytes(save({name: tensor.cpu().contiguous() for name, tensor in stored.items()}, metadata))


def read_network(path: Path) -> tuple[Network, dict[str, torch.Tensor], dict[str, str]]:
    """The network, and the further tensors and notes that were saved with it."""
    with reading(path):
        try:
            with safe_open(path, "pt") as file:
                notes = file.metadata() or {}
                if notes.get("format") != FORMAT:
                    raise Unusable("holds no weights of this network; give a file that `shapematch train` wrote")
                if notes.get("version") not in ("1", VERSION):
                    raise Unusable(f"has format version {notes.get('version')!r}, not {VERSION!r}; train it again")
                tensors = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118
            network = Network()
            if notes["version"] == "1":  # it had no weights for features, which keep their initial values
                tensors |= network.fusion.state_dict(prefix=f"{_PREFIX}fusion.")
            network.load_state_dict({name: tensors.pop(_PREFIX + name) for name in network.state_dict()})
        except (SafetensorError, KeyError, RuntimeError) as error:
            raise Unusable("is damaged, or is no safetensors file; give one that `shapematch train` wrote") from error
        if not all(weight.isfinite().all() for weight in network.parameters()):
            raise Unusable("has weights that are not finite; train it again")
    return network, tensors, notes


def weights_file(given: object) -> Path:
    """From a file, a training run's folder, or None for the shipped weights."""
    path = SHIPPED if given is None else as_path(given, "weights")
    path = path / SHIPPED.name if path.is_dir() else path
    with reading(path):
        return path


def load_network(path: Path, device: str) -> Network:
    """For inference. It is read again only when the file has changed."""
    status = path.stat()
    return _loaded(path, (status.st_ino, status.st_mtime_ns), device)


@lru_cache(4)
def _loaded(path: Path, _stamp: tuple[int, int], device: str) -> Network:
    return read_network(path)[0].requires_grad_(False).to(device)
