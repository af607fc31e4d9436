"""What writing a shape in a format would leave out, so that a command can say so."""

from pathlib import Path

from shapematch.io.files import lost_attributes
from shapematch.io.gltf.document import Document
from shapematch.io.materials import BASE_COLOR, DIFFUSE, is_gltf_slot
from shapematch.io.mtl import holds_map
from shapematch.shape import Shape, TextureMap

_GLTF_ONLY = {"cameras": "cameras", "extensionsUsed": "glTF extensions"}
_OTHER_ATTRIBUTES = {"TEXCOORD_1": "further UV sets", "COLOR_1": "further colour sets", "TANGENT": "tangents"}


def _holds(suffix: str, slot: str, texture_map: TextureMap) -> bool:
    if suffix == ".obj":
        return holds_map(slot, texture_map)
    # Where the base colour is lost, `lost_attributes` says so.
    return is_gltf_slot(slot) if suffix == ".glb" else slot in (BASE_COLOR, DIFFUSE)


def _gltf_only(document: Document) -> list[str]:
    lost = [words for key, words in _GLTF_ONLY.items() if document.tree.get(key)]
    lost += ["the node hierarchy"] * (len(document.tree["nodes"]) > 1)
    attributes = [each["attributes"] for mesh in document.tree["meshes"] for each in mesh["primitives"]]
    lost += [words for key, words in _OTHER_ATTRIBUTES.items() if any(key in each for each in attributes)]
    colors = (document.item("accessors", each["COLOR_0"]) for each in attributes if "COLOR_0" in each)
    return lost + ["vertex alpha"] * any(each["type"] == "VEC4" for each in colors)


def list_losses(shape: Shape, path: Path) -> list[str]:
    """In words: `lost_attributes`, and what else the shape and its original file have."""
    suffix, lost = path.suffix.lower(), lost_attributes(shape, path)
    held = {".glb": ("animations", "materials", "normals"), ".obj": ("materials", "normals")}.get(suffix, ())
    lost += [name for name in ("animations", "materials", "normals") if shape.has(name) and name not in held]
    for material in shape.materials.definitions if shape.materials else ():
        slots = (slot for slot, each in material.maps.items() if not _holds(suffix, slot, each))
        lost += [f"{slot.rpartition('/')[2].removesuffix('Texture')} maps" for slot in slots]
    if shape.original and shape.original.format == "glb" and suffix != ".glb":
        lost += _gltf_only(Document(shape.original.data))
    return list(dict.fromkeys(lost))


def describe_losses(shape: Shape, path: Path) -> list[str]:
    """A line for a command's summary, or none."""
    lost = list_losses(shape, path)
    return [f"left out, as {path.suffix} cannot hold them: {', '.join(lost)}"] if lost else []
