"""The flags that `landmarks` and `collection` share."""

from pathlib import Path
from typing import Annotated

from typer import Option

OutputFolder = Annotated[Path, Option("--output", "-o", metavar="DIR", help="The folder to write into.")]
Pictures = Annotated[bool, Option(help="Draw each specimen under the template, and a contact sheet.")]
Workers = Annotated[int | None, Option(metavar="N", help="How many processes. By default, one for each core.")]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Run on the Dask cluster there.")]
