"""Finished pairs in the run's manifest, each under a digest of all that it depends on."""

from collections.abc import Collection
from dataclasses import asdict

import numpy as np

from shapematch.evaluation.bench.imports import Imports
from shapematch.evaluation.bench.jobs import Job, PairOutcome, Verdict
from shapematch.evaluation.scores import Score
from shapematch.io.digest import digest
from shapematch.io.manifest import Arrays, Manifest, Record


class OutcomeStore:
    def __init__(self, manifest: Manifest) -> None:
        self._manifest, self._records = manifest, manifest.records("outcome/")
        self.imports: dict[str, Imports] = manifest.records("imports/")  # what methods imported as they ran

    def add(self, job: Job, outcomes: list[PairOutcome]) -> None:
        """In one transaction, so a kill leaves all of the job or none."""
        imports, entries = outcomes[0].imports, list[tuple[str, Record, Arrays]]()
        if (imports_key := digest(imports)) not in self.imports:
            self.imports[imports_key] = imports
            entries.append((f"imports/{imports_key}", imports, {}))
        for direction, outcome in zip(job.directions, outcomes, strict=True):
            self._records[direction.key] = record = {
                "score": outcome.score and asdict(outcome.score),
                "failure": outcome.failure.encode(errors="replace").decode(),
                "seconds": outcome.seconds,
                "timeout": job.settings.timeout,
                "verdict": outcome.verdict and asdict(outcome.verdict),
                "imports": imports_key,
            }
            arrays = {} if outcome.vertex_map is None else {"map": outcome.vertex_map.astype(np.int32)}
            entries.append((f"outcome/{direction.key}", record, arrays))
        self._manifest.put_all(entries)

    def is_done(self, job: Job, changed_imports: Collection[str], redo_failed: bool) -> bool:
        """Whether each direction is stored, and would come out the same under the job's time limit."""
        limit = job.settings.timeout
        for direction in job.directions:
            if not (record := self._records.get(direction.key)) or record["imports"] in changed_imports:
                return False
            if record["failure"] and (redo_failed or record["timeout"] != limit):
                return False
            if record["timeout"] != limit and (record["seconds"] or 0) > limit:
                return False
        return True

    def outcome(self, key: str) -> PairOutcome:
        """Without its map."""
        score, failure, seconds, verdict = map(self._records[key].get, ("score", "failure", "seconds", "verdict"))
        return PairOutcome(
            score and Score.from_dict(score), failure or "", seconds, verdict=verdict and Verdict(**verdict)
        )

    def vertex_map(self, key: str) -> np.ndarray:
        return self._manifest.arrays(f"outcome/{key}")["map"].astype(np.int64)
