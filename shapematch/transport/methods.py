"""The solvers by name. Each is imported when it is first used."""

import inspect
import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from importlib import import_module
from typing import Any

from shapematch.arguments import require_choice, require_count, require_flag
from shapematch.errors import InputError

from .coupling import Coupling
from .options import SDP_ENTRIES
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
    def options(self) -> dict[str, object]:
        """With their defaults."""
        parameters = inspect.signature(self.solver).parameters.values()
        return {it.name: it.default for it in parameters if it.kind is it.KEYWORD_ONLY}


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
MATCH_METHODS = "auto", *METHODS


def checked_method(name: str, seed: int, device: str, options: dict[str, Any]) -> Method:
    """Refuse a wrong name, seed, device or flag before any long work."""
    from .device import choose_device  # and with it torch

    require_choice(METHODS, method=name)
    require_count(0, seed=seed)
    if options.get("samples") is not None:
        require_count(samples=options["samples"])
    method = METHODS[name]
    known = [option for option in (*method.options, "samples") if option not in ("seed", "device")]
    for option in options:
        if option not in known:
            raise InputError(f"{option}: not an option of {name}; it takes {', '.join(known)}")
        if isinstance(method.options.get(option), bool):
            require_flag(**{option: options[option]})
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
