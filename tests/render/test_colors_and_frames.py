import numpy as np
import pytest
from bodies import made
from scipy.spatial import Delaunay
from scipy.spatial.distance import pdist
from scipy.spatial.transform import Rotation

from shapematch.figures import KINDS, figure, true_map
from shapematch.geometry.measures import mesh_edges
from shapematch.render import (
    MISSING,
    ColorScale,
    label_colors,
    pair_frames,
    position_colors,
    scalar_colors,
    standing_frame,
)
from shapematch.shape import Shape


def turned(shape, seed):
    rotation = Rotation.random(random_state=seed).as_matrix()
    return shape.with_vertices(37 * shape.vertices @ rotation.T + 500), rotation


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("pose", [1, 2, 3])
def test_figures_stand_up_from_any_frame(kind, pose):
    shape, rotation = turned(made(kind, pose, vertices=1500).shape, pose)
    right, up, toward = frame = standing_frame(shape) @ rotation
    assert np.linalg.det(frame) == pytest.approx(1)
    assert up[1] > 0.85
    assert toward[2] > 0.8 if kind == "person" else abs(right[2]) > 0.85


def test_a_file_that_stands_already_is_not_tilted():
    horse = made("horse", 1, vertices=1500).shape
    assert standing_frame(horse)[1].tolist() == [0, 1, 0]
    assert standing_frame(Shape(horse.vertices[:, [2, 0, 1]]))[1].tolist() == [0, 0, 1]


def test_legs_that_point_sideways_do_not_outvote_the_files_floor():
    horse = made("horse", 1, vertices=1500).shape
    lying = horse.vertices[:, [1, 0, 2]] * [1, -1, 1] + [9, 0, 9]
    assert standing_frame(horse.with_vertices(lying - [0, lying[:, 1].min(), 0]))[1].tolist() == [0, 1, 0]


@pytest.mark.parametrize("seed", range(3))
def test_a_head_faces_the_eye_however_it_lies(seed):
    person = made("person", 0, vertices=20_000).shape
    head = Shape(person.vertices, person.faces[(person.vertices[person.faces, 1] > 1.5).all(axis=1)])
    shape, rotation = turned(head, seed)
    assert np.diag(standing_frame(shape) @ rotation).min() > 0.85


def test_a_bowl_is_seen_from_outside():
    x, y = np.random.default_rng(0).uniform(-1, 1, (2, 2000))
    bowl = Shape(np.column_stack([1.2 * x, y, -0.8 * (x * x + y * y)]), Delaunay(np.column_stack([x, y])).simplices)
    shape, rotation = turned(bowl, 0)
    assert (standing_frame(shape) @ rotation)[2, 2] > 0.99


@pytest.mark.parametrize("kind", ["elephant", "person"])
def test_the_map_gives_the_target_the_sources_heading(kind):
    source, target = made(kind, 1, vertices=1500), made(kind, 2, vertices=1500)
    moved, rotation = turned(target.shape, 5)
    first, second = pair_frames(source.shape, moved, true_map(source, target))
    assert np.diag(first @ (second @ rotation).T).min() > 0.85


def test_position_colours_are_smooth_and_tell_the_four_feet_apart():
    horse = figure("horse")
    colors = position_colors(horse.shape)
    assert colors.min() >= 0 and colors.max() <= 1
    assert np.linalg.norm(np.subtract(*colors[mesh_edges(horse.shape.faces).T]), axis=1).mean() < 0.06
    soles = [vertex for vertex, name in zip(horse.landmarks, horse.landmark_names, strict=True) if "sole" in name]
    assert pdist(colors[soles]).min() > 0.3


def test_a_scale_clips_at_its_ends_and_greys_what_is_missing():
    colors = ColorScale(0, 2)([-1, 0, 2, np.inf, np.nan])
    assert np.array_equal(colors[0], colors[1]) and np.array_equal(colors[2], colors[3])
    assert tuple(colors[4]) == MISSING
    assert np.array_equal(scalar_colors([5, np.nan, 7]), colors[[1, 4, 2]])


def test_labels_keep_their_colours_and_differ():
    colors = label_colors(np.arange(-1, 12))
    assert tuple(colors[0]) == MISSING
    assert np.array_equal(label_colors([7, 2, 7]), colors[[8, 3, 8]])
    assert pdist(colors).min() > 0.15
