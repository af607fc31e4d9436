"""The calls that make up a job, each with its own time limit. `tasks` has the functions that they run."""

from dataclasses import dataclass

from shapematch.errors import InputError
from shapematch.evaluation.bench import tasks
from shapematch.evaluation.bench.jobs import Job, Outcome
from shapematch.evaluation.bench.methods import Method
from shapematch.workers import TaskFailure, Worker, WorkerKilled

OVERHEAD_TIMEOUT = 1800.0  # seconds for importing, compiling or scoring, none of which counts against a method's time


@dataclass
class _Loaded:
    method: Method
    code: str
    is_warm: bool = False


def _load(worker: Worker, method: Method, folder: str, warm: bool) -> str:
    """Set a process up for one method, so that methods cannot disturb each other, and return its code's digest."""
    if worker.state and worker.state.method != method:
        worker.stop()
    try:
        if not worker.state:
            worker.state = _Loaded(method, worker.call(tasks.load_method, method, folder, timeout=OVERHEAD_TIMEOUT))
        if warm and method.kind == "ours" and not worker.state.is_warm:
            worker.call(tasks.warm_up, method, timeout=OVERHEAD_TIMEOUT)
            worker.state.is_warm = True
    except WorkerKilled:
        raise
    except TaskFailure as failure:
        raise InputError(f"method {method.label}: cannot be started: {failure}") from None
    return worker.state.code


def check_method(folder: str, worker: Worker, method: Method) -> str:
    """The digest of the method's code as a worker finds it. Raises InputError for a method that cannot start."""
    return _load(worker, method, folder, warm=bool(method.options))


def run_job(folder: str, code: str, worker: Worker, job: Job) -> list[Outcome]:
    """An outcome for each of the job's goals."""
    if isinstance(job.given, str):
        raise TaskFailure(job.given)
    if _load(worker, job.method, folder, warm=True) != code:
        raise InputError(
            f"method {job.method.label}: its code changed during the run, or differs between machines; make it "
            "the same everywhere and run again"
        )
    if job.given is None:
        maps, seconds = worker.call(tasks.solve, job, timeout=job.settings.timeout)
    else:
        maps, seconds = [job.given], None
    scores = worker.call(tasks.score, job, maps, timeout=OVERHEAD_TIMEOUT)
    return [Outcome(score, "", seconds, vertex_map) for score, vertex_map in zip(scores, maps, strict=True)]
