"""A small stand-in for ShapeNet Part, made of procedural objects."""

import json

import numpy as np

from shapematch.figures.objects import object_cloud

SYNSETS = {"chair": "03001627", "lamp": "03636649"}
SPLITS = {"train": (0, 1, 2), "val": (3, 4), "test": (5, 6)}


def write_shapenet_part(folder, normals=False, points=300):
    (folder / "train_test_split").mkdir(parents=True)
    (folder / "synsetoffset2category.txt").write_text("".join(f"{k.title()}\t{s}\n" for k, s in SYNSETS.items()))
    for split, seeds in SPLITS.items():
        names = [f"shape_data/{synset}/{kind}{seed}" for kind, synset in SYNSETS.items() for seed in seeds]
        (folder / "train_test_split" / f"shuffled_{split}_file_list.json").write_text(json.dumps(names))
    for kind, synset in SYNSETS.items():
        for part in ("",) if normals else ("points", "points_label"):
            (folder / synset / part).mkdir(parents=True)
        for seed in range(7):
            cloud = object_cloud(kind, seed, points)
            if normals:
                rows = np.column_stack([cloud.shape.vertices, np.tile([0, 1, 0], (points, 1)), cloud.labels + 12])
                np.savetxt(folder / synset / f"{kind}{seed}.txt", rows, "%.6f")
            else:
                np.savetxt(folder / synset / "points" / f"{kind}{seed}.pts", cloud.shape.vertices, "%.5f")
                np.savetxt(folder / synset / "points_label" / f"{kind}{seed}.seg", cloud.labels + 1, "%d")
    return folder
