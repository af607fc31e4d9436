"""`shapematch analyze`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, echo

from shapematch.cli.progress import progress_display


def run(
    folder: Annotated[Path, Argument(metavar="RUN_DIR", help="The folder that `landmarks` or `collection` wrote.")],
    groups: Annotated[
        Path | None, Option(metavar="FILE", help="A table with a specimen's name and its group on each line.")
    ] = None,
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="DIR", help="The folder to write into; by default RUN_DIR/analysis."),
    ] = None,
    exclude: Annotated[list[str] | None, Option(metavar="NAME", help="Leave this specimen out. Repeatable.")] = None,
    keep_poor: Annotated[bool, Option("--keep-poor", help="Include specimens whose matches are poor.")] = False,
) -> None:
    """Write Procrustes coordinates, principal components, mean shapes and a report."""
    from shapematch.tools.analysis import analyze

    with progress_display() as progress:
        analysis = analyze(folder, groups, output=output, exclude=exclude or (), keep_poor=keep_poor, progress=progress)
    echo(analysis.summary())
