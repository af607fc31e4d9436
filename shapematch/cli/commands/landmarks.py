"""`shapematch landmarks`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option, echo

from shapematch.cli.progress import progress_display


def run(
    targets: Annotated[list[Path], Argument(metavar="TARGET...", help="Meshes to landmark, or folders of them.")],
    template: Annotated[
        list[tuple[str, str]],
        Option(
            metavar="MESH LANDMARKS",
            help="A mesh and its landmark file. Repeat it for a consensus with uncertainties.",
        ),
    ],
    output: Annotated[Path, Option("--output", "-o", metavar="DIR", help="The folder to write into.")],
    file_format: Annotated[
        str | None, Option("--format", help="mrk.json, fcsv, pp, tps, pts or csv. By default, the template's.")
    ] = None,
    mirror: Annotated[bool, Option("--mirror", help="Let a left specimen match a right template.")] = False,
    pictures: Annotated[bool, Option(help="Draw each specimen beside the first template.")] = True,
    seed: Annotated[int, Option(min=0, help="The same seed gives the same landmarks.")] = 0,
) -> None:
    """Carry landmarks from templates to other specimens.

    Run it again to add specimens: finished ones are skipped, and files that you have corrected are kept and used.
    """
    from shapematch.tools.landmarks import landmark_specimens

    with progress_display() as progress:
        batch = landmark_specimens(
            template,
            targets,
            output,
            suffix=file_format,
            pictures=pictures,
            progress=progress,
            mirror=mirror,
            seed=seed,
        )
    echo(batch.summary())
    if batch.failed:
        raise Exit(1)
