import numpy as np
import pytest
import torch
from bodies import disguised, error, made, prepared, sheet, sphere
from numpy.testing import assert_allclose

from shapematch import Shape, match, prepare
from shapematch.figures import zoo
from shapematch.matching.prepare import embedding as atlas
from shapematch.training.embedding import examples, losses, trained

UNSEEN = 10**6  # a seed far past those that were trained on


@pytest.mark.parametrize(("kind", "mirror"), [("horse", False), ("cat", True)])
def test_an_elephant_is_not_matched_head_to_tail(kind, mirror):
    source, target = made(kind, 2), made("elephant", 4)
    result = match(prepared(kind, 2), prepared("elephant", 4), mirror=mirror)
    sides = [target.landmark_names.index(name) for name in ("tail base", "withers", "belly", "chest", "crown")]
    chosen = sides if mirror else slice(None)
    assert error(target.shape, result.points[source.landmarks[chosen]], target.landmarks[chosen]) < 8


def test_an_unseen_animal_gets_its_true_homes_and_its_mirror_image_their_mirror_images():
    shape, homes = zoo.animal(UNSEEN)
    image = Shape(shape.vertices * [-1, 1, 1], shape.faces[:, ::-1].copy())
    for each, side in ((prepare(shape), 1), (prepare(image), -1)):
        assert np.linalg.norm(each.homes[each.surface.proxy_of] - homes * [side, 1, 1], axis=1).mean() < 0.1


def test_homes_do_not_depend_on_the_files_frame_or_order():
    cat = prepared("cat", 1)
    other, order = disguised(cat, 5)
    other = prepare(other)
    assert_allclose(other.homes[other.surface.proxy_of], cat.homes[cat.surface.proxy_of[order]], atol=0.05)


def test_what_is_no_animal_has_no_homes():
    for shape in (prepared("person", 1), sphere(), sphere(1), sheet(20), zoo.oddity(UNSEEN)):
        assert prepare(shape).homes is None


def test_reading_the_weights_draws_no_random_numbers():
    state = torch.get_rng_state()
    atlas._shipped.__wrapped__()
    assert torch.equal(torch.get_rng_state(), state)


def test_training_learns():
    pool, seen = examples(range(7, 9)), []
    with torch.random.fork_rng():
        torch.manual_seed(0)
        trained(pool, 25, lambda step, network: step % 24 == 1 and seen.append(losses(network, pool)[0].item()))
    assert seen[-1] < 0.7 * seen[0]
