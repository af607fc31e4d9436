import numpy as np
import pytest
from bodies import disguised, error, glued, horses, made, piece, prepared, scattered, size, sphere
from scipy.spatial import KDTree

from shapematch import Shape, match
from shapematch.figures import true_map


def soup(shape, rng):
    return Shape(shape.vertices[shape.faces.ravel()], np.arange(shape.faces.size).reshape(-1, 3)), shape.faces.ravel()


def inside_out(shape, rng):
    faces = np.where(rng.random((len(shape.faces), 1)) < 0.8, shape.faces[:, ::-1], shape.faces)
    return Shape(shape.vertices, faces), np.arange(len(shape.vertices))


def holed(shape, rng):
    return piece(shape, KDTree(shape.vertices[rng.choice(2900, 10)]).query(shape.vertices)[0] > 0.04 * size(shape))


def bridged(shape, rng):
    low = shape.vertices[shape.vertices[:, 1] < np.quantile(shape.vertices[:, 1], 0.1)]
    return glued(shape, low[low[:, 2].argmin()], low[low[:, 2].argmax()]), np.arange(len(shape.vertices))


def cloud(shape, rng):
    return scattered(shape, 15_000, rng.integers(99))


def confetti(shape, rng):
    loose, origin = soup(shape, rng)
    return loose.with_vertices(loose.vertices + 1e-5 * rng.normal(size=loose.vertices.shape)), origin


@pytest.mark.parametrize("damage", [soup, inside_out, holed, bridged, cloud, confetti])
def test_damage_on_both_sides_costs_little(damage):
    source, target, _, truth = horses()
    rng = np.random.default_rng(0)
    (ours, origin), (theirs, _) = damage(source, rng), damage(target, rng)
    result = match(ours, theirs)
    assert error(target, result.points, truth[origin]) < 2.2
    assert not result.poor
    if damage is not holed:  # holes may cut an island loose
        assert ("repaired" in result.summary()) == (damage is not cloud)


def test_a_cloud_matches_a_mesh():
    source, target, _, truth = horses()
    points, origin = scattered(source, 15_000)
    assert error(target, match(points, target).points, truth[origin]) < 2


def test_a_large_mesh_is_answered_in_its_own_numbering():
    large, target = made("horse", 2, 0, 60_000), made("horse", 5)
    assert error(target.shape, match(large.shape, prepared("horse", 5)).points, true_map(large, target)) < 1.5


def test_separate_parts_go_to_their_counterparts():
    small, shapes = sphere(1), []
    for horse in (made("horse", 2), made("horse", 5)):
        ears = [point for point, name in zip(horse.landmark_points, horse.landmark_names, strict=True) if "ear" in name]
        beads = [ear + 0.012 * size(horse.shape) * small.vertices for ear in ears]
        count = len(horse.shape.vertices)
        shapes.append(
            Shape(
                np.r_[horse.shape.vertices, *beads],
                np.r_[horse.shape.faces, small.faces + count, small.faces + count + 42],
            )
        )
    images = match(*shapes).vertex_map[-84:] - (len(shapes[1].vertices) - 84)
    assert (images // 42 == np.arange(84) // 42).mean() > 0.8


@pytest.fixture(scope="module")
def upper_body():
    person, whole = made("person", 1, 1), made("person", 0)
    part, origin = piece(person.shape, person.address[:, 1] > 0.55 * person.address[:, 1].max())
    part, order = disguised(part, 0)
    return part, true_map(person, whole)[origin[order]], whole.address[:, 1] > 0.55 * whole.address[:, 1].max()


def test_a_piece_of_unknown_size_lands_where_it_belongs(upper_body):
    part, truth, _ = upper_body
    whole = prepared("person", 0)
    assert error(whole, match(part, whole).points, truth) < 3


def test_the_whole_is_not_squashed_onto_a_piece(upper_body):
    part, _, region = upper_body
    result = match(prepared("person", 0), part)
    assert (result.matched & region).sum() / (result.matched | region).sum() > 0.85
    assert not result.confidence[~result.matched].any()
    assert "no counterpart" in result.summary()
    back = match(part, prepared("person", 0)).inverse()
    assert (back.matched & region).sum() / (back.matched | region).sum() > 0.85


def test_confidence_ranks_errors():
    result = match(prepared("person", 1), prepared("person", 4, 2))
    truth = true_map(made("person", 1), made("person", 4, 2))
    errors = np.linalg.norm(result.points - result.target.vertices[truth], axis=1)[np.argsort(result.confidence)]
    assert errors[:300].mean() > 1.3 * errors[300:].mean()


def test_unrelated_shapes_are_called_poor():
    blob = sphere(4)
    blob = blob.with_vertices(
        blob.vertices * (1 + 0.8 * np.exp(-12 * ((blob.vertices - [1, 0, 0]) ** 2).sum(axis=1)))[:, None]
    )
    for pair in ((prepared("horse", 2), blob), (blob, prepared("horse", 2))):
        assert "poor" in match(*pair).summary()


def test_a_piece_stays_a_piece_when_its_match_is_refined(upper_body):
    part, truth, region = upper_body
    whole = prepared("person", 0)
    assert error(whole, match(part, whole, init=truth).points, truth) < 3
    again = match(whole, part, init=match(whole, part)).matched
    assert (again & region).sum() / (again | region).sum() > 0.85


def test_a_piece_in_the_wholes_frame_stays_where_it_lies():
    whole = prepared("horse", 2)
    part, origin = piece(whole, whole.vertices[:, 2] > 0)
    assert error(whole, match(part, whole, init="aligned").points, origin) < 0.5
    assert (match(whole, part, init="aligned").matched == (whole.vertices[:, 2] > 0)).mean() > 0.93


def test_a_pin_says_which_limb_a_piece_is():
    horse, whole = made("horse", 0), prepared("horse", 0)
    x, y, z = horse.shape.vertices.T
    part, origin = piece(horse.shape, (x > 0) & (z > 0) & (y < 0.4 * y.max()))
    top = part.vertices[:, 1].argmax()
    other_leg = part.vertices + np.array([-2 * part.vertices[:, 0].mean(), 0, 0])
    goal = np.linalg.norm(whole.vertices - other_leg[top], axis=1).argmin()
    assert error(whole, match(part, whole).points, origin) < 2
    assert (match(part, whole, pins=[[top, goal]]).points[:, 0] < 0).all()
