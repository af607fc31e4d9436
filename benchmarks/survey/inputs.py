"""The inputs of one size, all from our own figures. Each is made when a row first names it."""

import tempfile
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np

import shapematch
from shapematch import render
from shapematch.figures import figure, true_map
from shapematch.figures.objects import object_cloud
from shapematch.io.maps import save_map
from shapematch.shape import Texture


class Inputs:
    """`count` is in the row's own unit: vertices, points, words or landmarks."""

    def __init__(self, scratch, count):
        self.count, self.folder = count, Path(tempfile.mkdtemp(dir=scratch))
        self.random = np.random.default_rng(count)

    @property
    def out(self):
        """A new, empty folder each time, so that no job can resume."""
        return Path(tempfile.mkdtemp(dir=self.folder))

    def _saved(self, thing, name):
        path = self.folder / name
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            thing.save(path)
        return path

    @cached_property
    def horses(self):
        return [figure("horse", pose, vertices=self.count) for pose in (2, 5)]

    source = property(lambda self: self.horses[0].shape)
    target = property(lambda self: self.horses[1].shape)
    labels = property(lambda self: self.horses[0].labels)
    truth = cached_property(lambda self: true_map(*self.horses))
    colors = cached_property(lambda self: render.position_colors(self.source))
    prepared = cached_property(lambda self: [shapematch.prepare(horse.shape) for horse in self.horses])
    chosen = cached_property(lambda self: self.random.choice(self.count * 9 // 10, 256, replace=False))

    ply = property(lambda self: self._saved(self.source, "source.ply"))
    obj = property(lambda self: self._saved(self.source, "source.obj"))
    off = property(lambda self: self._saved(self.source, "source.off"))
    stl = property(lambda self: self._saved(self.source, "source.stl"))
    glb = property(lambda self: self._saved(self.source, "source.glb"))
    target_ply = property(lambda self: self._saved(self.target, "target.ply"))
    painted_glb = property(lambda self: self._saved(self.painted, "painted.glb"))
    npz = property(lambda self: self._saved(self.result, "match.npz"))

    @cached_property
    def painted(self):
        pattern = render.checker(self.source)
        texture = Texture.from_image(pattern.image)
        return self.source.replace(colors=self.colors, uvs=pattern.uv[self.source.faces], textures=(texture,))

    @cached_property
    def _matched(self):
        return shapematch.match(self.painted, self.target)

    @property
    def result(self):
        """A match that has cached nothing."""
        return replace(self._matched)

    found = property(lambda self: self._matched.vertex_map)
    morph = property(lambda self: shapematch.Morph(self.result))
    image = cached_property(lambda self: self._matched.picture())

    @cached_property
    def truth_txt(self):
        save_map(path := self.folder / "truth.txt", self.truth)
        return path

    @cached_property
    def marks(self):
        return [shapematch.Landmarks(horse.landmark_points, horse.landmark_names) for horse in self.horses]

    templates = property(
        lambda self: [(horse.shape, marks) for horse, marks in zip(self.horses, self.marks, strict=True)]
    )
    marks_json = property(lambda self: self._saved(self.marks[0], "source.mrk.json"))
    many_marks = cached_property(lambda self: shapematch.Landmarks(self.random.normal(size=(self.count, 3))))
    many_marks_json = property(lambda self: self._saved(self.many_marks, "many.mrk.json"))

    @cached_property
    def benchmark(self):
        """The two horses, laid out as a remeshed benchmark."""
        self._saved(self.source, "horses/off/a.off")
        folder = self._saved(self.target, "horses/off/b.off").parents[1]
        (folder / "corres").mkdir()
        save_map(folder / "corres/a.vts", np.arange(len(self.truth)) + 1)
        save_map(folder / "corres/b.vts", self.truth + 1)
        return folder

    @cached_property
    def collection(self):
        """Four horses to train on."""
        for number, shape in enumerate([self.source, self.target] * 2):
            self._saved(shape, f"collection/{number}.ply")
        return self.folder / "collection"

    @cached_property
    def study(self):
        shapematch.correspond_specimens(self.collection, self.folder / "study", pictures=False)
        return self.folder / "study"

    @cached_property
    def clouds(self):
        return [object_cloud("chair", seed, self.count).shape.vertices for seed in (100_001, 100_002)]

    @cached_property
    def vec(self):
        rows = np.column_stack([np.arange(self.count), self.random.normal(size=(self.count, 50))])
        np.savetxt(path := self.folder / "words.vec", rows, ["word%d", *["%.4f"] * 50])
        return path
