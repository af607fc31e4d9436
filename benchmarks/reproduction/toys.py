"""Four flat point sets, each matched to a bent version of itself in space."""

import numpy as np
from matplotlib.figure import Figure

import shapematch
from reproduction import table

POINTS = 400


def spiral(t, _):
    angle, radius = 3 * np.pi * t, 0.3 + t
    flat = np.c_[radius * np.cos(angle), radius * np.sin(angle)]
    return flat, np.c_[flat, 1.2 * t]


def wave(t, s):
    along = 3 * t
    return np.c_[along, s * (0.4 + t)], np.c_[0.85 * along, s * (0.4 + t), 0.3 * np.sin(2.5 * along)]


def ring(t, _):
    angle, radius = 2 * np.pi * t, 1 + 0.25 * np.cos(2 * np.pi * t) + 0.2 * np.sin(4 * np.pi * t + 1)
    flat = np.c_[radius * np.cos(angle), radius * np.sin(angle)]
    return flat, np.c_[flat, 0.5 * flat[:, 0] * flat[:, 1]]


def arms(t, _):
    arm = np.searchsorted([0.2, 0.55], t)
    reach = 3 * (t - np.array([0, 0.2, 0.55])[arm])
    flat = reach[:, None] * np.c_[np.cos(2.1 * arm), np.sin(2.1 * arm)]
    return flat, np.c_[0.9 * flat, 0.5 * reach**2]


TOYS = {"spiral, helix": spiral, "strip, wave": wave, "ring, saddle": ring, "star, tripod": arms}


def toy_pairs(settings):
    rng, drawing, rows = np.random.default_rng(0), Figure((12, 6), 90, layout="constrained"), []
    for column, (name, toy) in enumerate(TOYS.items()):
        source_places, target_places = rng.random((2, 2, POINTS))
        (source, true), target = toy(*source_places), toy(*target_places)[1]
        rows.append([name])
        for row, method in enumerate(("gw", "min-gsgw")):
            coupling = shapematch.couple(source, target, method)
            images = target[coupling.assignment]
            error = np.linalg.norm(images - true, axis=1).mean() / np.ptp(target, axis=0).max()
            rows[-1] += [f"{coupling.loss:.4f}", f"{100 * error:.1f}"]
            axes = drawing.add_subplot(2, 4, 4 * row + column + 1, projection="3d", title=f"{name}: {method}")
            draw(axes, np.c_[source, np.zeros(POINTS)], images + np.array([0, 0, 1.5]), source_places[0])
    drawing.savefig(settings.output / "papers-toys.png")
    yield table(["pair", "POT loss", "POT error", "min-GSGW loss", "min-GSGW error"], rows)
    yield "![Toy pairs](papers-toys.png)"


def draw(axes, source, images, colors):
    for points in (source, images):
        axes.scatter(*points.T, c=colors, s=6, cmap="turbo", depthshade=False)
    for ends in np.stack([source, images], axis=2)[::16]:
        axes.plot(*ends, color="black", linewidth=0.4)
    axes.set_box_aspect(None, zoom=1.3)
    axes.set_axis_off()
