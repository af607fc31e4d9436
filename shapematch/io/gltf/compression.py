"""Draco and meshopt compression, undone once so that everything else sees plain accessors."""

import numpy as np

from shapematch.io.checks import MAX_FILE_BYTES, Unusable, check_counts
from shapematch.io.gltf.document import DRACO, INDEX_DATA, MESHOPT, Document, Json
from shapematch.io.gltf.pruning import pruning


def decompress(document: Document) -> None:
    tree, codecs = document.tree, (DRACO, *MESHOPT)
    if not set(codecs) & {*tree.get("extensionsUsed", ()), *tree.get("extensionsRequired", ())}:
        return
    document.is_self_contained = False
    packed = [(view, how) for view in tree.get("bufferViews", ()) for name in MESHOPT if (how := _pop(view, name))]
    if sum(abs(how["count"] * how["byteStride"]) for _, how in packed) > MAX_FILE_BYTES:
        raise Unusable(f"unpacks to over the limit of {MAX_FILE_BYTES >> 30} GiB; simplify it first")
    for view, how in packed:
        _decode_meshopt(view, how)
    with pruning(document):
        for mesh in tree.get("meshes", ()):
            for primitive in mesh["primitives"]:
                if how := _pop(primitive, DRACO):
                    _decode_draco(document, primitive, how)
    for key in "extensionsUsed", "extensionsRequired":
        tree[key] = [name for name in tree.get(key, ()) if name not in codecs]


def _pop(item: Json, name: str) -> Json | None:
    found = item.get("extensions", {}).pop(name, None)
    if found and not item["extensions"]:
        del item["extensions"]
    return found


def _decode_meshopt(view: Json, how: Json) -> None:
    import meshopt

    try:
        rows = meshopt.decode_gltf_buffer(view["data"], how["count"], how["byteStride"], how["mode"], how.get("filter"))
    except (RuntimeError, ValueError) as error:
        raise Unusable("its meshopt data is damaged; copy or export it again") from error
    view["data"] = memoryview(rows.tobytes())


def _decode_draco(document: Document, primitive: Json, how: Json) -> None:
    import DracoPy

    attributes = primitive["attributes"]
    check_counts(document.item("accessors", attributes["POSITION"])["count"])
    try:
        mesh = DracoPy.decode(bytes(document.view(how["bufferView"])))
    except (DracoPy.FileTypeException, RuntimeError) as error:
        raise Unusable("its Draco data is damaged; copy or export it again") from error
    for name, number in how["attributes"].items():
        attributes[name] = document.add_like(attributes[name], mesh.get_attribute_by_unique_id(number)["data"])
    if isinstance(mesh, DracoPy.DracoMesh):
        primitive["indices"] = document.add_array(np.ravel(mesh.faces), "<u4", INDEX_DATA)
        primitive.pop("mode", None)  # strips come out as triangles
