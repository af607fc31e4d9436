"""`shapematch demo`."""

import time
from pathlib import Path
from typing import Annotated

from typer import Option, echo

from shapematch.cli.progress import progress_display


def run(picture: Annotated[Path, Option(help="Where to draw the match.")] = Path("demo.png")) -> None:
    """Match two poses of a horse, measure the error against the truth, and draw the result."""
    import shapematch
    from shapematch.figures import figure, true_map
    from shapematch.io.atomic import check_output
    from shapematch.render import check_image_name, save_image

    check_image_name(check_output(picture))
    with progress_display() as report:
        report("making two horses", 0.0)
        source, target = figure("horse", pose=2), figure("horse", pose=5, vertices=6000)
        shapematch.match(source.shape, target.shape, progress=report)  # loads the compiled kernels
        start = time.perf_counter()
        result = shapematch.match(source.shape, target.shape)
        seconds = time.perf_counter() - start
        report("scoring and drawing", 0.9)
        errors = shapematch.geodesic_error(target.shape, result.vertex_map, true_map(source, target))
        save_image(picture, result.picture())
    echo(f"{result.summary()}\nmatched in {seconds:.2f} s, start-up aside")
    echo(f"mean error against the truth: {100 * errors.mean():.2f} (Princeton protocol: geodesic over root area, x100)")
    echo(f"wrote {picture}")
