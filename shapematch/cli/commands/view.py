from pathlib import Path
from typing import Annotated

import typer


def run(
    source: Annotated[
        Path | None, typer.Argument(help="A mesh, a cloud or a saved match (.npz). Default: two horses.")
    ] = None,
    target: Annotated[Path | None, typer.Argument(help="The shape to match the source to.")] = None,
    screenshot: Annotated[Path | None, typer.Option(help="Write this picture and open no window.")] = None,
    method: Annotated[str, typer.Option(help="The method of the first match.")] = "auto",
    mirror: Annotated[bool, typer.Option("--mirror", help="Let a left match a right.")] = False,
    truth: Annotated[Path | None, typer.Option(help="The true map, to show the error against.")] = None,
    landmarks: Annotated[Path | None, typer.Option(help="The source's landmarks, to carry to the target.")] = None,
) -> None:
    """Match two shapes in a window: inspect, pin, morph and save."""
    from contextlib import nullcontext

    from shapematch.cli.progress import progress_display
    from shapematch.viewer import view

    with progress_display() if screenshot else nullcontext() as progress:
        view(
            source,
            target,
            method=method,
            mirror=mirror,
            truth=truth,
            landmarks=landmarks,
            screenshot=screenshot,
            progress=progress,
        )
    if screenshot:
        print(f"wrote {screenshot}")
