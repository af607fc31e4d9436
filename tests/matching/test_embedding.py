import numpy as np
import pytest
from bodies import disguised, made, sheet, sphere
from numpy.testing import assert_allclose

from shapematch import Shape
from shapematch.figures import true_map
from shapematch.figures.objects import object_cloud
from shapematch.figures.zoo import draw_specimen
from shapematch.geometry.nearest import nearest_points
from shapematch.geometry.sampling import farthest_points
from shapematch.geometry.surface import surface_of
from shapematch.matching.prepare.embedding import embed_shape
from shapematch.matching.prepare.sampling import SAMPLES, sampling_of


def embedded(shape):
    """The embedding, and each vertex's proxy vertex."""
    surface = surface_of(shape)
    return embed_shape(surface, sampling_of(surface, farthest_points(surface.geodesic, SAMPLES, 0))), surface.proxy_of


def likeliest(shape):
    embedding, proxy_of = embedded(shape)
    return embedding.coordinates[0, proxy_of]


def mean_miss(found, true):
    return np.linalg.norm(found - true, axis=-1).mean(axis=-1)


@pytest.mark.parametrize("plan", ["biped", "quadruped"])
@pytest.mark.parametrize("damage", ["whole", "cut", "seal", "view", "scatter"])
def test_unseen_bodies_get_their_coordinates_and_their_share(plan, damage):
    misses, share_errors = [], []
    for seed in range(3):
        specimen = draw_specimen(seed, plan, damage, vertices=2500)
        (embedding, proxy_of), body = embedded(specimen.shape), ~specimen.foreign
        misses.append(mean_miss(embedding.coordinates[:, proxy_of[body]], specimen.coordinates[body]).min())
        share_errors.append(abs(embedding.share - specimen.share))
        assert embedding.chances.sum() == pytest.approx(1, abs=1e-5)
        assert (np.diff(embedding.chances) <= 1e-6).all()
    assert np.median(misses) < 0.2
    assert np.median(share_errors) < 0.15


@pytest.mark.parametrize("kind", ["person", "horse", "cat", "elephant"])
def test_figures_of_another_generator_match_by_nearest_coordinates(kind):
    source, target = made(kind, 2), made(kind, 5)
    found = nearest_points(likeliest(target.shape), likeliest(source.shape))[1]
    assert (target.labels[found] == target.labels[true_map(source, target)]).mean() > 0.85


def test_a_mirror_image_gets_mirrored_coordinates():
    shape = made("horse", 2).shape
    image = Shape(shape.vertices * [-1, 1, 1], shape.faces[:, ::-1].copy())
    assert mean_miss(likeliest(image), likeliest(shape) * [-1, 1, 1]) < 0.1


def test_coordinates_do_not_depend_on_the_files_frame_or_order():
    shape = made("cat", 1).shape
    other, order = disguised(shape, 5)
    assert_allclose(likeliest(other), likeliest(shape)[order], atol=0.05)


def test_a_cap_is_foreign():
    found, true = [], []
    for seed in range(4):
        specimen = draw_specimen(seed, "quadruped", "seal", vertices=2500)
        embedding, proxy_of = embedded(specimen.shape)
        found, true = np.r_[found, embedding.foreign[proxy_of]], np.r_[true, specimen.foreign]
    assert found[true == 1].mean() > 0.5
    assert found[true == 0].mean() < 0.1


@pytest.mark.parametrize("plan", ["bird", "fish", "insect", "aircraft"])
def test_other_plans_are_not_turned_round(plan):
    specimen = draw_specimen(0, plan, vertices=2500)
    found = likeliest(specimen.shape)
    assert all(np.corrcoef(found[:, axis], specimen.coordinates[:, axis])[0, 1] > 0.5 for axis in range(3))


def test_an_aeroplane_of_another_generator_gets_its_axes():
    cloud = object_cloud("aeroplane", 2, 4000).shape
    found = likeliest(cloud)
    assert all(np.corrcoef(found[:, axis], cloud.vertices[:, axis])[0, 1] > 0.5 for axis in range(3))


def test_a_lone_limb_has_its_true_reading_among_several():
    counts, misses = [], []
    for seed in range(6):
        specimen = draw_specimen(seed, "biped", "isolate", vertices=8000)
        embedding, proxy_of = embedded(specimen.shape)
        counts.append(len(embedding.chances))
        misses.append(mean_miss(embedding.coordinates[:, proxy_of], specimen.coordinates).min())
    assert max(counts) > 1
    assert np.median(misses) < 0.15


def test_what_is_no_body_is_not_known():
    things = [
        sphere(),
        sphere(0),
        sheet(20),
        *(draw_specimen(seed, "unknown", vertices=2500).shape for seed in range(3)),
    ]
    for shape in things:
        embedding = embedded(shape)[0]
        assert embedding.known < 0.5
        assert np.isfinite(embedding.coordinates).all()
