"""From files to a file, with every check made before the match is."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from shapematch.arguments import Progress, no_progress
from shapematch.errors import InputError
from shapematch.io import check_shape_output, lost_attributes
from shapematch.io.atomic import check_outputs
from shapematch.io.files import can_hold
from shapematch.io.values import VALUE_SUFFIXES, load_values, save_values
from shapematch.render import check_image_name, save_image
from shapematch.shape import Shape
from shapematch.tools.inputs import Inputs
from shapematch.tools.transfer.attributes import attributes_of, chosen_attributes, has_counterpart, transfer
from shapematch.tools.transfer.picture import transfer_picture
from shapematch.tools.transfer.wrapping import wrap


def _held(names: tuple[str, ...], asked: set[str], target: Shape, output: Path) -> list[str]:
    """Those of the attributes that the output's format can hold. It must hold some, and all that were asked for."""
    on_cloud = {} if len(target.faces) else {"uvs": "colors"}  # a cloud takes a texture's colours
    held = [name for name in names if can_hold(output, on_cloud.get(name, name))]
    if lost := [name for name in names if name not in held and (name in asked or not held)]:
        raise InputError(f"{output}: that format cannot hold {' or '.join(lost)}; write a .glb")
    return held


def _with_values(source: Shape, path: Path) -> Shape:
    """The file's values as its first field, which is the one that a picture shows."""
    others = {name: field for name, field in source.scalars.items() if name != path.stem}
    return source.replace(scalars={path.stem: load_values(path, source), **others})


def transfer_files(
    paths: Sequence[Path],
    output: Path,
    *,
    only: Sequence[str] | None = None,
    values: Path | None = None,
    wrapping: bool = False,
    bake: int | None = None,
    fill: bool = False,
    picture: Path | None = None,
    progress: Progress = no_progress,
    **options: Any,
) -> str:
    """Transfer between two shapes, or through a saved match, and return a summary. `options` are those of `match`."""
    as_text = values is not None and output.suffix.lower() in VALUE_SUFFIXES
    if wrapping and (only or fill or as_text or bake is not None):
        raise InputError("--wrap: writes the whole source as a mesh; leave out --only, --fill and --bake")
    progress("reading", 0.0)
    given = Inputs(paths)
    if len(given.targets) > 1:
        raise InputError(f"{paths[-1]}: is one file too many; give a source and a target, or one saved match")
    source, target, inputs = given.source, given.targets[0], [*given.files, values]
    check_outputs([output, picture], inputs)
    if not as_text:
        check_shape_output(output)
    if picture:
        check_image_name(picture)

    asked = {*(only or ()), *(["uvs"] if bake else [])}
    if values:
        source, asked = _with_values(source, values), asked | {"scalars"}
    if wrapping:
        names, outcome = attributes_of(source), f"{source.name} wrapped onto {target.name}"
    else:
        names = chosen_attributes(source, target, ["scalars"] if as_text else sorted(asked) if only else None, bake)
        outcome = f"{target.name} with {', '.join(names if as_text else _held(names, asked, target, output))}"
    result = given.matches(progress, **options)[0]
    if values:
        result = replace(result, source=source)

    progress("transferring", 0.9)
    made = wrap(result) if wrapping else transfer(result, names, fill=fill, bake=bake)
    if picture:  # first, so that a texture that would have its name takes another
        save_image(picture, transfer_picture(result, made, ("scalars",) if values else names))
    lines = [result.summary()]
    if values and as_text:
        save_values(output, made.scalars[values.stem])
    else:
        made.save(output)
        if lost := lost_attributes(made, output):
            lines.append(f"left out, as {output.suffix} cannot hold them: {', '.join(lost)}")
    if "uvs" in names and not (made.textures or source.textures):
        lines.append(f"no texture was found for {source.name}, so its UVs are carried alone")
    if not (wrapping or (matched := has_counterpart(result, fill)).all()):
        lines.append(f"no counterpart: {(~matched).sum():,} target vertices; --fill gives them the nearest values")
    return "\n".join([*lines, f"wrote {output}: {outcome}"])
