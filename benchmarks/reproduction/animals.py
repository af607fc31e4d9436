"""min-GSGW's animal table, its picture of landmark lines, and its ablation."""

from functools import cache

import numpy as np

import shapematch
from reproduction import table
from shapematch.figures import figure
from shapematch.render import render_pair, save_image

KINDS = "horse-horse", "elephant-elephant", "cat-cat", "horse-elephant", "cat-horse", "cat-elephant"
PUBLISHED = {
    "gw": (11.2, 10.3, 7.9, 18.1, 20.8, 18.9),
    "sinkhorn": (17.8, 19.4, 13.8, 24.7, 28.1, 23.6),
    "low-rank": (14.3, 15.7, 10.3, 21.3, 24.1, 20.7),
    "sdp": (12.8, 13.4, 9.1, 19.6, 22.4, 19.3),
    "sagrow": (16.7, 18.2, 12.4, 23.1, 26.4, 22.1),
    "min-gsgw": (7.9, 9.1, 5.8, 13.8, 16.2, 12.4),
    "invariant": "——————",
}
VARIANTS = {
    "linear, independent": ({"linear": True, "dependent": False}, (16.2, 17.8, 12.1, 23.8)),
    "linear, dependent": ({"linear": True}, (13.4, 14.7, 9.8, 20.3)),
    "nonlinear, independent": ({"dependent": False}, (10.8, 11.9, 8.1, 17.2)),
    "nonlinear, dependent": ({}, (7.9, 9.1, 5.8, 13.8)),
    "the same, no LapSum": ({"steps": 0}, "————"),
    "the same, no search": ({"trials": 0}, "————"),
    "the same, neither": ({"steps": 0, "trials": 0}, "————"),
}


@cache
def from_files(folder, name):
    landmarks = np.loadtxt(folder / "corres" / f"{name}.vts", int) - 1
    return shapematch.prepare(folder / "off" / f"{name}.off"), landmarks


@cache
def from_figures(kind, pose):
    animal = figure(kind, pose)
    return shapematch.prepare(animal.shape), animal.landmarks


def pairs_of(kind, settings):
    """Pairs of (shape, landmark vertices)."""
    if settings.animals is None:
        first, second = kind.split("-")
        return [(from_figures(first, k + 1), from_figures(second, k + 2)) for k in range(settings.pairs)]
    folder = settings.animals / kind
    lines = (folder / "pairs.txt").read_text().splitlines()[: settings.pairs]
    return [tuple(from_files(folder, name) for name in line.split()) for line in lines]


def scored(source, target, method, **options):
    """The mean geodesic error ×100 of the map read straight from the plan, and the plan's loss."""
    result = shapematch.match(source[0], target[0], method, refine=False, **options)
    return 100 * shapematch.geodesic_error(
        target[0], result.vertex_map[source[1]], target[1]
    ).mean(), result.coupling.loss


def backends(settings):
    errors, ratios = {method: [] for method in PUBLISHED}, []
    for kind in KINDS:
        for source, target in pairs_of(kind, settings):
            # Losses are compared with POT's own plan, mirrored or not; its error is taken with handedness kept.
            free = shapematch.couple(source[0], target[0], "gw", mirror=True)
            for method, found in errors.items():
                options = {"gw": {"start": free.plan}, "sdp": {"samples": 10}}.get(method, {})
                error, loss = scored(source, target, method, **options)
                found.append(error)
                if method == "min-gsgw":
                    ratios.append(loss / free.loss)
    rows = [[f"`{method}`", *beside(errors[method], published)] for method, published in PUBLISHED.items()]
    yield table(["method", *KINDS], rows)
    ratios = np.reshape(ratios, (len(KINDS), -1))
    rows = [
        [name, *(f"{value:.2f}" for value in of(ratios, axis=1))] for name, of in (("mean", np.mean), ("worst", np.max))
    ]
    yield table(["min-GSGW's loss over POT's", *KINDS], rows)


def beside(errors, published):
    means = np.reshape(errors, (len(published), -1)).mean(axis=1)
    return [
        f"{ours:.1f}" + ("" if theirs == "—" else f" ({theirs})") for ours, theirs in zip(means, published, strict=True)
    ]


def ablation(settings):
    pairs, rows = [pair for kind in KINDS[:4] for pair in pairs_of(kind, settings)], []
    for name, (options, published) in VARIANTS.items():
        errors, losses = np.transpose([scored(*pair, "min-gsgw", **options) for pair in pairs])
        rows.append([name, *beside(errors, published), f"{np.exp(np.log(losses).mean()):.4f}"])
    yield table(["slicer", *KINDS[:4], "loss, geometric mean"], rows)


def landmark_lines(settings):
    (source, landmarks), (target, _) = pairs_of("cat-horse", settings)[0]
    pictures = []
    for method, name in (("gw", "POT"), ("min-gsgw", "min-GSGW")):
        images = shapematch.match(source, target, method, refine=False).vertex_map[landmarks]
        points = {"source_points": source.vertices[landmarks], "target_points": target.vertices[images]}
        pictures.append(render_pair(source, target, **points, join_points=True, captions=("", name), size=(1000, 420)))
    save_image(settings.output / "papers-lines.png", np.vstack(pictures))
    yield "![Landmark lines: POT above, min-GSGW below](papers-lines.png)"
