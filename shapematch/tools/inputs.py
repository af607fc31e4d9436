"""What the tools' commands start from: shapes that are still to be matched, or saved matches."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from shapematch import matching
from shapematch.arguments import Progress
from shapematch.errors import InputError
from shapematch.io import load
from shapematch.matching import Match, load_match
from shapematch.matching.prepare.prepared import prepare
from shapematch.shape import Shape

_DEFAULTS = {"method": "auto", "refine": True, "seed": 0}


class Inputs:
    """The shapes are read at once and matched only when asked, so that a command can check its outputs in between."""

    def __init__(
        self, paths: Sequence[Path], options_for: Callable[[Shape, Shape], dict[str, Any]], files: Sequence[Path] = ()
    ) -> None:
        """`options_for` gives the keywords of `match` for a pair, and `files` are those that it reads."""
        saved = [path.suffix.lower() == ".npz" for path in paths]
        if any(saved) and not all(saved):
            raise InputError(f"{paths[saved.index(True)]}: a saved match holds both its shapes; give no others with it")
        if not any(saved) and len(paths) < 2:
            raise InputError(
                f"{paths[0]}: is only one shape; give another, or a match that `shapematch match -o` saved"
            )
        self._saved = [load_match(path) for path in paths] if any(saved) else []
        shapes = [self._saved[0].source, *(each.target for each in self._saved)] if any(saved) else map(load, paths)
        self.source, *self.targets = shapes
        self.paths = paths
        self.files = [*paths, *files, *(file for shape in (self.source, *self.targets) for file in shape.sidecars)]
        self._options = options_for(self.source, self.targets[0])
        if self._saved and self._options != _DEFAULTS:
            raise InputError("a saved match is used as it is; give options for matching to `shapematch match`")
        if len(self.targets) > 1 and "pins" in self._options:
            raise InputError("--pins: holds for one pair; save each match with `shapematch match`, and give those")

    def matches(self, progress: Progress) -> list[Match]:
        """From the source to each target."""
        if self._saved:
            return self._saved
        progress("matching", 0.0)
        options = dict(self._options)
        source = prepare(self.source, options.pop("source_mask", None))
        return [matching.match(source, target, progress=progress, **options) for target in self.targets]
