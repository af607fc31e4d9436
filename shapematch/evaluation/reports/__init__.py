"""A run's results as tables, curves and a page."""

from shapematch.evaluation.bench.results import Results
from shapematch.evaluation.bench.store import Store
from shapematch.evaluation.records import save_json, save_text
from shapematch.evaluation.reports import curves, data, labels, latex, page, pictures

REPORT_NAMES = "pairs.csv", "curves.csv", "run.json", "table.tex", "curves.png", "curves.pdf", "report.html"


def write_reports(results: Results, store: Store) -> None:
    folder, is_labelled, plot = results.folder, results.benchmark.is_labelled, None
    save_text(folder / "pairs.csv", (labels if is_labelled else data).pairs_csv(results))
    save_json(folder / "run.json", data.run_fields(results))
    save_text(folder / "table.tex", latex.latex_table(results))
    if not is_labelled:
        save_text(folder / "curves.csv", data.curves_csv(results))
        curves.save_curves(results, [folder / "curves.png", folder / "curves.pdf"])
        plot = (folder / "curves.png").read_bytes()
    save_text(folder / "report.html", page.report_page(results, plot, pictures.worst_pairs(results, store)))
