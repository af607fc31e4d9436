"""Run a job in a child process. These functions are all that a local thread, or a Dask worker's, ever calls."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from shapematch.errors import InputError
from shapematch.evaluation.bench import tasks
from shapematch.evaluation.bench.jobs import Job, Outcome
from shapematch.evaluation.bench.methods import Method
from shapematch.evaluation.bench.process import Child, Failure, Killed

PATIENCE = 1800.0  # seconds for importing, compiling or scoring, none of which counts against a method's time


@dataclass(frozen=True)
class Post:
    """What a child is set up for: one method, in one run that was started in `folder`."""

    run: str
    folder: str
    method: Method


@dataclass(eq=False)
class _Hand:
    post: Post
    child: Child
    is_busy: bool = True
    is_warm: bool = False
    code: str = ""


_lock = threading.Lock()
_hands: list[_Hand] = []
_dismissed: set[str] = set()


def _take(post: Post) -> _Hand:
    """An idle child of this post, or else a new one in the place of any other that is idle."""
    with _lock:
        if post.run in _dismissed:
            raise InputError("the run was stopped; start it again to resume")
        idle = [hand for hand in _hands if not hand.is_busy]
        if hand := next((hand for hand in idle if hand.post == post and hand.child.alive), None):
            hand.is_busy = True
            return hand
        if spare := min(idle, key=lambda hand: hand.child.alive, default=None):
            _hands.remove(spare)
            spare.child.close()
        _hands.append(_Hand(post, Child()))
        return _hands[-1]


@contextmanager
def _ready(post: Post, warm: bool) -> Iterator[_Hand]:
    hand = _take(post)
    try:
        try:
            hand.code = hand.code or hand.child.call(PATIENCE, tasks.load_method, post.method, post.folder)
            if warm and post.method.kind == "ours" and not hand.is_warm:
                hand.child.call(PATIENCE, tasks.warm_up, post.method)
                hand.is_warm = True
        except Killed:
            raise
        except Failure as failure:
            hand.child.close()
            raise InputError(f"method {post.method.label}: cannot be started: {failure}") from None
        yield hand
    finally:
        hand.is_busy = False


def code_digest(post: Post) -> str:
    """Of the method's source as a worker finds it. Raises InputError for a method that cannot start."""
    try:
        with _ready(post, warm=bool(post.method.options)) as hand:
            return hand.code
    except Killed as failure:
        raise InputError(f"method {post.method.label}: cannot be started: {failure}") from None


def _run(post: Post, code: str, job: Job) -> list[Outcome]:
    if isinstance(job.given, str):
        raise Failure(job.given)
    with _ready(post, warm=True) as hand:
        if hand.code != code:
            raise InputError(
                f"method {post.method.label}: its code changed during the run, or differs between machines; make it "
                "the same everywhere and run again"
            )
        if job.given is None:
            maps, seconds = hand.child.call(job.settings.timeout, tasks.solve, job)
        else:
            maps, seconds = [job.given], None
        scores = hand.child.call(PATIENCE, tasks.score, job, maps)
    return [Outcome(score, "", seconds, vertex_map) for score, vertex_map in zip(scores, maps, strict=True)]


def attempt(post: Post, code: str, job: Job) -> list[Outcome]:
    """An outcome for each of the job's goals. A child that was killed from outside gets a second chance."""
    try:
        with suppress(Killed):
            return _run(post, code, job)
        return _run(post, code, job)
    except Failure as failure:
        return [Outcome(failure=str(failure))] * len(job.goals)


def dismiss(run: str) -> None:
    """End a run's children, busy or not."""
    with _lock:
        _dismissed.add(run)
        for hand in [hand for hand in _hands if hand.post.run == run]:
            _hands.remove(hand)
            hand.child.kill()
            if not hand.is_busy:
                hand.child.close()
