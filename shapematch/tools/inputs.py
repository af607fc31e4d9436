"""What the tools' commands start from: shapes that are still to be matched, or saved matches."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from shapematch import matching
from shapematch.arguments import Progress
from shapematch.errors import InputError
from shapematch.io import load
from shapematch.matching import Match, load_match
from shapematch.matching.prepare.prepared import prepare

_DEFAULTS = {"method": "auto", "refine": True, "mirror": False, "seed": 0}


class Inputs:
    """The shapes are read at once and matched only when asked, so that a command can check its outputs in between."""

    def __init__(self, paths: Sequence[Path]) -> None:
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
        self.files = [*paths, *(file for shape in (self.source, *self.targets) for file in shape.sidecars)]

    def matches(self, progress: Progress, **options: Any) -> list[Match]:
        """From the source to each target. `options` are those of `match`."""
        if self._saved:
            if any(value != _DEFAULTS[name] for name, value in options.items()):
                raise InputError("a saved match is used as it is; give options for matching to `shapematch match`")
            return self._saved
        progress("starting (the first run compiles for a minute)", 0.0)
        source = prepare(self.source)
        return [matching.match(source, target, progress=progress, **options) for target in self.targets]
