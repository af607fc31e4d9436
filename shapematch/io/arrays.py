"""A Shape as named plain arrays, which an .npz holds with no pickles."""

from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np

from shapematch.io.checks import Unusable, blaming, checked
from shapematch.shape import Groups, Shape, Skin, Texture

_OPTIONAL_ARRAYS = "polygon_sizes", "uvs", "face_textures", "colors", "missing"
_RECORDS = {"groups": Groups, "skin": Skin}
_NAMED_ARRAYS = "scalars", "morphs"


def shape_to_arrays(shape: Shape) -> dict[str, np.ndarray]:
    """Everything but the path, which would tell whoever gets the file about this machine."""
    arrays = {"vertices": shape.vertices, "faces": shape.faces, "name": np.array(shape.name)}
    arrays |= {
        key: np.asarray(value) for key in (*_OPTIONAL_ARRAYS, "system") if (value := getattr(shape, key)) is not None
    }
    arrays |= {f"texture_{i}": np.frombuffer(texture.data, np.uint8) for i, texture in enumerate(shape.textures)}
    for key in _RECORDS:
        if record := getattr(shape, key):
            parts = {name: value for name, value in vars(record).items() if value is not None}
            arrays |= {f"{key}_{name}": np.asarray(value) for name, value in parts.items()}
    for key in _NAMED_ARRAYS:
        if named := getattr(shape, key):
            arrays[f"{key}_names"] = np.array(list(named))
            arrays |= {f"{key}_{i}": values for i, values in enumerate(named.values())}
    return arrays


def shape_from_arrays(arrays: Mapping[str, np.ndarray], path: Path | None = None) -> Shape:
    """The inverse of `shape_to_arrays`, validated. `path` is the file that held the arrays, if any."""
    with blaming(path or "stored shape"):
        try:
            return checked(Shape(arrays["vertices"], arrays["faces"], path=path, **_attributes(arrays)))
        except (KeyError, TypeError, IndexError) as error:
            raise Unusable(f"part of the shape is missing or damaged ({error}); save it again") from error


def _attributes(arrays: Mapping[str, np.ndarray]) -> dict[str, Any]:
    found: dict[str, Any] = {key: arrays[key] for key in _OPTIONAL_ARRAYS if key in arrays}
    found |= {key: str(arrays[key]) for key in ("name", "system") if key in arrays}
    texture_count = sum(key.startswith("texture_") for key in arrays)
    found["textures"] = tuple(Texture(arrays[f"texture_{i}"].tobytes()) for i in range(texture_count))
    for key, record in _RECORDS.items():
        if f"{key}_names" in arrays:
            parts: dict[str, Any] = {
                entry.name: arrays[name] for entry in fields(record) if (name := f"{key}_{entry.name}") in arrays
            }
            found[key] = record(**parts | {"names": tuple(parts["names"].tolist())})
    for key in _NAMED_ARRAYS:
        found[key] = {str(name): arrays[f"{key}_{i}"] for i, name in enumerate(arrays.get(f"{key}_names", ()))}
    return found
