"""`shapematch transfer`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, echo

from shapematch.cli.progress import progress_display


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
        Option(metavar="NAMES", help="Any of colors, uvs, scalars, groups, skin and morphs. By default, all."),
    ] = None,
    values: Annotated[
        Path | None,
        Option(
            help="Also carry this file's number for each source vertex. Whole numbers are labels, and are voted on."
        ),
    ] = None,
    wrap: Annotated[bool, Option("--wrap", help="Write the source's own mesh, laid on the target.")] = False,
    bake: Annotated[
        int | None, Option(metavar="PIXELS", help="Keep the target's UVs and paint a new texture of this width.")
    ] = None,
    fill: Annotated[bool, Option("--fill", help="Give parts with no counterpart the nearest part's values.")] = False,
    picture: Annotated[Path | None, Option(help="Draw the source beside the result (.png).")] = None,
    method: Annotated[str, Option(help="The matching method: auto, min-gsgw, gw and the rest of `match`.")] = "auto",
    refine: Annotated[bool, Option(help="Fit the surfaces, rather than use the method's coupling as it is.")] = True,
    mirror: Annotated[bool, Option("--mirror", help="Allow the target to be a mirror image.")] = False,
    seed: Annotated[int, Option(min=0, help="For the methods that draw random numbers.")] = 0,
) -> None:
    """Give TARGET the colours, texture, labels, skin weights and blend shapes of SOURCE."""
    from shapematch.tools.transfer.job import transfer_files

    names = only and [name.strip().lower() for entry in only for name in entry.split(",")]
    with progress_display() as report:
        summary = transfer_files(
            shapes,
            output,
            only=names or None,
            values=values,
            wrapping=wrap,
            bake=bake,
            fill=fill,
            picture=picture,
            progress=report,
            method=method,
            refine=refine,
            mirror=mirror,
            seed=seed,
        )
    echo(summary)
