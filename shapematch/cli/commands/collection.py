"""`shapematch collection`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option, echo

from shapematch.cli.matching_flags import MatchingFlags, with_matching_flags
from shapematch.cli.progress import progress_display
from shapematch.cli.study_flags import OutputFolder, Pictures, Scheduler, Workers
from shapematch.errors import InputError


@with_matching_flags
def run(
    shapes: Annotated[list[Path], Argument(metavar="SHAPE...", help="Meshes or point clouds, or folders of them.")],
    output: OutputFolder,
    template: Annotated[
        Path | None, Option(help="The shape whose mesh is laid on all. By default, the most typical.")
    ] = None,
    landmarks: Annotated[
        Path | None, Option(metavar="DIR", help="Landmark files, named as their meshes, that guide the maps.")
    ] = None,
    detours: Annotated[int, Option(help="How many other routes may check each map.")] = 3,
    pictures: Pictures = True,
    workers: Workers = None,
    scheduler: Scheduler = None,
    *,
    flags: MatchingFlags,
) -> None:
    """Put many shapes in one correspondence, which agrees around cycles.

    Run it again to resume, or to add shapes. The template is the source of every match.
    """
    from shapematch.tools.collection import correspond_specimens

    if flags.pins:
        raise InputError("--pins: are for one pair of shapes; give a folder of landmark files with --landmarks")
    with progress_display() as progress:
        collection = correspond_specimens(
            shapes,
            output,
            template=template,
            detours=detours,
            landmarks=landmarks,
            pictures=pictures,
            workers=workers,
            scheduler=scheduler,
            progress=progress,
            **flags.options(),
        )
    echo(collection.summary())
    echo(f"wrote a .ply and a .vts for each of {len(collection)} shapes, and review.csv, to {output}")
    if collection.failures:
        raise Exit(1)
