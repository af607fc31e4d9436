"""Write every report of a run into its folder."""

from shapematch.evaluation.bench.results import Results
from shapematch.evaluation.bench.store import OutcomeStore
from shapematch.evaluation.records import save_json, save_text
from shapematch.evaluation.reports import curves, data, latex
from shapematch.io.manifest import Manifest

_CURVE_NAMES = "curves.csv", "curves.png", "curves.pdf"
REPORT_NAMES = "pairs.csv", "run.json", "table.tex", *_CURVE_NAMES, "report.html"


def write_reports(results: Results, store: OutcomeStore) -> None:
    from shapematch.evaluation.reports import page, pictures  # slow to import, so not before the first pair

    folder, manifest, plot = results.folder, Manifest(results.folder), None
    with manifest.guard():
        save_text(folder / "pairs.csv", data.pairs_csv(results))
        save_json(folder / "run.json", data.run_fields(results))
        save_text(folder / "table.tex", latex.latex_table(results))
        if results.benchmark.is_labelled:
            for name in _CURVE_NAMES:  # an earlier run's would pass for this one's
                manifest.remove(folder / name)
        else:
            save_text(folder / "curves.csv", data.curves_csv(results))
            curves.save_curves(results, [folder / "curves.png", folder / "curves.pdf"])
            plot = (folder / "curves.png").read_bytes()
        save_text(folder / "report.html", page.render_report(results, plot, pictures.draw_worst_pairs(results, store)))
