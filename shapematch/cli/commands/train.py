from pathlib import Path
from typing import Annotated

import typer

from shapematch.errors import InputError


def run(
    folder: Annotated[
        Path | None,
        typer.Argument(metavar="FOLDER", help="Meshes or clouds, a subfolder for each kind; or ShapeNet Part."),
    ] = None,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="The run's folder.")] = Path("trained"),
    procedural: Annotated[
        bool, typer.Option("--procedural", help="Train on the built-in figures and objects, in place of a folder.")
    ] = False,
    fresh: Annotated[bool, typer.Option("--fresh", help="Start anew, not from the shipped weights.")] = False,
    steps: Annotated[int, typer.Option(min=1, help="Each takes 16 pairs.")] = 1000,
    views: Annotated[int, typer.Option(min=2, help="The least number of geodesic samplings of each kind.")] = 100,
    seed: Annotated[int, typer.Option(min=0, help="Of the samplings, the pairs and fresh weights.")] = 0,
    device: Annotated[str, typer.Option(help="auto, cpu or cuda.")] = "auto",
) -> None:
    """Train the amortized method on your own shapes, with no labels.

    Run the same command again to resume after an interruption.
    """
    if procedural == (folder is not None):
        raise InputError("train: give either a FOLDER of shapes or --procedural")
    from shapematch.cli.progress import progress_display
    from shapematch.training import Settings, folder_groups, procedural_groups, train

    groups = procedural_groups() if folder is None else folder_groups(folder)
    with progress_display() as progress:
        training = train(groups, output, Settings(steps, views, fresh, seed), device=device, progress=progress)
    print(training.summary())
