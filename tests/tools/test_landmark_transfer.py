from dataclasses import replace

import numpy as np
import pytest
from carried_samples import LENGTH, RADIUS, tube
from numpy.testing import assert_allclose
from study_samples import LANDMARKS, blob, moved, read_matrix, true_match

from shapematch import InputError, Landmarks, Shape, landmark_pins, load_landmarks
from shapematch.figures import figure
from shapematch.io import Curve
from shapematch.tools.landmarks import landmark_specimens, spread_semilandmarks, transfer, transfer_landmarks
from shapematch.tools.landmarks.local_icp import fit_neighbourhoods, sample_neighbourhoods
from shapematch.tools.landmarks.placement import diagonal, on_surface
from shapematch.tools.landmarks.semilandmarks import respace_curves, slide_semilandmarks
from shapematch.tools.landmarks.templates import Template
from shapematch.tools.study.splines import bending_energy_matrix


def test_landmarks_land_on_the_surface_near_their_true_places():
    *templates, target = (figure("horse", pose, vertices=2000) for pose in range(3))
    found = transfer_landmarks([(known.shape, known.landmark_points) for known in templates], target.shape)
    points, size = found.landmarks.points, diagonal(target.shape)
    assert np.linalg.norm(points - target.landmark_points, axis=1).mean() < 0.03 * size
    assert np.abs(on_surface(target.shape, points) - points).max() < 1e-9 * size
    to_vertices = np.linalg.norm(points[:, None] - target.shape.vertices, axis=2).min(axis=1)
    assert np.median(to_vertices) > 1e-4 * size
    assert not found.poor


@pytest.mark.parametrize(("mirrored", "inside_out"), [(False, False), (True, False), (False, True)])
def test_local_icp_finds_the_bump_that_the_match_missed(mirrored, inside_out):
    x, y = np.indices((120, 120)).reshape(2, -1) / 120
    corners = np.arange(120 * 120).reshape(120, 120)[:-1, :-1].reshape(-1, 1)
    faces = (corners + np.array([0, 120, 121, 0, 121, 1])).reshape(-1, 3)

    def sheet(peak):
        return np.column_stack([x, y, 0.04 * np.exp(-((x - peak) ** 2 + (y - 0.5) ** 2) / 0.03**2)])

    def move(points):
        return 3 * points[..., [1, 2, 0]] * [-1 if mirrored else 1, 1, 1] + 100

    template, peak = Shape(sheet(0.5), faces), np.array([[0.5, 0.5, 0.04]])
    target = Shape(move(sheet(0.52)), faces[:, ::-1] if inside_out else faces)
    around = sample_neighbourhoods(template, peak)
    fitted, _ = fit_neighbourhoods(around, move(template.vertices), move(peak), target, mirrored)
    assert np.linalg.norm(fitted - move(np.array([0.52, 0.5, 0.04]))) < 0.2 * 3 * 0.02


@pytest.mark.parametrize(("kept", "expected"), [(0.92, [True, False, True]), (0.7, [False, False, True])])
def test_a_landmark_on_the_boundary_survives_closer_trimming_but_not_a_break(kept, expected):
    shape = tube()
    template = Template(shape, Landmarks([[RADIUS, 0, share * LENGTH] for share in (1, 0.95, 0.5)]))
    result = true_match(shape, shape, matched=shape.vertices[:, 2] < kept * LENGTH)
    assert template.with_counterpart(result).tolist() == expected


@pytest.mark.parametrize(("kept", "expected"), [(0.7, [False, True, True]), (1.1, [True, True, True])])
def test_a_bad_fit_makes_a_landmark_absent_only_beside_a_break(kept, expected):
    shape = tube()
    places = [[RADIUS, 0, 0.63 * LENGTH], [-RADIUS, 0, 0.63 * LENGTH], [RADIUS, 0, 0.3 * LENGTH]]
    result = true_match(shape, shape, matched=shape.vertices[:, 2] < kept * LENGTH)
    result = replace(result, confidence=np.where(shape.vertices[:, 0] > 0.8 * RADIUS, 0.3, 0.9))
    assert Template(shape, Landmarks(places)).with_counterpart(result).tolist() == expected


@pytest.mark.parametrize("closed", [False, True])
def test_a_curve_gets_the_templates_even_spacing(closed):
    def ring(angles):
        return np.column_stack([RADIUS * np.cos(angles), RADIUS * np.sin(angles), np.full(len(angles), LENGTH / 2)])

    shares = np.linspace(0, 1, 12, endpoint=not closed)
    turn = 2 * np.pi if closed else np.pi
    template = Landmarks(ring(turn * shares), curves=(Curve(0, 12, closed),))
    spaced = respace_curves(ring(turn * (shares + 0.07 * np.sin(2 * np.pi * shares))), template, tube(96, 20))
    assert_allclose(spaced, template.points, atol=0.02 * RADIUS)


def test_sliding_takes_semilandmarks_back_to_where_nothing_bends():
    shape = blob(subdivisions=3)
    template = spread_semilandmarks(shape.vertices[LANDMARKS], shape, 40)
    assert template.kinds.tolist() == ["fixed"] * 12 + ["surface"] * 40
    gaps = np.linalg.norm(template.points[:, None] - template.points, axis=2) + 9 * np.eye(52)
    assert gaps.min() > 0.6 * np.median(gaps.min(axis=1))
    shaken = template.points + np.random.default_rng(0).normal(0, 0.05, (52, 3)) * (template.kinds != "fixed")[:, None]
    shaken, energy = on_surface(shape, shaken), bending_energy_matrix(template.points)
    slid = slide_semilandmarks(shaken, template, shape)
    assert np.trace(slid.T @ energy @ slid) < 0.01 * np.trace(shaken.T @ energy @ shaken)
    assert_allclose(slid, template.points, atol=0.02)


def test_kinds_and_estimates_reach_the_files(tmp_path, monkeypatch):
    shape, target = blob(), moved(blob(), 0, 3.0, mirrored=True)
    target.save(tmp_path / "s.ply")
    monkeypatch.setattr(transfer, "match", lambda *pair, **options: true_match(*pair, matched=np.arange(162) != 2))
    known = Landmarks(shape.vertices[:14], descriptions=("", "Semi") * 7, curves=(Curve(11, 14, name="ridge"),))
    options = {"pictures": False, "semilandmarks": 5, "estimate_missing": True}
    with pytest.raises(InputError, match="cannot mark an estimate"):
        landmark_specimens([(shape, known)], tmp_path / "s.ply", tmp_path / "out", suffix="pp", **options)
    landmark_specimens([(shape, known)], tmp_path / "s.ply", tmp_path / "out", suffix="mrk.json", **options)
    found = load_landmarks(tmp_path / "out/s.mrk.json")
    assert (found.descriptions[:11], found.curves, len(found)) == (known.descriptions[:11], known.curves, 19)
    assert np.flatnonzero(found.estimated).tolist() == [2]
    assert np.flatnonzero(read_matrix(tmp_path / "out/estimated.csv")).tolist() == [2]
    assert_allclose(found.points[2], target.vertices[2], atol=0.02)
    assert (tmp_path / "out/sliders.csv").read_text() == "before,slide,after\n12,13,14\n"


def test_a_templates_swapped_landmarks_are_named(tmp_path, monkeypatch):
    monkeypatch.setattr(transfer, "match", true_match)
    shapes = [blob((size, 0, 0)) for size in (0, 0.1, 0.2)]
    orders = LANDMARKS, LANDMARKS, [0, 1, 7, 3, 4, 5, 6, 2, 8, 9, 10, 11]
    templates = [(shape.replace(name=f"t{n}"), shape.vertices[orders[n]]) for n, shape in enumerate(shapes)]
    blob().save(tmp_path / "s.ply")
    batch = landmark_specimens(templates, tmp_path / "s.ply", tmp_path / "out", pictures=False)
    assert batch.notes == ("Template t2 seems to have 3 and 8 swapped, against the others",)
    for number, shape in enumerate(shapes[:2]):
        shape.save(tmp_path / f"m{number}.ply")
        Landmarks(shape.vertices[LANDMARKS]).save(tmp_path / f"m{number}.fcsv")
    batch = landmark_specimens(templates[2:], tmp_path, tmp_path / "alone", pictures=False, manual=tmp_path)
    assert batch.notes[-1] == "The template seems to have 3 and 8 swapped, against most manual files"


def test_curves_drawn_with_other_counts_give_evenly_spaced_pins():
    def drawn(*shares):
        points = [[RADIUS, 0, share * LENGTH] for share in (0.9, *shares)]
        return Landmarks(points, curves=(Curve(1, len(points), name="ridge"),))

    pins = landmark_pins(tube(), tube(), drawn(0.1, 0.5), drawn(0.2, 0.25, 0.8))
    assert_allclose(pins[..., 2] / LENGTH, [[0.9, 0.9], [0.1, 0.2], [0.3, 0.5], [0.5, 0.8]])
