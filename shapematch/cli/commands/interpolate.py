"""`shapematch interpolate`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, echo

from shapematch.arguments import require_choice, require_number
from shapematch.cli.matching_flags import MatchingFlags, with_matching_flags
from shapematch.cli.progress import progress_display


@with_matching_flags
def run(
    poses: Annotated[
        list[Path], Argument(metavar="A B [C...]", help="Two or more shapes, or saved matches (.npz) from one source.")
    ],
    output: Annotated[
        Path,
        Option("--output", "-o", help="An animated .glb, a .gif, a folder, or a name such as walk.obj to be numbered."),
    ],
    frames: Annotated[int, Option(help="From each pose to the next, both included.")] = 30,
    at: Annotated[
        float | None, Option(metavar="T", help="Write only the pose at T: 0 is A, 0.5 is half way, 1 is B, 2 is C.")
    ] = None,
    method: Annotated[str, Option(help="arap (limbs swing) or barycentric (points move in straight lines).")] = "arap",
    align: Annotated[
        bool | None,
        Option(help="Bring every pose to A's place, heading and size. By default, those that do not share A's frame."),
    ] = None,
    backend: Annotated[str, Option(help="The matching method: auto, min-gsgw, gw and the rest of `match`.")] = "auto",
    refine: Annotated[bool, Option(help="Fit the surfaces, rather than use the backend's coupling as it is.")] = True,
    fps: Annotated[float, Option(help="Frames a second, for a .glb or .gif.")] = 25,
    seed: Annotated[int, Option(min=0, help="For the backends that draw random numbers.")] = 0,
    *,
    flags: MatchingFlags,
) -> None:
    """Move A's mesh through the poses of B, C and so on."""
    from shapematch.io import check_shape_output
    from shapematch.io.losses import describe_losses
    from shapematch.tools.inputs import Inputs
    from shapematch.tools.interpolation import METHODS, Morph, check_morph_output, save_morph

    require_choice(METHODS, method=method)
    options = {"method": backend, "refine": refine, "seed": seed}
    with progress_display() as report:
        report("reading", 0.0)
        given = Inputs(poses, lambda *pair: options | flags.options_for(*pair), flags.files)
        if at is None:
            check_morph_output(output, len(given.targets) + 1, frames, len(given.source.vertices), fps, given.files)
        else:
            require_number(0, len(given.targets), at=at)
            check_shape_output(output, given.files)
        results = given.matches(report)
        morph = Morph(results, method, align)
        if at is None:
            written = save_morph(morph, output, frames, fps, given.files, report)
        else:
            morph.shape(at).save(output, given.files)
            written = [output]
    for result, aligned in zip(results, morph.aligned, strict=True):
        echo(result.summary())
        if aligned:
            echo(f"brought {result.target.name} to the place, heading and size of {result.source.name}")
    for line in describe_losses(morph.source, written[0]) if written[0].suffix.lower() != ".gif" else ():
        echo(line)
    echo(f"wrote {written[0]}" + (f" to {written[-1]}" if len(written) > 1 else ""))
