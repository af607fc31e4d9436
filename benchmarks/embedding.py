"""The learned prior on unseen procedural pairs of each body plan: `python benchmarks/embedding.py [PAIRS]`.

Errors are mean distances on the canonical body, x100, over the points that both shapes have. A pair is lost above 30;
a half turn gives 50 or more.
"""

import sys

import numpy as np

import shapematch
from shapematch.figures.zoo import PLANS, draw_pair
from shapematch.geometry.nearest import nearest_points

LOST = 30
CASES = [(plan, "whole", "whole") for plan in PLANS[:-1]]
CASES += [(plan, *damages) for plan in PLANS[:2] for damages in (("cut", "cut"), ("seal", "seal"), ("view", "whole"))]


def errors_of(pair):
    """Of nearest neighbours in the embedding, and of the whole matcher."""
    shapes = [shapematch.prepare(specimen.shape) for specimen in (pair.source, pair.target)]
    ours, theirs = (shape.embedding.coordinates[0, shape.surface.proxy_of] for shape in shapes)
    maps = np.array([nearest_points(theirs, ours)[1], shapematch.match(*shapes).vertex_map])
    misses = pair.target.coordinates[maps] - pair.target.coordinates[pair.true_map]
    return 100 * np.linalg.norm(misses[:, pair.source_overlap], axis=2).mean(axis=1)


if __name__ == "__main__":
    count = int(sys.argv[1]) if sys.argv[1:] else 20
    print("| Plan | Source, target | Embedding alone: median | lost | `match`: median | lost |\n|-|-|-|-|-|-|")
    for plan, *damages in CASES:
        pairs = (draw_pair(seed, plan, tuple(damages), vertices=3500) for seed in range(count))
        errors = np.array([errors_of(pair) for pair in pairs if pair.source_overlap.mean() > 0.2])
        cells = (f"{np.median(column):.1f} | {(column > LOST).sum()} of {len(column)}" for column in errors.T)
        print(f"| {plan} | {', '.join(damages)} | {' | '.join(cells)} |", flush=True)
