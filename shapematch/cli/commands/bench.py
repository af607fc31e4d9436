"""`shapematch bench`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option, echo

from shapematch.cli.matching_flags import MatchingFlags, with_matching_flags
from shapematch.cli.progress import progress_display
from shapematch.errors import InputError


def _add_flags(methods: list[str], flags: MatchingFlags) -> list[str]:
    """Write the flags as options of each method of ours; one that a method names itself stays."""
    if flags.pins or flags.source_mask or flags.target_mask:
        raise InputError("--pins, --source-mask and --target-mask: belong to one pair; leave them out of a benchmark")
    if not flags.options():
        return methods
    from shapematch.transport.methods import MATCH_METHODS

    ours = [text for text in methods if text.partition(",")[0] in MATCH_METHODS]
    if not ours:
        raise InputError("the matching flags are for shapematch's own methods; add -m auto, or leave them out")
    options = {f",{name}=": value for name, value in flags.options().items()}
    added = {text: "".join(f"{start}{value}" for start, value in options.items() if start not in text) for text in ours}
    return [text + added.get(text, "") for text in methods]


@with_matching_flags
def run(
    folder: Annotated[Path, Argument(help="A benchmark's folder, or a list of pairs.")],
    output: Annotated[Path, Option("--output", "-o", metavar="RUN_DIR", help="The folder for results and reports.")],
    method: Annotated[
        list[str] | None,
        Option(
            "--method",
            "-m",
            help="One of ours (default: auto), module:function or file.py:function, with any ,option=value after it; "
            "or a folder of SOURCE_TARGET.txt maps. Repeat it to compare.",
        ),
    ] = None,
    task: Annotated[
        str | None,
        Option(help="geodesic, or labels (accuracy and mIoU of parts; the default where there is no other truth)."),
    ] = None,
    protocol: Annotated[
        str | None,
        Option(
            help="remeshed or diffusionnet, which fix the pairs as their papers do; or princeton, dijkstra "
            "or echomatch. A public set has its own by default."
        ),
    ] = None,
    pairs: Annotated[Path | None, Option(help="A file with a source and a target on each line.")] = None,
    all_pairs: Annotated[bool, Option("--all-pairs", help="All ordered pairs, whatever the folder lists.")] = False,
    split: Annotated[str | None, Option(help="One part of a public set, such as cuts or inter-class.")] = None,
    shuffle: Annotated[bool, Option(help="Hide the order of the vertices, which often gives the answer away.")] = True,
    each_way: Annotated[bool, Option("--each-way", help="Match B to A too, rather than invert A to B.")] = False,
    seed: Annotated[int, Option(help="Of the shuffle and the methods.")] = 0,
    timeout: Annotated[float, Option(help="Seconds after which a pair counts as failed.")] = 600,
    workers: Annotated[int | None, Option(help="Local processes. Default: one for each core.")] = None,
    scheduler: Annotated[str | None, Option(metavar="ADDRESS", help="Run on this Dask cluster instead.")] = None,
    redo: Annotated[str | None, Option(help="Run pairs again that an earlier run finished: failed or all.")] = None,
    map_base: Annotated[int | None, Option(help="Whether a folder's maps count from 0 or 1, if unclear.")] = None,
    map_direction: Annotated[
        str | None, Option(help="forward (A_B has a line for each vertex of A) or backward, if unclear.")
    ] = None,
    truth_base: Annotated[int | None, Option(help="Whether the ground truth counts from 0 or 1, if unclear.")] = None,
    *,
    flags: MatchingFlags,
) -> None:
    """Score methods on a benchmark, and write a paper's table and curves. Run it again to resume."""
    from shapematch.evaluation import run_benchmark

    with progress_display() as progress:
        results = run_benchmark(
            folder,
            output,
            _add_flags(method or ["auto"], flags),
            task=task,
            protocol=protocol,
            pairs=pairs,
            all_pairs=all_pairs,
            split=split,
            shuffle=shuffle,
            each_way=each_way,
            seed=seed,
            timeout=timeout,
            workers=workers,
            scheduler=scheduler,
            redo=redo,
            map_base=map_base,
            map_direction=map_direction,
            truth_base=truth_base,
            progress=progress,
        )
    echo(results.summary())
    if results.reused:
        echo(f"{results.reused:,} of the {len(results.rows):,} results were kept from an earlier run")
    echo(f"wrote {output / 'report.html'}, with the tables and curves beside it")
    if all(row.failure for row in results.rows):
        raise Exit(1)
