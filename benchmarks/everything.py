"""Time every public function and command on a small, a usual and a ten times larger input, beside the fastest peer.

    python benchmarks/everything.py [WORD...] [--size small|usual|large]... [--no-peers] [--cpu]

With words, only the rows whose names hold one of them are run. Memory is read from Linux's /proc.
"""

import argparse
import sys
import tempfile
from pathlib import Path

from survey.measuring import Cost, Worker
from survey.rows import ROWS, SIZES

HEADINGS = (
    "Job",
    "Usual size",
    "Small, ms",
    "Usual, ms",
    "Large, ms",
    "Growth",
    "Usual, MB",
    "Large, MB",
    "Peer",
    "Peer / ours",
)
FOOTNOTE = """
Small is a tenth of the usual size and large is ten times it, so a growth (large over usual) of 10 is linear.
MB is what a call adds to its process at its peak, or the peak of a command's largest process.
The peer is the fastest of those tried, at the usual size."""


def figure(value):
    return f"{value:,.0f}" if value >= 10 else f"{value:.2g}"


def cells(row, worker, settings):
    """A row of the table, and what failed in it."""

    def seconds(cost):
        return cost.processor if settings.cpu else cost.wall

    costs = {size: worker.measure(row.name, size) for size in settings.sizes or SIZES if size in row.scale.counts}
    times = [costs.get(size, "") for size in SIZES]
    usual, large = (cost if isinstance(cost, Cost) else None for cost in times[1:])
    peers = {peer: worker.measure(row.name, "usual", peer) for peer in row.peers if usual and settings.peers}
    finished = [(seconds(cost), peer) for peer, cost in peers.items() if isinstance(cost, Cost)]
    failures = [f"{row.name}, {key}: {cost}" for key, cost in (costs | peers).items() if isinstance(cost, str)]
    return [
        f"`{row.name}`",
        row.scale.unit and f"{row.scale.counts['usual']:,} {row.scale.unit}",
        *(figure(1000 * seconds(cost)) if isinstance(cost, Cost) else cost and "failed" for cost in times),
        figure(seconds(large) / seconds(usual)) if usual and large else "",
        *(f"{cost.megabytes:,.0f}" if cost else "" for cost in (usual, large)),
        *((min(finished)[1], figure(min(finished)[0] / seconds(usual))) if finished else ("", "")),
    ], failures


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("words", nargs="*", metavar="WORD")
    parser.add_argument("--size", dest="sizes", action="append", choices=SIZES, help="by default, all three")
    parser.add_argument("--no-peers", dest="peers", action="store_false")
    parser.add_argument("--cpu", action="store_true", help="give processor time, which a busy machine disturbs less")
    parser.add_argument("--patience", type=float, default=180, help="seconds after which a cell counts as failed")
    settings = parser.parse_args()
    rows = [row for row in ROWS.values() if any(word in row.name for word in settings.words or [""])]
    if not rows:
        parser.error(f"no such row; they are: {'; '.join(ROWS)}")
    print(f"| {' | '.join(HEADINGS)} |\n|-|-|{'-:|' * 6}-|-:|")
    failures = []
    with tempfile.TemporaryDirectory() as scratch, Worker(Path(scratch), settings.patience) as worker:
        for row in rows:
            line, failed = cells(row, worker, settings)
            failures += failed
            print(f"| {' | '.join(line)} |", flush=True)
    print(FOOTNOTE)
    sys.exit("\n".join(failures) or None)


if __name__ == "__main__":
    main()
