"""Airliners, light aircraft and delta-winged jets, with a fuselage from z = −1 to 1."""

import numpy as np

from shapematch.figures.objects.solids import Parts, both_sides, loft, rod


def aeroplane(random: np.random.Generator) -> Parts:
    between, is_jet = random.uniform, random.random() < 0.25
    girth = between(0.07, 0.14)
    stations = [(0, 0, z) for z in (-1, between(-0.6, -0.3), between(0.5, 0.7), 0.9, 1)]
    span, chord = (between(0.5, 0.8), between(0.25, 0.42)) if is_jet else (between(0.8, 1.3), between(0.12, 0.22))
    root = np.array([girth / 2, girth * between(-0.6, 0.8), between(-0.3, 0) if is_jet else between(0, 0.35)])
    tip = root + span * np.array([1, between(0, 0.12), -between(0.3 if is_jet else 0, 0.6)])
    fin, tailplane, tail_chord = between(0.22, 0.42), between(0.22, 0.42), between(0.08, 0.14)
    fin_root, fin_tip = np.array([0, girth / 3, -0.84]), np.array([0, fin, -0.84 - fin * between(0.1, 0.6)])
    tail_root = fin_tip if random.random() < 0.2 else fin_root
    tail_tip = tail_root + tailplane * np.array([1, 0, -between(0, 0.5)])
    parts = {
        "body": [loft(stations, girth * np.array([0.25, 1, 1, 0.6, 0.1]))],
        "wing": both_sides(loft([root, tip], [(chord, 0.02), (chord * between(0.2, 0.7), 0.008)])),
        "tail": [
            loft([fin_root, fin_tip], [(0.012, 1.3 * tail_chord), (0.006, 0.6 * tail_chord)]),
            *both_sides(loft([tail_root, tail_tip], [(tail_chord, 0.012), (tail_chord / 2, 0.006)])),
        ],
    }
    if not is_jet and random.random() < 0.85:
        radius, length = between(0.035, 0.06), np.array([0, 0, between(0.16, 0.28)])
        shares = [between(0.22, 0.38), between(0.52, 0.65)][: random.integers(1, 3)]
        mounts = [root + share * (tip - root) - (0, radius, 0) for share in shares]
        parts["engine"] = both_sides(*(rod(mount, mount + length, radius) for mount in mounts))
    return parts
