"""Table, floor and desk lamps, in metres."""

import numpy as np

from shapematch.figures.objects.solids import ROUND, SQUARE, Parts, loft, rod, slab


def lamp(random: np.random.Generator) -> Parts:
    between, style = random.uniform, random.random()
    foot, sole, stem = between(0.07, 0.15), between(0.015, 0.05), between(0.008, 0.02)
    mouth, drop = between(0.11, 0.22), between(0.13, 0.28)
    section = SQUARE if random.random() < 0.2 else ROUND
    top = np.array([0, between(0.7, 1.4) if style < 0.3 else between(0.3, 0.55), 0])
    crown, rim = top + np.array([0, 0.8 * drop, 0]), top - (0, 0.2 * drop, 0)
    if style > 0.75:
        elbow, crown = top * 0.6 - (0, 0, between(0, 0.15)), top + np.array([0, 0.1, between(0.15, 0.35)])
        rim, mouth = crown + 0.7 * drop * np.array([0, -1, between(0, 0.9)]), 0.7 * mouth
        pole = [rod((0, sole, 0), elbow, stem), rod(elbow, crown, stem)]
    else:
        belly = between(0.03, 0.08) if style > 0.55 else stem
        pole = [loft(np.array([(0, sole, 0), top * between(0.3, 0.6), top]), [stem, belly, stem])]
    return {
        "base": [slab(sole, foot, foot, sole, section)],
        "pole": pole,
        "shade": [loft([rim, crown], [mouth, mouth * between(0.3, 1)], section, capped=False)],
    }
