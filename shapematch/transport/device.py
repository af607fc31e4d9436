"""Where torch solvers run."""

import re

import torch

from shapematch.arguments import require
from shapematch.errors import InputError

_NAMES = re.compile(r"auto|cpu|cuda(:[1-9]?[0-9])?")


def choose_device(name: str | torch.device = "auto") -> torch.device:
    """'cpu', 'cuda', 'cuda:N', or 'auto': the first CUDA device if there is one, else the CPU."""
    require(lambda given: _NAMES.fullmatch(str(given)), "unknown; use 'auto', 'cpu', 'cuda' or 'cuda:N'", device=name)
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    device = torch.device(name)
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise InputError(f"device={name!r}: torch finds {torch.cuda.device_count()} CUDA devices; use 'auto' or 'cpu'")
    return device
