import multiprocessing
import os
import pickle
from concurrent.futures import ThreadPoolExecutor
from threading import Event, local
from types import SimpleNamespace

import pytest
import torch
from bodies import horses
from threadpoolctl import threadpool_info

from shapematch import match, threads
from shapematch.threads import serial_blas, thread_count, thread_map


def blas_threads():
    return min(each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas")


def test_the_limit_holds_whichever_thread_asks_first():
    limited = serial_blas(lambda _: blas_threads())
    assert limited(0) == thread_map(limited, [0])[0] == limited(0) == 1


def test_the_last_caller_restores_a_limit_that_another_set():
    before, inside, done = blas_threads(), Event(), Event()
    with ThreadPoolExecutor(1) as pool:
        with serial_blas:
            other = pool.submit(serial_blas(lambda: (inside.set(), done.wait(10), blas_threads())))
            inside.wait(10)
        done.set()
        assert other.result()[2] == 1
        assert blas_threads() == before


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="no CPU affinity here")
def test_the_thread_count_follows_the_cpus_that_are_allowed(monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {2, 5, 7})
    assert thread_count() == 3


def test_a_blas_with_a_limit_for_each_thread_is_limited_on_every_thread(monkeypatch):
    """As MKL has."""
    state = local()

    class PerThread:
        def limit(self, limits):
            before, state.limit = getattr(state, "limit", 8), limits
            return SimpleNamespace(restore_original_limits=lambda: setattr(state, "limit", before))

    shared = threads._blas_libraries()[0]
    monkeypatch.setattr(threads, "_blas_libraries", lambda: (shared, PerThread()))
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    with serial_blas:
        assert [state.limit, *thread_map(lambda _: state.limit, range(4))] == [1] * 5
    assert state.limit == 8


@pytest.mark.skipif(not hasattr(os, "fork"), reason="no fork here")
def test_a_forked_pool_matches_after_its_parent_has_and_sends_the_result_back():
    result = horses()[2]
    (torch.ones(300, 300) @ torch.ones(300, 300)).sum()  # starts torch's threads
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(torch.sum, [torch.ones(10**6)]).get(60) == 10**6
        other = pool.apply_async(match, horses()[:2]).get(60)
    assert (other.vertex_map == result.vertex_map).all()
    back = pickle.loads(pickle.dumps(other.inverse()))
    assert (back.inverse().vertex_map == result.vertex_map).all()
