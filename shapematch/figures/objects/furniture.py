"""Chairs and tables, in metres."""

import numpy as np

from shapematch.figures.objects.solids import ROUND, SQUARE, Parts, both_sides, loft, rod, slab


def chair(random: np.random.Generator) -> Parts:
    between = random.uniform
    width, depth, height, thickness = between(0.19, 0.32), between(0.19, 0.28), between(0.34, 0.55), between(0.02, 0.09)
    rise, lean, bar = between(0.3, 0.7), between(0, 0.3), between(0.012, 0.03)

    def on_back(x: float, share: float) -> tuple[float, float, float]:
        return x, height + share * rise, -depth - share * rise * lean

    def panel(low: float, half_thickness: float) -> np.ndarray:
        radii = [(width, half_thickness), (width * between(0.8, 1.1), half_thickness)]
        return loft([on_back(0, low), on_back(0, 1)], radii, SQUARE)

    if random.random() < 0.5:
        back = [panel(0, between(0.01, 0.04))]
    else:
        posts = np.linspace(bar - width, width - bar, random.integers(2, 7))
        back = [panel(between(0.45, 0.85), bar), *(rod(on_back(x, 0), on_back(x, 0.9), bar) for x in posts)]
    parts = {
        "back": back,
        "seat": [slab(height, width, depth, thickness, SQUARE if random.random() < 0.8 else 1.15 * ROUND)],
        "leg": _legs(random, width, depth, height - thickness),
    }
    if random.random() < 0.4:
        elbow = on_back(width, between(0.18, 0.25) / rise)
        hand = width, elbow[1], depth * between(0.4, 1)
        parts["arm"] = both_sides(rod(elbow, hand, 1.2 * bar, SQUARE), rod(hand, (width, height, hand[2]), bar))
    return parts


def table(random: np.random.Generator) -> Parts:
    between = random.uniform
    depth, height, thickness = between(0.25, 0.5), between(0.35, 0.85), between(0.02, 0.07)
    is_round = random.random() < 0.25
    width, inset = depth * between(1, 1.3 if is_round else 2.4), between(0.6, 0.7) if is_round else between(0.75, 1)
    parts = {
        "top": [slab(height, width, depth, thickness, ROUND if is_round else SQUARE)],
        "leg": _legs(random, inset * width, inset * depth, height - thickness, stout=1.5),
    }
    if random.random() < 0.25:
        parts["shelf"] = [slab(height * between(0.2, 0.6), 0.9 * inset * width, 0.8 * inset * depth, 0.02, SQUARE)]
    return parts


def _legs(random: np.random.Generator, width: float, depth: float, height: float, stout: float = 1) -> list[np.ndarray]:
    """Under a board of the given half sizes: four legs, a column on a star of feet, or two side panels."""
    between, style = random.uniform, random.random()
    radius, section = stout * between(0.013, 0.032), SQUARE if random.random() < 0.5 else ROUND
    if style < 0.2:
        angles = np.linspace(0, 2 * np.pi, random.integers(3, 6), endpoint=False)
        toes = depth * between(0.9, 1.3) * np.column_stack([np.sin(angles), 0 * angles, np.cos(angles)])
        hub = 0, height * between(0.05, 0.3), 0
        return [rod(hub, (0, height, 0), 1.5 * radius), *(rod(hub, toe, radius, section) for toe in toes)]
    x, z = width - radius, depth - radius
    if style < 0.3:
        return both_sides(loft([(x, 0, 0), (x, height, 0)], [(radius / 2, depth * between(0.5, 1))] * 2, SQUARE))
    splay, radii = between(1, 1.25), [radius * between(0.6, 1), radius]
    pieces = [loft([(x * splay, 0, end * splay), (x, height, end)], radii, section) for end in (z, -z)]
    if random.random() < 0.35:
        level = height * between(0.1, 0.5)
        pieces.append(rod((x, level, z), (x, level, -z), 0.7 * radius, section))
    return both_sides(*pieces)
