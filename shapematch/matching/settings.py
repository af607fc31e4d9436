"""What steers one match: the caller's choices, and the schedule of the registration."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from shapematch.arguments import require, require_count, require_flag, require_instance
from shapematch.errors import InputError
from shapematch.transport.device import require_device_name

Choice = bool | Literal["auto"]


class Stage(NamedTuple):
    """One run of non-rigid ICP. Lengths are over the √area of the larger shape; nonrigid_icp.py has the energy."""

    steps: int
    first_stiffness: float  # the squared length over which the source resists its correspondences
    last_stiffness: float
    bending: int = 4  # how many times rotations are smoothed: more makes the source harder to bend and twist
    normal: float = 0.06  # this and the next two weigh the choice of correspondences, against 1 for position
    curvature: float = 0.03  # also pulls along the surface
    descriptor: float = 0.3
    point_to_point: float = 0.02  # against 1 for the point-to-plane distance
    iterations: int = 8  # of conjugate gradients in each step
    momentum: float = 0.75
    backward: float = 1.25  # the pull of the target's nodes, against 1 for the source's
    yield_strain: float = 1e9  # beyond this springs soften, so that a joint takes up the bend and not the limb


# Every candidate gets the trial. The finalists go on through the other two, the last on the finest graphs.
# Starting on fewer nodes is worse: an animal's limbs are then two or three nodes round.
TRIAL = Stage(10, 1.5e-3, 1e-3, normal=0.08, curvature=0.045, descriptor=0.45)
MIDDLE = Stage(10, 1e-3, 3e-4, curvature=0.045, iterations=10, yield_strain=0.6)
FINE = Stage(10, 4e-4, 1.6e-4, curvature=0.04, descriptor=0.05, point_to_point=0.04, momentum=0.8, yield_strain=0.6)


@dataclass(frozen=True)
class MatchSettings:
    method: str = "auto"
    refine: bool = True
    mirror: Choice = "auto"
    partial: Choice = "auto"
    seed: int = 0
    device: str = "auto"
    solver_options: Mapping[str, Any] = field(default_factory=dict)

    trial: Stage = TRIAL
    middle: Stage = MIDDLE
    fine: Stage = FINE
    finalists: int = 3  # at most, in each round of the search
    finalist_margin: float = 3.5  # in score, behind the best trial
    enough_reliability: float = 0.95  # to end the search early

    def __post_init__(self) -> None:
        require_count(0, seed=self.seed)
        require_flag(refine=self.refine)
        require(_is_choice, "give True or False, or 'auto'", mirror=self.mirror, partial=self.partial)
        require_instance(str, "the name of one", method=self.method)
        require_device_name(self.device)
        if self.method == "auto" and self.solver_options:
            names = ", ".join(self.solver_options)
            raise InputError(f"{names}: the default method takes no such option; check the spelling")


def _is_choice(value: object) -> bool:
    return any(isinstance(value, str) == isinstance(each, str) and value == each for each in (True, False, "auto"))
