"""Training examples for the canonical embedding: procedural shapes, prepared as the matcher prepares any shape."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from shapematch.errors import InputError
from shapematch.figures.zoo import ZooShape
from shapematch.figures.zoo.damage import cut
from shapematch.figures.zoo.drawing import RIGS, draw_poses, scan
from shapematch.geometry.paths import distance_table
from shapematch.geometry.sampling import farthest_points
from shapematch.geometry.surface import surface_of
from shapematch.matching.prepare.embedding_inputs import OFFSET_UNIT, SAMPLES, describe, smooth_normals
from shapematch.matching.prepare.embedding_network import PLAN_GROUPS

Examples = dict[str, np.ndarray]  # half-precision columns, with a row for each example

PLAN_SHARES = {
    **{"biped": 0.29, "quadruped": 0.37, "toy": 0.025, "bust": 0.025, "unknown": 0.09},
    **{"bird": 0.045, "fish": 0.055, "insect": 0.04, "aircraft": 0.06},
}
DAMAGE_SHARES = {
    **{"whole": 0.22, "cut": 0.35, "crop": 0.05, "amputate": 0.05, "pierce": 0.04},
    **{"seal": 0.12, "view": 0.1, "scatter": 0.03, "blur": 0.04},
}
FUSED_DAMAGE_SHARES = {name: 0.6 * share + 0.4 * (name == "whole") for name, share in DAMAGE_SHARES.items()}
SMALL_PIECE_SHARES = {"isolate": 0.4, "whole": 0.5, "amputate": 0.1}  # the last two follow a cut
FUSED_SHARES = {"biped": 0.5, "quadruped": 0.3}
CLOSE_UP_SHARES = {"biped": 0.12, "quadruped": 0.25}  # meshed finely, to be cut into small pieces
POSES = 3  # from one mesh
PROBES = 4  # points near each sample at which the network's linear models are scored


def _draw(random: np.random.Generator, shares: dict[str, float]) -> str:
    return str(random.choice(list(shares), p=list(shares.values())))


def _draw_specimens(random: np.random.Generator) -> Iterator[ZooShape]:
    plan = _draw(random, PLAN_SHARES)
    rig, fused = RIGS[plan](random), random.random() < FUSED_SHARES.get(plan, 0)
    if random.random() < CLOSE_UP_SHARES.get(plan, 0):
        for specimen in islice(draw_poses(rig, random, 10_000, False), POSES + 1):
            damage = _draw(random, SMALL_PIECE_SHARES)
            yield scan(cut(specimen, random, 0.5) if damage in ("whole", "amputate") else specimen, random, damage)
        return
    # The rarer plans vary more in build than in pose, and have too few examples to learn every piece of them.
    rare = plan not in ("biped", "quadruped")
    poses = draw_poses(rig, random, int(random.integers(2400, 4400)), fused)
    for specimen in islice(poses, 1 if rare else 2 if fused else POSES):
        shares = FUSED_DAMAGE_SHARES if fused or rare else DAMAGE_SHARES
        damage = "whole" if rare and plan != "unknown" and random.random() < 0.5 else _draw(random, shares)
        yield scan(specimen, random, "cut" if damage == "blur" and rare else damage)


def make_example(specimen: ZooShape, random: np.random.Generator) -> dict[str, np.ndarray] | None:
    """The network's input and the truth at its probes; None if too little of the shape is left."""
    try:
        surface = surface_of(specimen.shape)
    except InputError:
        return None
    proxy = surface.proxy
    if len(proxy) < 2 * SAMPLES:
        return None
    samples = farthest_points(surface.geodesic, SAMPLES, 0)
    fields, normals = distance_table(surface.geodesic, samples, rough=True), smooth_normals(proxy, surface.geodesic)
    candidates = random.permutation(len(proxy))[: 3 * PROBES * SAMPLES // 2]
    probes = candidates[np.argpartition(fields[candidates].T, PROBES + 1)[:, : PROBES + 2]]
    probes = random.permuted(probes, axis=1)[:, :PROBES]
    places = np.column_stack([proxy.points / OFFSET_UNIT, normals])
    truth = surface.at_proxy(np.column_stack([specimen.coordinates, specimen.foreign]))[probes]
    return describe(proxy, normals, samples, fields)._asdict() | {
        "steps": places[probes] - places[samples, None],
        "coordinates": truth[..., :3],
        "foreign": truth[..., 3] > 0.5,
        "plan": np.array([specimen.plan in group for group in PLAN_GROUPS].index(True)),
        "share": np.array(specimen.share),
    }


def make_examples(seed: int, count: int) -> Examples:
    random, rows = np.random.default_rng([5, seed]), list[dict[str, np.ndarray]]()
    while len(rows) < count:
        rows += filter(None, (make_example(specimen, random) for specimen in _draw_specimens(random)))
    return {name: np.array([row[name] for row in rows[:count]], np.float16) for name in rows[0]}
