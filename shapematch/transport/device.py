"""Where torch solvers run."""

import re
import warnings
from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

from shapematch.arguments import require
from shapematch.errors import InputError

if TYPE_CHECKING:
    import torch

Result = TypeVar("Result")

_NAMES = re.compile(r"auto|cpu|cuda(:[1-9]?[0-9])?")
_PROBE_SIDE = 4096  # 64 MB of floats


def require_device_name(name: object) -> None:
    require(lambda given: _NAMES.fullmatch(str(given)), "unknown; use 'auto', 'cpu', 'cuda' or 'cuda:N'", device=name)


def _failure(device: "torch.device") -> str | None:
    """Why the device cannot compute. `cuda.is_available` is also True for a card that is too old, or full."""
    import torch

    try:
        table = torch.ones(_PROBE_SIDE, _PROBE_SIDE, device=device)
        (table[:8] @ table[:, :8]).sum().item()
    except (RuntimeError, AssertionError) as error:  # a build without CUDA asserts
        return str(error).partition("\n")[0]
    return None


def choose_device(name: "str | torch.device" = "auto") -> "torch.device":
    """'cpu', 'cuda', 'cuda:N', or 'auto': the first CUDA device that works, or else the CPU."""
    import torch

    require_device_name(name)
    if name == "auto":
        cards = (torch.device("cuda", number) for number in range(torch.cuda.device_count()))
        return next((card for card in cards if not _failure(card)), torch.device("cpu"))
    device = torch.device(name)
    if device.type == "cuda" and (failure := _failure(device)):
        raise InputError(f"device={name!r}: cannot be used ({failure}); use 'auto' or 'cpu'")
    return device


def run_on_device(name: str, job: Callable[[str], Result]) -> Result:
    """Call `job` with the chosen device's name. If a card fails midway, 'auto' calls it again with 'cpu'."""
    device = choose_device(name)
    try:
        return job(str(device))
    except RuntimeError as error:  # out of memory, a missing kernel and a cuBLAS failure are all of this class
        if device.type == "cpu":
            raise
        cause = str(error).partition("\n")[0]
        if name != "auto":
            raise InputError(f"device={name!r}: failed ({cause}); use 'auto' or 'cpu'") from error
    # Outside the handler, whose traceback keeps the card's tensors alive.
    warnings.warn(f"{device} failed ({cause}); continuing on the CPU", stacklevel=2)
    return job("cpu")
