"""Remove what an edit has left unused, and renumber what refers to the rest."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from shapematch.io.gltf.document import UNDERSTOOD, Document

# Where each kind is referred to; * is any key and ** any depth. A kind comes after all that can refer to it.
_REFERENCES = {
    "meshes": ["nodes/*/mesh"],
    "skins": ["nodes/*/skin"],
    "materials": ["meshes/**/material"],
    "textures": ["materials/**/index"],
    "samplers": ["textures/*/sampler"],
    "images": ["textures/**/source"],
    "accessors": [
        *(f"meshes/*/primitives/*/{place}" for place in ("attributes/*", "targets/*/*", "indices")),
        *(f"animations/*/samplers/*/{place}" for place in ("input", "output")),
        "skins/*/inverseBindMatrices",
    ],
    "bufferViews": ["accessors/**/bufferView", "images/*/bufferView", "meshes/**/bufferView"],
}
_NODE_LISTS = ["scenes/*/nodes", "nodes/*/children"]
_NODE_USES = ["skins/*/joints/*", "skins/*/skeleton", "animations/*/channels/*/target/node"]


def _walk(item: Any, path: Sequence[str]) -> Iterator[tuple[Any, Any]]:
    if not isinstance(item, dict | list):
        return
    keys: Any = range(len(item)) if isinstance(item, list) else [key for key in item if key != "extras"]
    if path[0] == "**":
        yield from _walk(item, path[1:])
        for key in keys:
            yield from _walk(item[key], path)
        return
    keys = keys if path[0] == "*" else [path[0]] * (isinstance(item, dict) and path[0] in item)
    for key in keys:
        yield from _walk(item[key], path[1:]) if len(path) > 1 else [(item, key)]


def find(tree: Any, patterns: Sequence[str]) -> list[tuple[Any, Any]]:
    """Each (holder, key) that a pattern leads to, once even where holders are shared."""
    found = (place for pattern in patterns for place in _walk(tree, pattern.split("/")))
    return list({(id(holder), key): (holder, key) for holder, key in found}.values())


def _unused(document: Document, kind: str) -> set[int]:
    used = {holder[key] for holder, key in find(document.tree, _REFERENCES[kind])}
    return set(range(len(document.tree.get(kind, ())))) - used


def _remove(document: Document, kind: str, removed: set[int], patterns: Sequence[str]) -> None:
    if removed:
        kept = [index for index in range(len(document.tree[kind])) if index not in removed]
        numbers = {index: number for number, index in enumerate(kept)}
        document.tree[kind] = [document.tree[kind][index] for index in kept]
        for holder, key in find(document.tree, patterns):
            holder[key] = numbers[holder[key]]


def _remove_nodes(document: Document, spare: set[int]) -> None:
    """Those of the spare nodes that hold nothing, and that nothing refers to."""
    tree = document.tree
    spare = spare - {holder[key] for holder, key in find(tree, _NODE_USES)}
    spare = {index for index in spare if not {"mesh", "camera", "extensions"} & set(tree["nodes"][index])}
    while parents := {index for index in spare if set(tree["nodes"][index].get("children", ())) - spare}:
        spare -= parents
    for holder, key in find(tree, _NODE_LISTS) if spare else ():
        holder[key] = [index for index in holder[key] if index not in spare]
        if not holder[key]:
            del holder[key]
    _remove(document, "nodes", spare, [*(f"{each}/*" for each in _NODE_LISTS), *_NODE_USES])


@contextmanager
def pruning(document: Document) -> Iterator[set[int]]:
    """Prune once the block ends; it may add spare nodes to the set that it gets. What was unused before stays.

    An unknown extension may refer to anything by number, so a file that has one is not pruned.
    """
    unused_before = {kind: _unused(document, kind) for kind in _REFERENCES}
    spare_nodes: set[int] = set()
    yield spare_nodes
    if all(name.startswith(UNDERSTOOD) for name in document.tree.get("extensionsUsed", ())):
        for kind, patterns in _REFERENCES.items():
            _remove(document, kind, _unused(document, kind) - unused_before[kind], patterns)
        _remove_nodes(document, spare_nodes)
