from concurrent.futures import ThreadPoolExecutor
from threading import Event

import numpy  # noqa: F401 (loads the BLAS that is limited)
from threadpoolctl import threadpool_info

from shapematch.threads import serial_blas, thread_map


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
