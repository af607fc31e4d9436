"""The terms in which a kind of figure is described: limbs of joints, fleshed out with strokes of clay.

Metres; x is the figure's left, y is up and z is forward. Only the left half is described; the right mirrors it.
"""

from dataclasses import dataclass

Point = tuple[float, float, float]
Ball = tuple[float, float, float, float]  # centre and radius

# About x, y and z. Positive: a hanging leg swings back; a nose turns left; a leg swings out.
PITCH, YAW, ROLL = range(3)

PARTS = ("torso", "head", "left front limb", "right front limb", "left hind limb", "right hind limb", "tail")
TORSO, HEAD, FRONT_LIMB, HIND_LIMB, TAIL = 0, 1, 2, 4, 6

ANIMAL_LANDMARKS = (
    *("nose", "crown", "left ear", "right ear", "tail tip", "tail base", "withers", "back", "belly", "chest"),
    *("left fore sole", "right fore sole", "left hind sole", "right hind sole"),
    *("left fore knee", "right fore knee", "left hock", "right hock"),
)


@dataclass(frozen=True)
class Stroke:
    """A smooth tube through balls, flattened to `squash` of its width along `across`.

    It melts into the clay laid before it over `blend` metres or, with `carve`, is scooped out of it.
    """

    balls: list[Ball]
    blend: float
    squash: float = 1.0
    across: Point = (1, 0, 0)
    carve: bool = False


@dataclass(frozen=True)
class Move:
    """One way a limb bends: degrees at each joint, times an amount that a pose draws from `low` to 1.

    A `one_way` move treats amounts below zero as zero, as a knee does.
    """

    axis: int
    degrees: tuple[float, ...]
    low: float = -1.0
    one_way: bool = False


@dataclass(frozen=True)
class Limb:
    """A chain of bones. Each joint's radius is how far its bend spreads; the last joint is only the chain's end.

    It hangs from `parent`, a limb's name and one of its bones. Its skin fades into its neighbours' over `fade` metres.
    """

    name: str
    part: int
    parent: tuple[str, int] | None
    joints: list[Ball]
    strokes: list[Stroke]
    moves: list[Move]
    fade: float
    variety: float = 0.1  # how much its length and girth differ between bodies

    @property
    def paired(self) -> bool:
        return self.joints[-1][0] > 0


@dataclass(frozen=True, eq=False)
class Anatomy:
    """`voxel` is the grid step that the clay is meshed at. Landmarks snap to the skin; right ones mirror the left."""

    limbs: list[Limb]
    landmark_names: tuple[str, ...]
    landmarks: dict[str, Point]
    voxel: float
