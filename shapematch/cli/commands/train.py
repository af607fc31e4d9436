"""`shapematch train`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, echo

from shapematch.cli.progress import progress_display
from shapematch.errors import InputError


def run(
    folder: Annotated[
        Path | None,
        Argument(metavar="FOLDER", help="Meshes or clouds, a subfolder for each kind; or ShapeNet Part."),
    ] = None,
    output: Annotated[Path, Option("--output", "-o", metavar="DIR", help="The run's folder.")] = Path("trained"),
    procedural: Annotated[
        bool, Option("--procedural", help="Train on the built-in figures and objects, in place of a folder.")
    ] = False,
    fresh: Annotated[bool, Option("--fresh", help="Start anew, not from the shipped weights.")] = False,
    steps: Annotated[int, Option(help="Each takes 16 pairs.")] = 1000,
    views: Annotated[int, Option(help="The least number of geodesic samplings of each kind.")] = 100,
    seed: Annotated[int, Option(help="Of the samplings, the pairs and fresh weights.")] = 0,
    device: Annotated[str, Option(help="auto, cpu or cuda.")] = "auto",
) -> None:
    """Train the amortized method on your own shapes, with no labels.

    Run the same command again to resume after an interruption.
    """
    if procedural == (folder is not None):
        raise InputError("train: give either a FOLDER of shapes or --procedural")
    from shapematch.training import Settings, folder_groups, procedural_groups, train

    groups = procedural_groups() if folder is None else folder_groups(folder)
    with progress_display() as progress:
        training = train(groups, output, Settings(steps, views, fresh, seed), device=device, progress=progress)
    echo(training.summary())
