"""`shapematch landmarks`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option, echo

from shapematch.cli.matching_flags import MatchingFlags, with_matching_flags
from shapematch.cli.progress import progress_display
from shapematch.cli.study_flags import OutputFolder, Pictures, Scheduler, Workers
from shapematch.errors import InputError


@with_matching_flags
def run(
    targets: Annotated[list[Path], Argument(metavar="TARGET...", help="Meshes to landmark, or folders of them.")],
    template: Annotated[
        list[tuple[str, str]],
        Option(
            metavar="MESH LANDMARKS",
            help="A mesh and its landmark file, or a folder of each. Several give a consensus with uncertainties.",
        ),
    ],
    output: OutputFolder,
    file_format: Annotated[
        str | None, Option("--format", help="mrk.json, fcsv, pp, tps, pts or csv. By default, the template's.")
    ] = None,
    semilandmarks: Annotated[int, Option(metavar="N", help="Spread N surface semilandmarks on the template.")] = 0,
    slide: Annotated[bool, Option("--slide", help="Slide semilandmarks to lessen the bending energy.")] = False,
    estimate_missing: Annotated[
        bool, Option("--estimate-missing", help="Estimate the landmarks of lost parts, and mark them so.")
    ] = False,
    manual: Annotated[
        Path | None, Option(metavar="DIR", help="Landmark files of some specimens, to measure the error against.")
    ] = None,
    pictures: Pictures = True,
    workers: Workers = None,
    scheduler: Scheduler = None,
    seed: Annotated[int, Option(min=0, help="The same seed gives the same landmarks.")] = 0,
    *,
    flags: MatchingFlags,
) -> None:
    """Carry landmarks from templates to other specimens.

    Run it again to add specimens: finished ones are skipped, and files that you have corrected are kept and used.
    """
    from shapematch.tools.landmarks import landmark_specimens

    options = _pinned_options(flags, template, targets) if flags.pins else flags.options()
    with progress_display() as progress:
        batch = landmark_specimens(
            template,
            targets,
            output,
            suffix=file_format,
            pictures=pictures,
            semilandmarks=semilandmarks,
            slide=slide,
            estimate_missing=estimate_missing,
            manual=manual,
            workers=workers,
            scheduler=scheduler,
            progress=progress,
            seed=seed,
            **options,
        )
    echo(batch.summary())
    if batch.failed:
        raise Exit(1)


def _pinned_options(flags: MatchingFlags, templates: list[tuple[str, str]], targets: list[Path]) -> dict[str, Any]:
    from shapematch.io import load

    meshes = [*(Path(mesh) for mesh, _ in templates), *targets]
    if len(meshes) != 2 or any(mesh.is_dir() for mesh in meshes):
        raise InputError("--pins: are for one pair of shapes; give one template and one specimen")
    return flags.options_for(load(meshes[0]), load(meshes[1]))
