"""The flags that every command that matches has, defined once."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

if TYPE_CHECKING:
    from shapematch.shape import Shape

_MASK_HELP = (
    "The part of the {} to match: names of groups, materials or parts, with commas between and ! before those to "
    "leave out; or a file with 0 or 1 for each vertex."
)


@dataclass(frozen=True)
class MatchingFlags:
    mirror: Annotated[
        bool | None,
        Option(
            "--mirror/--no-mirror",
            help="Expect mirror images, or never mirror. By default, it mirrors only where that is clearly right.",
        ),
    ] = None
    partial: Annotated[
        bool | None,
        Option("--partial/--whole", help="The shapes only overlap, or both are whole. By default, it finds out."),
    ] = None
    pins: Annotated[
        tuple[Path, Path] | None,
        Option(metavar="SOURCE_MARKS TARGET_MARKS", help="Landmark files whose points are known to correspond."),
    ] = None
    aligned: Annotated[bool, Option("--aligned", help="Start from how the files lie: they share a frame.")] = False
    source_mask: Annotated[str | None, Option(metavar="MASK", help=_MASK_HELP.format("source"))] = None
    target_mask: Annotated[str | None, Option(metavar="MASK", help=_MASK_HELP.format("target"))] = None
    alternative: Annotated[int, Option(min=0, metavar="N", help="Take the Nth runner-up, not the best match.")] = 0

    @property
    def files(self) -> list[Path]:
        """Those that the flags name, which no output may replace."""
        masks = (Path(mask) for mask in (self.source_mask, self.target_mask) if mask)
        return [*(self.pins or ()), *(mask for mask in masks if mask.is_file())]

    def options(self) -> dict[str, Any]:
        """The keywords of `match` for the flags that were given. The pins need the shapes: see `options_for`."""
        given = {
            "mirror": self.mirror,
            "partial": self.partial,
            "init": "aligned" if self.aligned else None,
            "source_mask": self.source_mask,
            "target_mask": self.target_mask,
            "alternative": self.alternative or None,
        }
        return {name: value for name, value in given.items() if value is not None}

    def options_for(self, source: "Shape", target: "Shape") -> dict[str, Any]:
        if not self.pins:
            return self.options()
        from shapematch.tools.landmarks import landmark_pins

        return self.options() | {"pins": landmark_pins(source, target, *self.pins)}


def with_matching_flags(run: Callable[..., None]) -> Callable[..., None]:
    """Give a command the flags. They reach it together, as its keyword `flags`."""
    signature, flags = inspect.signature(run), inspect.signature(MatchingFlags).parameters
    own = [each for name, each in signature.parameters.items() if name != "flags"]
    parameters = [*own, *(each.replace(kind=each.KEYWORD_ONLY) for each in flags.values())]

    @functools.wraps(run)
    def command(**given: Any) -> None:
        chosen = MatchingFlags(**{name: given.pop(name) for name in flags})
        run(**given, flags=chosen)

    command.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    command.__annotations__ = {each.name: each.annotation for each in parameters}
    return command
