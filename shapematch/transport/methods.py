"""The solvers by name. Each is imported when it is first used."""

import inspect
import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from importlib import import_module
from typing import Any

from shapematch.errors import InputError

from .coupling import Coupling
from .options import SDP_ENTRIES, require_choice, require_count
from .space import Space
from .subsets import subsampled


@dataclass(frozen=True)
class Method:
    """`module` has `solve(source, target, **options)`; a shape is represented by `shape_samples` points by default."""

    module: str
    shape_samples: int

    @property
    def solver(self) -> Callable[..., Coupling]:
        return import_module(f"shapematch.transport.{self.module}").solve

    @property
    def options(self) -> list[str]:
        return list(inspect.signature(self.solver).parameters)[2:]


METHODS = {
    "min-gsgw": Method("min_gsgw.solver", 1000),
    "amortized": Method("amortized.solver", 1000),
    "gw": Method("conditional_gradient", 1000),
    "sinkhorn": Method("entropic", 500),
    "low-rank": Method("low_rank", 500),
    "sagrow": Method("sagrow", 256),
    "sdp": Method("sdp", 10),
    "invariant": Method("invariant.solver", 1000),
}


def checked_method(name: str, seed: int, device: str, options: dict[str, Any]) -> Method:
    """Refuse a wrong name before any long work."""
    require_choice("method", name, tuple(METHODS))
    require_count(0, seed=seed)
    if options.get("samples") is not None:
        require_count(samples=options["samples"])
    method = METHODS[name]
    known = [option for option in (*method.options, "samples") if option not in ("seed", "device")]
    for option in options:
        if option not in known:
            raise InputError(f"{option}: not an option of {name}; it takes {', '.join(known)}")
    if device != "auto":
        from .device import choose_device

        choose_device(device)
    return method


def solve(
    source: Space, target: Space, name: str = "min-gsgw", *, seed: int = 0, device: str = "auto", **options: Any
) -> Coupling:
    """Run a method. With the option `samples`, on that many farthest points of each space, which the result names."""
    method = checked_method(name, seed, device, options)
    samples = options.pop("samples", None)
    if name == "sdp" and samples is None and len(source) * len(target) > SDP_ENTRIES:
        samples = sdp_samples()
    options |= {key: value for key, value in (("seed", seed), ("device", device)) if key in method.options}
    if samples is None:
        return method.solver(source, target, **options)
    (source, source_samples), (target, target_samples) = subsampled(source, samples), subsampled(target, samples)
    coupling = method.solver(source, target, **options)
    return replace(coupling, source_samples=source_samples, target_samples=target_samples)


def sdp_samples() -> int:
    """How many points `sdp` takes of a larger input when not told, with a warning that says so."""
    count = METHODS["sdp"].shape_samples
    message = f"sdp: solving on {count} farthest points a side, and its bound is for those; choose with samples="
    warnings.warn(message, stacklevel=4)
    return count
