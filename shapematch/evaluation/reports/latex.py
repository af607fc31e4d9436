"""The table of methods for a paper."""

from shapematch.evaluation.bench.results import Results, Total
from shapematch.evaluation.reports.tables import Column, captions, columns, method_name

_ESCAPES = str.maketrans(
    {letter: "\\" + letter for letter in "#$%&_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}", "*": "{*}"}
)
_IN_A_PAPER = "failed", "error", "flip-allowed", "AUC", "IoU %", "accuracy %", "mIoU %", "s/pair"


def escape(text: str) -> str:
    return text.translate(_ESCAPES).replace("--", "-{}-")


def _cell(column: Column, total: Total, totals: list[Total]) -> str:
    """Bold where it is the best of several methods that finished every pair."""
    rivals = [value for other in totals if not other.failed and (value := column.value(other)) is not None]
    is_best = column.best and len(rivals) > 1 and not total.failed and column.value(total) == column.best(rivals)
    return rf"\textbf{{{column.text(total)}}}" if is_best else column.text(total)


def latex_table(results: Results) -> str:
    shown = [column for column in columns(results) if column.heading in _IN_A_PAPER]
    rows = [
        " & ".join([escape(method_name(total)), *(_cell(column, total, results.totals) for column in shown)]) + r" \\"
        for total in results.totals
    ]
    caption = escape(" ".join(captions(results))).replace(" x100", r" $\times 100$")
    lines = [
        r"% Needs \usepackage{booktabs}",
        r"\begin{table}",
        r"\centering",
        rf"\caption{{{caption}}}",
        rf"\begin{{tabular}}{{l{'r' * len(shown)}}}",
        r"\toprule",
        " & ".join(["method", *(escape(column.heading) for column in shown)]) + r" \\",
        r"\midrule",
        *rows,
        r"\bottomrule",
        r"\end{tabular}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"
