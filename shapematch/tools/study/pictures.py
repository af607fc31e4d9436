"""Pictures for review: a specimen under the template from three sides, and a contact sheet of many."""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from PIL import Image

from shapematch.io.manifest import Manifest
from shapematch.render import Colors, render_grid, standing_frame
from shapematch.render.layout import turn
from shapematch.shape import Shape
from shapematch.tools.study.procrustes import fit_present, reflect
from shapematch.tools.study.specimen import Specimen

CELL = 480, 400
VIEWS = (0.0, 0.0), (0.0, 80.0), (180.0, -10.0)  # degrees to the right and above
_SHEET_COLUMNS, _MOST_ON_SHEET = 6, 60


@dataclass(frozen=True, eq=False)
class Painter:
    """Draws specimens turned as the template stands, and mirrored ones reflected, so that all look alike."""

    template: Shape
    anchors: np.ndarray  # (k, 3) points on the template, by whose counterparts a specimen is turned
    numbered: int | None = None  # the anchors are marked, and this many of them numbered; None marks none
    colors: Colors = None

    @cached_property
    def frame(self) -> np.ndarray:
        return standing_frame(self.template)

    @cached_property
    def _template_row(self) -> np.ndarray:
        return self._row(self.template, self.colors, self.frame, self.anchors, f"{self.template.name} (template)")

    def frame_of(self, anchors: np.ndarray, mirrored: bool) -> np.ndarray:
        return reflect(self.frame @ fit_present(reflect(anchors, mirrored), self.anchors).rotation, mirrored)

    def draw(self, shape: Shape, anchors: np.ndarray, caption: str, mirrored: bool, colors: Colors = None) -> bytes:
        """A PNG."""
        row = self._row(shape, colors, self.frame_of(anchors, mirrored), anchors, caption)
        return encode_png(np.vstack([self._template_row, row]))

    def _row(self, shape: Shape, colors: Colors, frame: np.ndarray, anchors: np.ndarray, caption: str) -> np.ndarray:
        count = len(VIEWS)
        return render_grid(
            [shape] * count,
            [colors] * count,
            frames=[turn(*view) @ frame for view in VIEWS],
            points=None if self.numbered is None else [anchors] * count,
            numbered=self.numbered,
            captions=[caption, *[" "] * (count - 1)],
            cell=CELL,
        )


def count_numbered(kinds: np.ndarray) -> int:
    """The semilandmarks that follow the last fixed landmark get no numbers."""
    return int(np.flatnonzero(kinds == "fixed").max(initial=-1)) + 1


def caption_of(name: str, mirrored: bool, poor: bool) -> str:
    marks = ["POOR MATCH"] * poor + ["mirrored, shown reflected"] * mirrored
    return f"{name} ({', '.join(marks)})" if marks else name


def encode_png(picture: np.ndarray) -> bytes:
    Image.fromarray(picture).save(encoded := io.BytesIO(), "PNG")
    return encoded.getvalue()


def picture_path(manifest: Manifest, name: str) -> Path:
    return manifest.folder / "pictures" / f"{name}.png"


def save_picture(manifest: Manifest, name: str, picture: bytes | None) -> None:
    """None removes the old one. A picture that the user has drawn on stays."""
    if not picture:
        manifest.remove(picture_path(manifest, name))
    elif not manifest.is_foreign(picture_path(manifest, name)):
        manifest.write_bytes(f"pictures/{name}.png", picture)


def save_contact_sheet(manifest: Manifest, specimens: Sequence[Specimen]) -> Path | None:
    """The first view of each specimen that has a picture, in the order given."""
    paths = [path for each in specimens if each.landmarks and (path := picture_path(manifest, each.name)).is_file()]
    paths = [path for path in paths[:_MOST_ON_SHEET] if not manifest.is_foreign(path)]
    if not paths:
        manifest.remove(manifest.folder / "contact_sheet.png")
        return None
    (width, height), columns = (side * 3 // 4 for side in CELL), min(len(paths), _SHEET_COLUMNS)
    sheet = Image.new("RGB", (columns * width, -(-len(paths) // columns) * height), "white")
    for place, path in enumerate(paths):
        with Image.open(path) as picture:
            view = picture.crop((0, CELL[1], CELL[0], 2 * CELL[1])).resize((width, height))
        sheet.paste(view, (place % columns * width, place // columns * height))
    return manifest.write_bytes("contact_sheet.png", encode_png(np.asarray(sheet)))
