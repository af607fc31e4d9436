"""The calls that make up a job, each with its own time limit. `tasks` has the functions that they run."""

from dataclasses import dataclass, replace
from pathlib import Path

from shapematch.errors import InputError
from shapematch.evaluation.bench import tasks
from shapematch.evaluation.bench.imports import Imports, are_unchanged
from shapematch.evaluation.bench.jobs import Job, PairOutcome, Prediction
from shapematch.evaluation.bench.methods import MethodSpec
from shapematch.workers import TaskFailure, Worker, WorkerKilled

OVERHEAD_TIMEOUT = 1800.0  # seconds for importing, compiling or scoring, none of which counts against a method's time


@dataclass
class _Loaded:
    method: MethodSpec
    code: str


def load_method(folder: Path, worker: Worker, method: MethodSpec) -> str:
    """Set a process up for a method, and return the digest of its code. Raises InputError if it cannot start."""
    if worker.state and worker.state.method == method:
        return worker.state.code
    if worker.state and "function" in (method.kind, worker.state.method.kind):
        worker.stop()  # a user's code gets a process to itself
    try:
        worker.state = _Loaded(method, worker.call(tasks.load_method, method, folder, timeout=OVERHEAD_TIMEOUT))
    except WorkerKilled:
        raise
    except TaskFailure as failure:
        raise InputError(f"method {method.label}: cannot be started: {failure}") from None
    return worker.state.code


def check_imports(folder: Path, worker: Worker, entry: tuple[str, Imports]) -> bool:
    """Whether they are unchanged where the workers are, which on a cluster is not where we are."""
    return worker.call(are_unchanged, entry[1], folder, timeout=OVERHEAD_TIMEOUT)


def run_job(folder: Path, code: str, worker: Worker, job: Job) -> list[PairOutcome]:
    """An outcome for each of the job's directions."""
    if isinstance(job.given, str):
        raise TaskFailure(job.given)
    if load_method(folder, worker, job.method) != code:
        raise InputError(
            f"method {job.method.label}: its code changed during the run, or differs between machines; make it "
            "the same everywhere and run again"
        )
    try:
        if job.given is None:
            predictions = worker.call(tasks.solve, job, timeout=job.settings.timeout)
        else:
            predictions = [Prediction(job.given, job.given >= 0)]
        outcomes = worker.call(tasks.score, job, predictions, timeout=OVERHEAD_TIMEOUT)
    except TaskFailure as failure:
        if not worker.state:  # the process is gone
            raise
        outcomes = [PairOutcome(failure=str(failure))] * len(job.directions)
    if job.method.kind != "function":
        return outcomes
    imports = worker.call(tasks.list_method_imports, job.method, folder, timeout=OVERHEAD_TIMEOUT)
    return [replace(outcome, imports=imports) for outcome in outcomes]
