"""The sections of papers.py. Each takes the parsed command line and yields paragraphs of Markdown."""

import numpy as np


def table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)


def random_orthogonal(dimension, rng):
    """A rotation or a reflection, with equal chance."""
    return np.linalg.qr(rng.normal(size=(dimension, dimension))).Q * rng.choice([-1, 1], dimension)
