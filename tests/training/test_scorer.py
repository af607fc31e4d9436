import json

import numpy as np

from shapematch.evaluation import write_figure_benchmark
from shapematch.matching.select.scorer import WEIGHTS
from shapematch.training.scorer.__main__ import main
from shapematch.training.scorer.fitting import RELIABILITY_SIGNS, SCORE_SIGNS, Selection, fit_reliability, fit_score
from shapematch.training.scorer.labels import LabelledCandidate, LabelledPair


def test_the_score_recovers_the_weights_that_chose():
    rng, true = np.random.default_rng(0), np.array(list(SCORE_SIGNS.values())) * np.linspace(0.3, 1.5, len(SCORE_SIGNS))
    pairs = []
    for table in rng.normal(size=(1500, 5, len(true))):
        right = np.argmin(table @ true - rng.gumbel(size=5))
        rows = [dict(zip(SCORE_SIGNS, row, strict=True)) for row in table]
        trials = [LabelledCandidate(row, 0.0, 1 if number == right else 50, 0) for number, row in enumerate(rows)]
        pairs.append(LabelledPair("made up", trials, [0] * 5, {}, np.ones((5, 5), bool)))
    np.testing.assert_allclose(list(fit_score(pairs).values()), true, atol=0.2)


def test_the_reliability_recovers_the_true_log_odds():
    rng, true = np.random.default_rng(0), np.array([0.6 * sign or 0.3 for sign in RELIABILITY_SIGNS.values()])
    table = rng.normal(size=(20_000, len(true)))
    errors = np.where(table @ true > rng.logistic(size=len(table)), 1, 50)
    rows = [dict(zip(RELIABILITY_SIGNS, row, strict=True)) for row in table]
    found = fit_reliability([Selection(row, error, "final") for row, error in zip(rows, errors, strict=True)])
    np.testing.assert_allclose(list(found.values()), true, atol=0.15)


def test_the_script_fits_the_features_that_are_shipped_and_reports_each_set(tmp_path, capsys):
    write_figure_benchmark(tmp_path / "herd", "horse", poses=2, vertices=1500)
    output, picture = tmp_path / "weights.json", tmp_path / "calibration.png"
    main([str(tmp_path / "herd"), "--pairs=1", "--procedural=2", f"--output={output}", f"--picture={picture}"])
    fitted, shipped = json.loads(output.read_text()), json.loads(WEIGHTS.read_text())
    assert {name: list(model) for name, model in fitted.items()} == {
        name: list(model) for name, model in shipped.items()
    }
    printed = capsys.readouterr().out
    assert "| herd | 3 | 0 |" in printed and "| procedural |" in printed
    assert picture.stat().st_size
