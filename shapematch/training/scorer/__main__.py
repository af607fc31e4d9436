import argparse
import json
from itertools import chain
from pathlib import Path

from shapematch.io.atomic import atomic_output
from shapematch.matching.select.scorer import WEIGHTS
from shapematch.threads import thread_map
from shapematch.training.scorer.examples import folder_examples, procedural_examples, unrelated_examples
from shapematch.training.scorer.fitting import fit_weights
from shapematch.training.scorer.labels import LabelledPair, label_pair
from shapematch.training.scorer.report import draw_calibration, left_out_outcomes, outcome_table


def label_all(folders: list[Path], pairs: int, procedural: int) -> list[LabelledPair]:
    related = [*procedural_examples(procedural), *chain(*(folder_examples(folder, pairs) for folder in folders))]
    unrelated = unrelated_examples([example.source for example in related[::5]], len(related) // 6)
    return thread_map(label_pair, [*related, *unrelated])


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser("python -m shapematch.training.scorer", description="Fit the matcher's scorer.")
    parser.add_argument("folders", nargs="*", type=Path, help="benchmarks, in any layout that `bench` reads")
    parser.add_argument("--pairs", type=int, default=16, help="of each benchmark")
    parser.add_argument("--procedural", type=int, default=120, help="how many procedural pairs to draw")
    parser.add_argument("--output", type=Path, default=WEIGHTS, help="by default the package's own weights")
    parser.add_argument("--picture", type=Path, help="where to draw the calibration")
    given = parser.parse_args(arguments)

    labelled = label_all(given.folders, given.pairs, given.procedural)
    outcomes = left_out_outcomes(labelled)
    print(outcome_table(outcomes))
    if given.picture:
        draw_calibration(outcomes, given.picture)
    with atomic_output(given.output, []) as scratch:
        scratch.write_text(json.dumps(fit_weights(labelled), indent=2) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
