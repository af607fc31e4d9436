from dataclasses import replace

import bodies
import numpy as np
import pytest
from carried_samples import run_command
from numpy.testing import assert_allclose, assert_array_equal
from reliefs import BUMPS, PIMPLES, bends, blob, blob_points, directions, folds, gaps

import shapematch
from shapematch import Match, Shape, curve_pins, wrap
from shapematch.geometry.intersections import crossing_faces
from shapematch.geometry.rigid import fit_similarity
from shapematch.tools.wrapping.clearing import clear_faults

STRETCH = 1, 1.15, 0.9
TEMPLATE, TARGET, AT = blob(0), blob(1, stretch=STRETCH), directions(0).vertices
TRUE, EDGE = blob_points(AT, STRETCH), 0.085


def matched(source, target, **options):
    return shapematch.match(source, target, init="aligned", **options)


def roughness(points):
    """The mean angle at an edge, over that of the true wrap."""
    return np.arccos(bends(TEMPLATE, points).clip(-1, 1)).mean() / np.arccos(bends(TEMPLATE, TRUE).clip(-1, 1)).mean()


def crossings(points, faces):
    return len(crossing_faces(np.array(points, np.float64), faces, np.ones(len(faces), bool)))


@pytest.fixture(scope="module")
def pimpled():
    return matched(TEMPLATE, blob(1, stretch=STRETCH, pimples=0.08))


def test_it_lies_on_the_target_with_its_own_faces(pimpled):
    wrapped = wrap(pimpled)
    assert_array_equal(wrapped.faces, TEMPLATE.faces)
    assert gaps(wrapped.vertices, pimpled.target).max() < 0.2 * EDGE
    assert folds(TEMPLATE, wrapped.vertices) == crossings(wrapped.vertices, wrapped.faces) == 0


def test_stiffness_trades_the_targets_detail_for_the_templates(pimpled):
    wraps = [wrap(pimpled, stiffness).vertices for stiffness in (1, 10, 100)]
    assert (np.diff([gaps(each, pimpled.target).mean() for each in wraps]) > 0).all()
    assert roughness(wraps[0]) > 1.5 > roughness(wraps[1]) > roughness(wraps[2])


def test_a_kept_part_takes_no_detail(pimpled):
    kept = AT[:, 2] > 0.6
    off = gaps(wrap(pimpled, keep=kept).vertices, pimpled.target)
    assert off[kept].mean() > 5 * off[~kept].mean()


def test_noise_is_not_copied():
    noise = 0.25 * EDGE * np.random.default_rng(0).normal(size=AT.shape)
    result = matched(TEMPLATE, TARGET.replace(vertices=TARGET.vertices + noise))
    points = wrap(result).vertices
    assert roughness(points) < 1.8 < roughness(result.points) / 2
    assert gaps(points, TARGET).mean() < 0.08 * EDGE


@pytest.mark.parametrize("damage", ["holes", "cloud"])
def test_the_template_spans_what_the_target_lacks(damage):
    outside = (directions(1).vertices @ np.r_[BUMPS[3:4], PIMPLES[:3]].T).max(axis=1) < 0.96
    target = bodies.piece(TARGET, outside)[0] if damage == "holes" else bodies.scattered(TARGET, 4000)[0]
    points = wrap(matched(TEMPLATE, target)).vertices
    assert roughness(points) < 1.15 and folds(TEMPLATE, points) == 0
    assert gaps(points, TARGET).max() < 1.5 * EDGE and gaps(points, TARGET).mean() < 0.05 * EDGE


def test_a_loose_eye_follows_rigidly():
    eye, count, socket = bodies.sphere(2), len(AT), np.array([[0, 0.6, 0.8]])
    points = 0.97 * blob_points(socket) + 0.12 * eye.vertices
    head = Shape(np.r_[TEMPLATE.vertices, points], np.r_[TEMPLATE.faces, eye.faces + count])
    wrapped = wrap(matched(head, TARGET)).vertices[count:]
    assert_allclose(fit_similarity(points, wrapped)(points), wrapped, atol=1e-5)
    assert np.linalg.norm(wrapped.mean(axis=0) - 0.97 * blob_points(socket, STRETCH)) < 1.5 * EDGE


def test_a_masked_part_stays_joined_and_in_shape():
    mask = AT @ BUMPS[6] < 0.85
    points = wrap(matched(TEMPLATE, TARGET, source_mask=mask)).vertices
    assert roughness(points) < 1.2 and np.linalg.norm(points - TRUE, axis=1).max() < 3 * EDGE


def test_a_curve_lands_on_its_counterpart():
    angles = np.linspace(0, 1, 30)[:, None]

    def arc(shift, stretch):
        at = np.hstack([np.cos(angles + shift), np.sin(angles + shift), 0 * angles])
        return blob_points(at, stretch)

    pins = curve_pins(arc(0, 1), arc(0.12, STRETCH)[::2], 8)
    wrapped = wrap(matched(TEMPLATE, TARGET, pins=pins))
    landed = Match.from_map(TEMPLATE, wrapped, np.arange(len(AT))).transfer_points(pins[:, 0])
    assert np.linalg.norm(landed - pins[:, 1], axis=1).max() < 0.4 * EDGE
    assert folds(TEMPLATE, wrapped.vertices) == 0


def test_curve_pins_are_even_and_a_closed_curve_has_none_twice():
    square = np.array([[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0], [0, 0, 0.0]])
    assert_allclose(curve_pins(square, 2 * square, 4), np.stack([square[:4], 2 * square[:4]], axis=1))
    assert_allclose(curve_pins(square[:2], [[0, 0, 0], [0, 1, 0], [0, 4, 0]], 3)[:, 1, 1], [0, 2, 4])
    for bad in square[:1], square[:, :2], 0 * square, np.nan * square:
        with pytest.raises(shapematch.InputError, match="source_curve"):
            curve_pins(bad, square)


def test_a_torn_map_from_another_tool_gives_a_clean_wrap():
    images = (AT @ directions(1).vertices.T).argmax(axis=1)
    images[::50] = np.random.default_rng(0).permutation(images[::50])
    points = wrap(Match.from_map(TEMPLATE, TARGET, images)).vertices
    assert folds(TEMPLATE, points) == 0 and np.linalg.norm(points - TRUE, axis=1).max() < 1.5 * EDGE


def test_sheets_that_cross_are_put_back_on_their_own_sides():
    sheet = bodies.sheet(41, 0.2)
    rest = np.r_[sheet.vertices, sheet.vertices[:, [1, 0, 2]] + [0.003, 0.002, 0.008]]
    faces, points = np.r_[sheet.faces, sheet.faces + 41**2], rest.copy()
    points[: 41**2, 2] += 0.016 * np.exp(-100 * ((sheet.vertices[:, :2] - 0.5) ** 2).sum(axis=1))
    cleared = clear_faults(faces, rest, points, np.ones(len(rest), bool), 1.0, False)
    assert crossings(points, faces) > 0 == crossings(cleared, faces)
    assert_array_equal(cleared[:200], points[:200])


@pytest.mark.parametrize("options", [{"stiffness": 0}, {"stiffness": np.nan}, {"stiffness": "1"}, {"keep": [True]}])
def test_bad_options_are_refused(pimpled, options):
    with pytest.raises(shapematch.InputError):
        wrap(pimpled, **options)


def test_the_command_passes_its_options_and_shows_cautions(pimpled, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    kept = AT[:, 2] > 0.6
    replace(pimpled, reliability=0.1).save("m.npz"), np.savetxt("keep.txt", kept, "%d")
    run_command(["transfer", "m.npz", "--wrap", "--stiffness", "10", "--keep", "keep.txt", "-o", "w.ply"], 0)
    assert "poor" in "".join(capsys.readouterr())
    assert_allclose(shapematch.load("w.ply").vertices, wrap(pimpled, 10, kept).vertices, atol=0.05 * EDGE)
