import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose

from shapematch.matching.prepare.embedding import NUMPY, load_weights
from shapematch.matching.prepare.embedding_inputs import NetworkInput
from shapematch.matching.prepare.embedding_network import run_network
from shapematch.training import embedding as training
from shapematch.training.embedding_examples import make_examples
from shapematch.training.embedding_fit import TORCH, compute_losses

UNSEEN = 10**6


@pytest.fixture(scope="module")
def examples():
    return make_examples(UNSEEN, 8)


def as_tensors(arrays):
    return {name: torch.from_numpy(array).float() for name, array in arrays.items()}


def inputs_of(examples):
    return NetworkInput(*(examples[name][:2].astype(np.float32) for name in NetworkInput._fields))


def test_numpy_and_torch_run_the_same_network(examples):
    inputs = inputs_of(examples)
    by_torch = run_network(TORCH, as_tensors(load_weights()), NetworkInput(*map(torch.from_numpy, inputs)))
    for ours, theirs in zip(run_network(NUMPY, load_weights(), inputs), by_torch, strict=True):
        assert_allclose(ours, theirs.numpy(), atol=5e-3)


def test_turning_the_input_turns_the_slopes_and_nothing_else(examples):
    inputs, turn = inputs_of(examples), np.array([[0.6, 0, 0.8], [0.8, 0, -0.6], [0, 1, 0]], np.float32)
    turned = inputs._replace(points=inputs.points @ turn.T, vectors=turn @ inputs.vectors)
    before, after = (run_network(NUMPY, load_weights(), each) for each in (inputs, turned))
    assert_allclose(after.fields, before.fields, atol=5e-3)
    assert_allclose(after.slopes[:, :, :3], turn @ before.slopes[:, :, :3], atol=5e-3)


def test_the_saved_weights_fit_the_examples_that_they_trained_on(examples, monkeypatch):
    monkeypatch.setattr(training, "BATCH", 2)
    monkeypatch.setattr(training, "WARM_UP", 1)
    few = {name: column[:2] for name, column in examples.items()}
    with torch.random.fork_rng():
        torch.manual_seed(0)
        trainer = training.EmbeddingTrainer(few)
        history = [trainer.step([few], 0)["total"] for _ in range(15)]
    assert compute_losses(as_tensors(trainer.result()), as_tensors(few))["total"] < 0.75 * history[0]
