"""`shapematch transfer`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, echo

from shapematch.cli.matching_flags import MatchingFlags, with_matching_flags
from shapematch.cli.progress import progress_display
from shapematch.errors import InputError


@with_matching_flags
def run(
    shapes: Annotated[
        list[Path],
        Argument(metavar="SOURCE TARGET", help="The shape to take from and the one to give to, or one .npz."),
    ],
    output: Annotated[
        Path, Option("--output", "-o", help="A .glb, .ply or .obj; or, for --values alone, a .txt, .csv or .seg.")
    ],
    only: Annotated[
        list[str] | None,
        Option(
            metavar="NAMES", help="Any of colors, uvs, scalars, groups, skin, morphs and animations. By default, all."
        ),
    ] = None,
    values: Annotated[
        Path | None,
        Option(
            help="Also carry this file's number for each source vertex. Whole numbers are labels, and are voted on."
        ),
    ] = None,
    poses: Annotated[
        Path | None,
        Option(
            metavar="FOLDER",
            help="Carry these poses of the source's mesh: as blend shapes of a .glb, or else as a mesh each.",
        ),
    ] = None,
    wrap: Annotated[bool, Option("--wrap", help="Write the source's own mesh, laid on the target.")] = False,
    stiffness: Annotated[
        float | None, Option(help="With --wrap: above 1 keeps more of the source's own detail, and below 1 less.")
    ] = None,
    keep: Annotated[
        str | None, Option(metavar="MASK", help="With --wrap: the part that keeps its shape, as for --source-mask.")
    ] = None,
    bake: Annotated[
        int | None, Option(metavar="PIXELS", help="Paint new textures of this width, in the target's UVs or an unwrap.")
    ] = None,
    fill: Annotated[bool, Option("--fill", help="Give parts with no counterpart the nearest part's values.")] = False,
    picture: Annotated[Path | None, Option(help="Draw the source beside the result (.png).")] = None,
    method: Annotated[str, Option(help="The matching method: auto, min-gsgw, gw and the rest of `match`.")] = "auto",
    refine: Annotated[bool, Option(help="Fit the surfaces, rather than use the method's coupling as it is.")] = True,
    seed: Annotated[int, Option(min=0, help="For the methods that draw random numbers.")] = 0,
    *,
    flags: MatchingFlags,
) -> None:
    """Give TARGET the colours, textures, labels, rig, blend shapes and animations of SOURCE."""
    from shapematch.tools.inputs import Inputs
    from shapematch.tools.transfer.job import transfer_files

    names = only and [name.strip().lower() for entry in only for name in entry.split(",")]
    options = {"method": method, "refine": refine, "seed": seed}
    wrapping = {name: value for name, value in {"stiffness": stiffness, "keep": keep}.items() if value is not None}
    if wrapping and not wrap:
        raise InputError(f"--{next(iter(wrapping))}: goes with --wrap; add that, or leave this out")
    files = [*flags.files, *([Path(keep)] if keep else [])]
    with progress_display() as report:
        report("reading", 0.0)
        summary = transfer_files(
            Inputs(shapes, lambda *pair: options | flags.options_for(*pair), files),
            output,
            only=names or None,
            values=values,
            poses=poses,
            wrapping=wrapping if wrap else None,
            bake=bake,
            fill=fill,
            picture=picture,
            progress=report,
        )
    echo(summary)
