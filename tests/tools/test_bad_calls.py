"""Whatever goes into a public function of io, render, figures or tools, it works or raises a one-line InputError."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from carried_samples import exact_match, tube

import shapematch
from shapematch import InputError, Landmarks, Match, Shape, figures, io, render
from shapematch.figures.objects import object_cloud
from shapematch.shape import Skin, Texture
from shapematch.tools import interpolation, landmarks
from shapematch.tools.transfer import transfer, transfer_labels, transfer_values, wrap

pytestmark = pytest.mark.filterwarnings("error")

WRONG = [None, "x", "", -1, 2.5, np.nan, [], [[1, 2], [3]], np.zeros((2, 5)), {"a": 1}, object()]
SMALL = 48, 32
TRIANGLE = np.array([[0, 1, 2]])
DEGENERATE = {
    "one point": Shape(np.ones((1, 3))),
    "two points": Shape(np.eye(3)[:2]),
    "three points": Shape(np.eye(3)),
    "one triangle": Shape(np.eye(3), TRIANGLE),
    "a triangle with no area": Shape(np.outer(range(3), [1.0, 0, 0]), TRIANGLE),
    "a triangle at one point": Shape(np.ones((3, 3)), TRIANGLE),
    "a line": Shape(np.outer(range(60), [1.0, 0, 0])),
    "flat": tube(6, 10).with_vertices(tube(6, 10).vertices * [1, 0, 1]),
}


def dressed(shape):
    """With something of each kind to carry."""
    n, m = len(shape.vertices), len(shape.faces)
    skin = Skin(np.zeros((n, 1), int), np.ones((n, 1)), ("root",), np.array([-1]), np.eye(4)[None])
    shape = shape.replace(colors=np.full((n, 3), 0.5), scalars={"a": np.arange(n)}, skin=skin)
    texture = Texture.from_image(np.zeros((2, 2, 3), np.uint8))
    painted = {"uvs": np.tile(np.eye(3)[:, :2], (m, 1, 1)) / m**0.5, "textures": (texture,)} if m else {}
    return shape.replace(morphs={"up": shape.vertices}, **painted)


SHAPE = dressed(tube(6, 10))
RESULT, COUNT, POINTS = exact_match(SHAPE, SHAPE), len(SHAPE.vertices), SHAPE.vertices[:3]
MARKS, IMAGE = Landmarks(POINTS), np.zeros((2, 2, 3), np.uint8)
PICTURE = {"view": (0, 0), "legend": None}


def saved(**fields):
    SHAPE.replace(**fields).save("a.glb")


def morph_saved(morph, **options):
    interpolation.save_morph(interpolation.Morph(RESULT) if morph is RESULT else morph, **options)


CALLS = [  # each with arguments that work
    (io.load, {"path": "given.ply"}),
    (io.as_shape, {"thing": SHAPE}),
    (io.save, {"shape": SHAPE, "path": "a.ply", "inputs": ()}),
    (saved, dict.fromkeys(["colors", "uvs", "face_textures", "polygon_sizes", "groups", "skin", "system"])),
    (saved, {"vertices": SHAPE.vertices, "faces": SHAPE.faces, "textures": (), "scalars": {}, "morphs": {}}),
    (io.lost_attributes, {"shape": SHAPE, "path": "a.ply"}),
    (io.save_animation, {"shape": SHAPE, "frames": [SHAPE.vertices] * 2, "path": "a.glb", "fps": 1}),
    (io.load_landmarks, {"path": "given.csv", "specimen": 0}),
    (io.save_landmarks, {"landmarks": MARKS, "path": "a.csv"}),
    (Landmarks, {"points": POINTS, "labels": (), "system": None}),
    (Texture.from_image, {"image": IMAGE}),
    (shapematch.load_embeddings, {"path": "given.npy", "limit": 1}),
    (figures.figure, {"kind": "cat", "pose": -1, "body": 0, "vertices": 100, "meshing": 0}),
    (figures.true_map, {"source": None, "target": None}),
    (object_cloud, {"kind": "lamp", "seed": 0, "points": 9, "drawing": 0}),
    (render.render_shape, {"shape": SHAPE, "colors": None, "frame": np.eye(3), "points": POINTS, "size": SMALL}),
    (render.render_grid, {"shapes": [SHAPE], "columns": 1, "frames": np.eye(3), "cell": SMALL, "captions": None}),
    (render.render_grid, {"shapes": [SHAPE], "colors": None, "frames": np.eye(3), "cell": SMALL, **PICTURE}),
    (
        lambda **options: render.render_pair(SHAPE, frames=np.eye(3), join_points=True, **options),
        {"target": SHAPE, "vertex_map": np.arange(COUNT), "lines": 2, "size": SMALL}
        | {"source_points": POINTS, "target_points": POINTS},
    ),
    (render.save_image, {"path": "a.png", "image": IMAGE}),
    (render.pair_frames, {"source": POINTS, "target": POINTS, "vertex_map": [0, 1, 2]}),
    (render.position_colors, {"shape": SHAPE, "frame": np.eye(3)}),
    (render.checker, {"shape": SHAPE, "frame": np.eye(3), "squares": 2}),
    (render.scalar_colors, {"values": [1, 2], "low": 0, "high": 1, "ramp": "heat"}),
    (render.label_colors, {"labels": [1, 2]}),
    (transfer, {"result": RESULT, "only": "colors", "fill": False, "bake": None}),
    (transfer_labels, {"result": RESULT, "labels": np.arange(COUNT), "fill": False}),
    (transfer_values, {"result": RESULT, "values": np.arange(COUNT), "fill": False}),
    (wrap, {"result": None}),
    (shapematch.interpolate, {"result": RESULT, "t": 0.5, "method": "arap", "align": False}),
    (morph_saved, {"morph": RESULT, "path": "a.glb", "frames": 2, "fps": 1}),
    (landmarks.place_landmarks, {"landmarks": MARKS, "shape": SHAPE}),
    (landmarks.snap_to_vertices, {"landmarks": MARKS, "shape": SHAPE}),
    (landmarks.landmark_pins, {"source": SHAPE, "target": SHAPE, "source_landmarks": MARKS, "target_landmarks": MARKS}),
    (landmarks.transfer_landmarks, {"templates": [(SHAPE, MARKS)], "target": None}),
    (landmarks.leave_one_out, {"templates": None}),
    (
        lambda **options: landmarks.landmark_specimens(pictures=False, **options),
        {"templates": [(SHAPE, MARKS)], "targets": "given.ply", "folder": "out", "suffix": None},
    ),
]


def works_or_is_refused(function, *arguments, **options):
    try:
        return function(*arguments, **options)
    except InputError as error:
        assert "\n" not in str(error)
        return None


@pytest.mark.parametrize(("function", "arguments"), CALLS, ids=lambda value: getattr(value, "__name__", ""))
def test_wrong_arguments(tmp_path, monkeypatch, function, arguments):
    monkeypatch.chdir(tmp_path)
    SHAPE.save("given.ply")
    MARKS.save("given.csv")
    np.save("given.npy", POINTS)
    for name in arguments:
        for value in WRONG:
            works_or_is_refused(function, **arguments | {name: value})
    assert not [path for path in tmp_path.rglob(".*") if path.is_file()]


@pytest.mark.parametrize("name", DEGENERATE)
@pytest.mark.parametrize("is_source", [True, False])
def test_tiny_and_flat_shapes(tmp_path, name, is_source):
    source, target = (dressed(DEGENERATE[name]), SHAPE)[:: 1 if is_source else -1]
    result = Match.from_map(source, target, np.arange(len(source.vertices)) % len(target.vertices))
    for function, options in (transfer, {}), (transfer, {"bake": 16}), (wrap, {}), (shapematch.interpolate, {"t": 0.5}):
        if made := works_or_is_refused(function, result, **options):
            made.save(tmp_path / "a.glb")  # which refuses what is not finite
    if is_source:
        picture = render.render_shape(source, render.position_colors(source), size=SMALL)
        assert (picture < 255).any()


def test_threads_give_what_calls_in_turn_give():
    def work(result):
        moved, wrapped, between = transfer(result), wrap(result), shapematch.interpolate(result, 0.3)
        picture = render.render_shape(moved, size=SMALL)
        return moved.uvs, moved.morphs["up"], wrapped.skin.rest, between.vertices, picture

    result = exact_match(SHAPE, tube(9, 7), lambda points: points[:, ::-1] * [1, 2, -1])
    in_turn = work(replace(result))
    with ThreadPoolExecutor(4) as pool:
        for together in pool.map(work, [result] * 4):
            np.testing.assert_equal(together, in_turn)
