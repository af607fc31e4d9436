"""`shapematch collection`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, echo

from shapematch.cli.progress import progress_display


def run(
    shapes: Annotated[list[Path], Argument(metavar="SHAPE...", help="Two or more meshes or point clouds.")],
    output: Annotated[Path, Option("--output", "-o", metavar="DIR", help="The folder to write into.")],
    template: Annotated[
        Path | None, Option(help="The shape that all maps pass through. By default, the most typical.")
    ] = None,
    detours: Annotated[int, Option(help="How many other routes vote on each map.")] = 3,
    mirror: Annotated[bool, Option("--mirror", help="Allow some shapes to be mirror images.")] = False,
) -> None:
    """Put many shapes in one correspondence, which agrees around cycles."""
    import shapematch
    from shapematch.matching.collection import collection_files

    if template:
        shapes = [template, *(path for path in shapes if path.resolve() != template.resolve())]
    with progress_display() as report:
        report("reading", 0.0)
        loaded = [shapematch.load(path) for path in shapes]
        collection_files(loaded, output)
        collection = shapematch.match_collection(loaded, 0 if template else None, detours, mirror, report)
        collection.save(output)
    echo(f"template: {shapes[collection.template]}")
    for each in collection.matches:
        if each.poor:
            echo(f"{each.target.name}: this match is poor; check it")
    echo(f"wrote a .ply and a .vts for each of {len(shapes)} shapes to {output}")
