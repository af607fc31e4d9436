"""The whole run as one HTML file that needs no other."""

import base64
import hashlib
from collections.abc import Iterable, Sequence
from html import escape

from shapematch.evaluation.bench.results import Results, Row
from shapematch.evaluation.records import versions
from shapematch.evaluation.reports.tables import captions, columns, method_name, printable, truth_free

MOST_ROWS = 5000  # a browser is slow to sort more

_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #1d2329; background: white; max-width: 1100px; margin: 2em auto;
  padding: 0 1em; overflow-wrap: break-word }
h1 { margin-bottom: 0 } h2 { margin: 1.6em 0 .4em } p { margin: .2em 0; color: #505a64 }
.scroll { overflow: auto; max-height: 80vh; margin: .8em 0 }
table { border-collapse: collapse; width: 100%; font-variant-numeric: tabular-nums }
th, td { padding: .3em .6em; text-align: right; border-bottom: 1px solid #e3e7ea }
.text { text-align: left } tbody tr:hover { background: #f3f7fa }
th { position: sticky; top: 0; background: #eef2f5; white-space: nowrap }
th button { all: unset; cursor: pointer } th button:focus-visible { outline: 2px solid #0072b2 }
th[aria-sort=ascending] button::after { content: " ▲" } th[aria-sort=descending] button::after { content: " ▼" }
img { max-width: 100% } #curves { width: 680px } figure { margin: 1.2em 0 } figcaption { font-weight: 600 }
"""

_SCRIPT = """
const collator = new Intl.Collator(undefined, {numeric: true});
for (const heading of document.querySelectorAll("th")) heading.onclick = () => {
  const table = heading.closest("table"), body = table.tBodies[0];
  const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  for (const other of table.querySelectorAll("th")) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  const number = text => text === "-" ? Number.MAX_VALUE : Number(text);
  const order = heading.className === "text" ? collator.compare : (a, b) => number(a) - number(b);
  const rows = [...body.rows].map(row => [row.cells[heading.cellIndex].textContent, row]);
  body.replaceChildren(...rows.sort((a, b) => sign * order(a[0], b[0])).map(entry => entry[1]));
};
"""

_TEXT_COLUMNS = {"method", "source", "target", "failure"}
_PAIR_FIGURES = {  # heading: its name in Row.figures, and the scale
    "error": ("error", 100),
    "flip-allowed": ("flip_allowed_error", 100),
    "distortion": ("distortion", 100),
    "coverage %": ("coverage", 100),
    "smoothness": ("smoothness", 1),
    "accuracy %": ("accuracy", 100),
    "mIoU %": ("mean_iou", 100),
    "seconds": ("seconds", 1),
}


def _text(text: str) -> str:
    return escape(printable(text))


def _table(name: str, headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    kinds = [' class="text"' if heading in _TEXT_COLUMNS else "" for heading in headings]
    head = "".join(f"<th{kind}><button>{_text(cell)}</button></th>" for kind, cell in zip(kinds, headings, strict=True))
    cells = ("".join(f"<td{kind}>{_text(cell)}</td>" for kind, cell in zip(kinds, row, strict=True)) for row in rows)
    body = "".join(f"<tr>{row}</tr>\n" for row in cells)
    return f'<div class="scroll"><table id="{name}"><thead><tr>{head}</tr></thead><tbody>\n{body}</tbody></table></div>'


def _source(data: bytes, kind: str) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(data).decode()}"


def _pair_cells(row: Row) -> dict[str, str]:
    found = row.figures
    cells = {heading: f"{scale * found[name]:.2f}" for heading, (name, scale) in _PAIR_FIGURES.items() if name in found}
    return {"method": row.method, "source": row.source, "target": row.target, "failure": row.failure} | cells


def _pairs_table(results: Results) -> str:
    worst_first = sorted(results.rows, key=lambda row: -row.badness)
    rows = [_pair_cells(row) for row in worst_first[:MOST_ROWS]]
    wanted = "method", "source", "target", *_PAIR_FIGURES, "failure"
    headings = [heading for heading in wanted if any(row.get(heading) for row in rows)]
    cut = f" These are the worst {MOST_ROWS:,}; pairs.csv has all." if len(worst_first) > MOST_ROWS else ""
    benchmark = results.benchmark
    units = "" if benchmark.is_labelled else f"Errors as above: {benchmark.protocol.name} protocol, x100. "
    note = f"<p>{units}Click a heading to sort.{cut}</p>"
    blanks = [" " if heading in _TEXT_COLUMNS else "-" for heading in headings]
    cells = ([row.get(heading) or blank for heading, blank in zip(headings, blanks, strict=True)] for row in rows)
    return note + _table("pairs", headings, cells)


def _figure(row: Row, picture: bytes, protocol: str) -> str:
    score = f"mIoU {row.labels.mean_iou:.1%}" if row.labels else f"error {100 * row.badness:.2f} ({protocol}, x100)"
    caption = _text(f"{row.method}: {row.source} → {row.target}, {score}")
    return f'<figure><figcaption>{caption}</figcaption><img alt="{caption}" src="{_source(picture, "jpeg")}"></figure>'


def report_page(results: Results, plot: bytes | None, worst: list[tuple[Row, bytes]]) -> str:
    shown, name = columns(results), _text(results.benchmark.name)
    totals = ([method_name(total), *(column.text(total) for column in shown)] for total in results.totals)
    title, *notes = (f"<p>{_text(line)}</p>" for line in [*captions(results), *truth_free(results)])
    made_with = ", ".join(f"{library} {version}" for library, version in versions().items())
    script = base64.b64encode(hashlib.sha256(_SCRIPT.encode()).digest()).decode()
    policy = f"default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'sha256-{script}'"
    parts = [
        '<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">',
        f'<meta http-equiv="Content-Security-Policy" content="{policy}">',
        f"<title>{name}: shapematch benchmark</title><style>{_STYLE}</style><h1>{name}</h1>{title}",
        _table("methods", ["method", *(column.heading for column in shown)], totals),
        *notes,
        f'<h2>Curves</h2><img id="curves" alt="cumulative error curves" src="{_source(plot, "png")}">' if plot else "",
        f"<h2>Pairs</h2>{_pairs_table(results)}<h2>Worst pairs</h2>",
        *(_figure(row, picture, results.benchmark.protocol.name) for row, picture in worst),
        f"<p>{_text(made_with)}; seed {results.settings.seed}.</p><script>{_SCRIPT}</script></html>\n",
    ]
    return "\n".join(parts)
