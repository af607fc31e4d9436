"""With mock cards: none of this has run on a GPU."""

import numpy as np
import pytest
import torch
from transport_samples import cloud, dense

from shapematch import InputError, couple, couple_batch
from shapematch.transport import device
from shapematch.transport.device import choose_device, run_on_device


@pytest.fixture
def card_that_fails_midway(monkeypatch):
    """It passes the probe. Without CUDA, asking torch for it then raises, as a full card would."""

    def out_of_memory():
        raise torch.OutOfMemoryError("CUDA out of memory")

    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.cuda, "_lazy_init", out_of_memory)
    monkeypatch.setattr(device, "_failure", lambda card: None)


@pytest.mark.parametrize("name", ["gpu", "cuda:99", "meta", None])
def test_a_bad_device_is_refused(name):
    with pytest.raises(InputError, match="device"):
        choose_device(name)


@pytest.mark.parametrize(("old", "chosen"), [({0}, "cuda:1"), ({0, 1}, "cpu")])
def test_auto_passes_over_cards_that_cannot_compute(monkeypatch, old, chosen):
    def ones(*size, device):
        if device.index in old:
            raise RuntimeError("CUDA error: no kernel image is available for execution on the device")
        return torch.zeros(8, 8)

    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(torch, "ones", ones)
    assert str(choose_device("auto")) == chosen
    with pytest.raises(InputError, match="no kernel image"):
        choose_device("cuda:0")


@pytest.mark.parametrize("method", ["sinkhorn", "invariant", "amortized"])
def test_auto_ends_on_the_cpu_when_the_card_fails_midway(card_that_fails_midway, method):
    clouds = cloud(20, 0), cloud(20, 1)
    with pytest.warns(UserWarning, match="out of memory.*CPU"):
        found = couple(*clouds, method)
    assert np.array_equal(dense(found.plan), dense(couple(*clouds, method, device="cpu").plan))
    with pytest.raises(InputError, match=r"device='cuda'.*out of memory"):
        couple(*clouds, method, device="cuda")


def test_a_batch_ends_on_the_cpu_too(card_that_fails_midway):
    with pytest.warns(UserWarning, match="CPU"):
        assert len(couple_batch([(cloud(20, 0), cloud(20, 1))] * 2)) == 2


def test_an_error_on_the_cpu_is_not_retried():
    calls = []
    with pytest.raises(RuntimeError):
        run_on_device("cpu", lambda chosen: calls.append(chosen) or torch.ones(2) @ torch.ones(3))
    assert calls == ["cpu"]
