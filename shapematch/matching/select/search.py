"""The search: round by round, try every start briefly, fit the best few in full, and stop once there is no doubt."""

from dataclasses import dataclass

import numpy as np

from shapematch.matching.initialise import rounds_for
from shapematch.matching.initialise.starts import Start
from shapematch.matching.pair import Pair
from shapematch.matching.register.registration import Registration
from shapematch.matching.register.schedule import fit_fully, missed_pins, run_trial
from shapematch.matching.select import scorer
from shapematch.matching.select.features import Features, measure_features
from shapematch.threads import thread_map
from shapematch.transport import Coupling

# Two fits are distinct when they send a share of the source this far apart, over the target's √area: a small share
# makes one worth keeping, and a large one makes it a rival, whose map as a whole is another.
FAR_APART, DISTINCT_SHARE, RIVAL_SHARE = 0.12, 0.02, 0.25
DISTINCT_OVERLAP = 0.1
HOPELESS, MOST_OF_IT = 0.1, 0.7  # a reliability, and a coverage
MISSED_SHARE = 0.3  # of the pins


@dataclass(frozen=True, eq=False)
class Candidate:
    fit: Registration
    coupling: Coupling | None
    missed_pins: float  # their share at the start; any fit is then dragged onto them
    features: Features
    score: float
    disagreement: np.ndarray | None = None  # (k,) between the fits of the two directions, once it has had the full fit


def differing_share(one: Registration, other: Registration) -> tuple[float, float]:
    """Of what overlaps in either: the share that they send far apart, and the share that only one matches."""
    (here, ours), (there, theirs) = one.probes, other.probes
    either, reach = ours | theirs, FAR_APART * max(one.scale, other.scale, 1)
    far, count = np.square(here - there).sum(axis=0) > reach**2, max(int(np.count_nonzero(either)), 1)
    return np.count_nonzero(far & either) / count, np.count_nonzero(ours != theirs) / count


def _repeats(one: Registration, other: Registration) -> bool:
    far, unshared = differing_share(one, other)
    return far < DISTINCT_SHARE and unshared < DISTINCT_OVERLAP and one.mirrored == other.mirrored


def _same_start(one: Registration, other: Registration) -> bool:
    alike = all(np.array_equal(a.optional, b.optional) for a, b in zip(one.guides, other.guides, strict=True))
    return alike and _repeats(one, other)


def are_rivals(one: Candidate, other: Candidate) -> bool:
    return differing_share(one.fit, other.fit)[0] > RIVAL_SHARE or one.fit.mirrored != other.fit.mirrored


def _ranked(candidates: list[Candidate]) -> list[Candidate]:
    """Best first, without those that repeat a better one."""
    kept: list[Candidate] = []
    for candidate in sorted(candidates, key=lambda each: each.score):
        if not any(_repeats(candidate.fit, better.fit) for better in kept):
            kept.append(candidate)
    return kept


class Search:
    def __init__(self, pair: Pair) -> None:
        self.pair, self.rounds = pair, list(rounds_for(pair))
        self.raised: list[Start] = []
        self.waiting: list[Start] = []
        self.trials: list[Candidate] = []
        self.full_fits: dict[Candidate, Candidate] = {}  # by their trials

    def _try(self, start: Start) -> Candidate:
        return self._scored(run_trial(self.pair, start.fit), start.coupling, missed_pins(self.pair, start.fit))

    def _scored(
        self, fit: Registration, coupling: Coupling | None, missed: float, disagreement: np.ndarray | None = None
    ) -> Candidate:
        features = measure_features(self.pair, fit, disagreement)
        return Candidate(fit, coupling, missed, features, scorer.score(self.pair, fit, missed, features), disagreement)

    def _heeding_pins(self, starts: list[Start]) -> list[Start]:
        """Those that miss few pins. The others wait, in case no round raises any."""
        starts = self.waiting + starts
        missed = [missed_pins(self.pair, start.fit) for start in starts]
        least = min([*missed, *(trial.missed_pins for trial in self.trials)], default=0)
        allowed = MISSED_SHARE + (0 if self.rounds else least)
        self.waiting = [start for start, share in zip(starts, missed, strict=True) if share > allowed]
        return [start for start, share in zip(starts, missed, strict=True) if share <= allowed]

    def run_round(self) -> None:
        generated = thread_map(lambda generate: generate(self.pair), self.rounds.pop(0))
        earlier, self.raised = self.raised, self.raised + [start for starts in generated for start in starts]
        new = [
            each for each in self.raised[len(earlier) :] if not any(_same_start(each.fit, old.fit) for old in earlier)
        ]
        trials = thread_map(self._try, self._heeding_pins(new))
        fresh = [
            trial
            for trial in trials
            if not any(_repeats(trial.fit, done.fit) and trial.score > done.score - 1 for done in self.full_fits)
        ]
        self.trials = _ranked(self.trials + fresh)

    def fit(self, trials: list[Candidate]) -> list[Candidate]:
        """These trials after the full fit, where fingers, toes and faces count."""
        new = [trial for trial in trials if trial not in self.full_fits]
        fits = fit_fully(self.pair, [trial.fit for trial in new])
        jobs = [(fit, trial.coupling, trial.missed_pins, apart) for trial, (fit, apart) in zip(new, fits, strict=True)]
        scored = thread_map(lambda job: self._scored(*job), jobs)
        self.full_fits.update(zip(new, scored, strict=True))
        return [self.full_fits[trial] for trial in trials]

    def margin(self, candidate: Candidate) -> float | None:
        """By how much it beats its best rival. Trials are compared with trials, and full fits with full fits."""
        own_trial = next(trial for trial, full in self.full_fits.items() if full is candidate)
        margins = [full.score - candidate.score for full in self.full_fits.values() if are_rivals(candidate, full)]
        unfitted = (trial for trial in self.trials if trial not in self.full_fits)
        margins += [trial.score - own_trial.score for trial in unfitted if are_rivals(candidate, trial)]
        return min(margins, default=None)

    def reliability(self, candidate: Candidate) -> float:
        # Vertex order vouches for a map only once other maps have had their chance.
        vouched = not self.rounds and scorer.follows_vertex_order(self.pair, candidate.fit)
        surety = scorer.SAME_ORDER_SURETY * vouched
        found = scorer.reliability(candidate.features, self.margin(candidate), surety)
        return min(found, self.pair.hints.first_map.reliability) if self.pair.hints.first_map else found

    def _leader(self) -> Candidate:
        return min(self.full_fits.values(), key=lambda each: each.score)

    def _settled(self) -> bool:
        if not self.full_fits:
            return False
        pair, leader = self.pair, self._leader()
        heeded = not leader.missed_pins and not scorer.is_whole_against_advice(pair, leader.fit)
        return heeded and self.reliability(leader) >= pair.settings.enough_reliability

    def best(self) -> Candidate:
        settings = self.pair.settings
        while self.rounds and not self._settled():
            self.run_round()
            close = [each for each in self.trials if each.score < self.trials[0].score + settings.finalist_margin]
            self.fit(close[: settings.finalists])
        leader = self._leader()
        return leader if self.reliability(leader) > HOPELESS else self._guess(leader)

    def _guess(self, leader: Candidate) -> Candidate:
        """Where nothing fits well, the fit is a poor guide: follow the embedding, or else match the wholes, as a scrap
        always fits somewhere."""
        trials = [each for each in self.trials if each.missed_pins <= leader.missed_pins]
        if leader.features["both known"] > 0.5:
            trials.sort(key=lambda each: each.features["embedding distance"] + each.features["unlikely hypotheses"])
        elif self.pair.settings.partial is not True:
            trials = [each for each in trials if min(each.fit.coverage) > MOST_OF_IT]
        return self.fit(trials[:1])[0] if trials else leader

    def runners_up(self, count: int) -> list[Candidate]:
        """Others than the best, after all the rounds that it did not need."""
        best = self.best()
        while self.rounds:
            self.run_round()
        # Each must be a rival of those before it: small variations on one map would crowd out the other maps.
        chosen = [best]
        for trial in self.trials:
            if len(chosen) <= count and all(are_rivals(trial, other) for other in chosen):
                [full] = self.fit([trial])
                chosen += [full] if all(are_rivals(full, other) for other in chosen) else []
        return sorted(chosen[1:], key=lambda each: each.score)
