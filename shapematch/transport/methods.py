"""The solvers by name. Each is imported when it is first used."""

import inspect
import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from importlib import import_module
from typing import Any

from shapematch.arguments import require_choice, require_count, require_flag
from shapematch.errors import InputError

from .coupling import Coupling
from .device import choose_device, require_device_name, run_on_device
from .options import SDP_ENTRIES
from .space import Space, require_same_features
from .subsets import subsample


@dataclass(frozen=True)
class Method:
    """A solver, and what its callers need to know of it."""

    module: str  # has `solve(source, target, **options)`
    shape_samples: int  # how many points represent a shape by default
    fused: bool = False  # it reads `Space.features`
    oriented: bool = False  # it keeps the handedness of `Space.orientation`, unless given `mirror=True`
    restartable: bool = False  # it takes a plan as `start`
    learned: bool = False  # shapes bring their canonical embedding as features by default

    @property
    def solver(self) -> Callable[..., Coupling]:
        return import_module(f"shapematch.transport.{self.module}").solve

    @property
    def options(self) -> dict[str, object]:
        """The solver's keywords, with their defaults."""
        parameters = inspect.signature(self.solver).parameters.values()
        return {it.name: it.default for it in parameters if it.kind is it.KEYWORD_ONLY}


METHODS = {
    "min-gsgw": Method("min_gsgw.solver", 1000, fused=True, oriented=True),
    "amortized": Method("amortized.solver", 1000, fused=True, oriented=True, learned=True),
    "gw": Method("conditional_gradient", 1000, fused=True, restartable=True),
    "sinkhorn": Method("entropic", 500, fused=True, restartable=True),
    "low-rank": Method("low_rank", 500),
    "sagrow": Method("sagrow", 256, fused=True),
    "sdp": Method("sdp", 10),
    "invariant": Method("invariant.solver", 1000, oriented=True),
}
MATCH_METHODS = "auto", *METHODS


def checked_method(name: str, seed: int, device: str, options: dict[str, Any]) -> Method:
    """Refuse a wrong name, seed, device or flag before any long work."""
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
    require_device_name(device)
    if device not in ("auto", "cpu"):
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
    require_same_features(source, target)
    if source.features is not None and not method.fused:
        fused = ", ".join(other for other in METHODS if METHODS[other].fused)
        raise InputError(f"features: {name} takes none; choose from {fused}")
    if "seed" in method.options:
        options["seed"] = seed
    source_samples = target_samples = None
    if samples is not None:
        (source, source_samples), (target, target_samples) = subsample(source, samples), subsample(target, samples)
    run = partial(method.solver, source, target, **options)
    coupling = run_on_device(device, lambda chosen: run(device=chosen)) if "device" in method.options else run()
    return replace(coupling, source_samples=source_samples, target_samples=target_samples)


def sdp_samples() -> int:
    """How many points `sdp` takes of a larger input when not told, with a warning that says so."""
    count = METHODS["sdp"].shape_samples
    message = f"sdp: solving on {count} farthest points a side, and its bound is for those; choose with samples="
    warnings.warn(message, stacklevel=4)
    return count
