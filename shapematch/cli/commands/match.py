"""`shapematch match`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, echo

from shapematch.cli.matching_flags import MatchingFlags, with_matching_flags
from shapematch.cli.progress import progress_display


@with_matching_flags
def run(
    source: Annotated[Path, Argument(help="A mesh or point cloud.")],
    target: Annotated[Path, Argument(help="The shape to map it onto.")],
    output: Annotated[Path | None, Option("--output", "-o", help="Save the whole match (.npz).")] = None,
    map_file: Annotated[
        Path | None, Option("--map", help="Save each source vertex's target vertex, one a line, counted from 0.")
    ] = None,
    picture: Annotated[Path | None, Option(help="Draw both shapes in matching colours (.png).")] = None,
    method: Annotated[
        str,
        Option(
            help="auto, min-gsgw, amortized, gw, sinkhorn, low-rank, sagrow, sdp or invariant; "
            "its options follow commas, as in gw,samples=500."
        ),
    ] = "auto",
    refine: Annotated[bool, Option(help="Fit the surfaces, rather than read the map straight off the plan.")] = True,
    seed: Annotated[int, Option(help="For the methods that draw random numbers.")] = 0,
    device: Annotated[str, Option(help="auto, cpu or cuda.")] = "auto",
    *,
    flags: MatchingFlags,
) -> None:
    """Say which point of TARGET each vertex of SOURCE is."""
    import shapematch
    from shapematch.io.atomic import check_outputs
    from shapematch.io.maps import save_map
    from shapematch.transport.options import named_options

    outputs, inputs = [output, map_file, picture], [source, target, *flags.files]
    check_outputs(outputs, inputs)
    if picture:
        from shapematch.render import check_image_name, save_image

        check_image_name(picture)
    with progress_display() as report:
        report("reading", 0.0)
        shapes = shapematch.load(source), shapematch.load(target)
        inputs += [file for shape in shapes for file in shape.files]
        check_outputs(outputs, inputs)
        report("matching", 0.0)
        name, options = named_options(method)
        settings: dict[str, Any] = {"refine": refine, "seed": seed, "device": device}
        settings |= flags.options_for(*shapes) | options
        result = shapematch.match(*shapes, name, progress=report, **settings)
        report("writing", 0.95)
        if output:
            result.save(output, inputs)
        if map_file:
            save_map(map_file, result.vertex_map, inputs)
        if picture:
            save_image(picture, result.picture(), inputs)
    written = [str(path) for path in outputs if path]
    echo(result.summary())
    echo(f"wrote {', '.join(written)}" if written else "nothing saved: add -o, --map or --picture")
