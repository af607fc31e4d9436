"""`shapematch score`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, echo

from shapematch.errors import InputError

_WAYS = "forward (a line for each vertex of SOURCE) or backward"


def run(
    source: Annotated[Path, Argument(help="A mesh or point cloud; or a saved match (.npz) by itself.")],
    target: Annotated[Path | None, Argument(help="The mesh that it was mapped onto.")] = None,
    map_file: Annotated[
        Path | None, Argument(metavar="[MAP]", help="From any tool: text, .npy or a saved match.")
    ] = None,
    truth: Annotated[Path | None, Option(help="The true map, or a list of true pairs of vertices.")] = None,
    mirrored_truth: Annotated[Path | None, Option(help="The true map with left and right exchanged.")] = None,
    marks: Annotated[
        tuple[Path, Path] | None,
        Option("--marks", "--vts", metavar="SOURCE_FILE TARGET_FILE", help="The truth as .vts or landmark files."),
    ] = None,
    back: Annotated[Path | None, Option(help="The same tool's map the other way, for the round-trip error.")] = None,
    protocol: Annotated[str, Option(help="princeton, remeshed, diffusionnet, dijkstra or echomatch.")] = "princeton",
    base: Annotated[int | None, Option(help="Whether MAP counts from 0 or 1, if it does not show.")] = None,
    direction: Annotated[str | None, Option(help=f"{_WAYS}, if MAP does not show.")] = None,
    truth_base: Annotated[int | None, Option(help="As --base, for the truth.")] = None,
    truth_direction: Annotated[str | None, Option(help="As --direction, for the truth.")] = None,
    output: Annotated[Path | None, Option("--output", "-o", help="Save the figures and curves (.json).")] = None,
) -> None:
    """Measure a map from SOURCE to TARGET: against ground truth if you give some, and by itself."""
    if target and not map_file:
        raise InputError("score: give SOURCE TARGET MAP, or a saved match (.npz) by itself")
    from shapematch.evaluation.files import score_files
    from shapematch.io.maps import Hint

    scored = score_files(
        (source, target) if target else None,
        map_file or source,
        hint=Hint(direction, base),
        back=back,
        truth=truth,
        mirrored_truth=mirrored_truth,
        marks=marks,
        truth_hint=Hint(truth_direction, truth_base),
        protocol=protocol,
        output=output,
    )
    echo(scored.summary())
