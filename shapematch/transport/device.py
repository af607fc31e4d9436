"""Where torch solvers run."""

import torch

from shapematch.errors import InputError


def choose_device(name: str | torch.device = "auto") -> torch.device:
    """'cpu', 'cuda', 'cuda:N', or 'auto': the first CUDA device if there is one, else the CPU."""
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    unknown = InputError(f"device {name!r}: unknown; use 'auto', 'cpu', 'cuda' or 'cuda:N'")
    try:
        device = torch.device(name)
    except (RuntimeError, TypeError) as error:
        raise unknown from error
    if device.type not in ("cpu", "cuda"):
        raise unknown
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise InputError(f"device {name!r}: torch finds {torch.cuda.device_count()} CUDA devices; use 'auto' or 'cpu'")
    return device
