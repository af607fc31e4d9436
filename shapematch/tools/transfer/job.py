"""From files to a file, with every check made before the match is."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from shapematch.errors import InputError
from shapematch.io import check_shape_output, lost_attributes
from shapematch.io.atomic import check_outputs
from shapematch.render import check_image_name, save_image
from shapematch.shape import Shape
from shapematch.tools.inputs import Inputs
from shapematch.tools.transfer.attributes import attributes_of, chosen_attributes, has_counterpart, transfer
from shapematch.tools.transfer.picture import transfer_picture
from shapematch.tools.transfer.values import VALUE_SUFFIXES, load_values, save_values
from shapematch.tools.transfer.wrapping import wrap


def _held(source: Shape, target: Shape, names: tuple[str, ...], output: Path) -> list[str]:
    """Those of the attributes that the output's format can hold."""
    stand_ins = {name: {name: getattr(source, name)} for name in names}
    stand_ins["uvs"] = {"uvs" if len(target.faces) else "colors": source.vertices}  # a cloud takes a texture's colours
    return [name for name in names if not lost_attributes(Shape(source.vertices, **stand_ins[name]), output)]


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
    progress: Callable[[str, float], None] = lambda stage, done: None,
    **options: Any,
) -> str:
    """Transfer between two shapes, or through a saved match, and return a summary. `options` are those of `match`."""
    inputs, as_text = [*paths, values], values is not None and output.suffix.lower() in VALUE_SUFFIXES
    if wrapping and (only or fill or as_text or bake is not None):
        raise InputError("--wrap: writes the whole source as a mesh; leave out --only, --fill and --bake")
    check_outputs([output, picture], inputs)
    if not as_text:
        check_shape_output(output, inputs)
    if picture:
        check_image_name(picture)
    progress("reading", 0.0)
    given = Inputs(paths)
    if len(given.targets) > 1:
        raise InputError(f"{paths[-1]}: is one file too many; give a source and a target, or one saved match")
    source, target = given.source, given.targets[0]
    if values:
        field = {values.stem: load_values(values, source)}
        others = {name: each for name, each in source.scalars.items() if name not in field}
        source, only = source.replace(scalars=field | others), ["scalars"] if as_text else only and [*only, "scalars"]

    names = attributes_of(source) if wrapping else chosen_attributes(source, target, only, bake)
    if not (wrapping or as_text):
        held = _held(source, target, names, output)
        asked = {*(only or ()), *(["scalars"] if values else []), *(["uvs"] if bake else [])}
        if lost := [name for name in names if name not in held and (name in asked or not held)]:
            raise InputError(f"{output}: that format cannot hold {' or '.join(lost)}; write a .glb")
    result = given.matches(progress, **options)[0]
    if values:
        result = replace(result, source=source)

    progress("transferring", 0.9)
    made = wrap(result) if wrapping else transfer(result, names, fill=fill, bake=bake)
    lines = [result.summary()]
    if values and as_text:
        save_values(output, made.scalars[values.stem], inputs)
    else:
        made.save(output, inputs)
        if lost := lost_attributes(made, output):
            lines.append(f"left out, as {output.suffix} cannot hold them: {', '.join(lost)}")
    if not (wrapping or (matched := has_counterpart(result, fill)).all()):
        lines.append(f"no counterpart: {(~matched).sum():,} target vertices; --fill gives them the nearest values")
    if picture:
        shown = ("scalars",) if values else names
        save_image(picture, transfer_picture(result, made, shown), inputs)
    what = (
        f"{source.name} wrapped onto {target.name}"
        if wrapping
        else f"{target.name} with {', '.join(names if as_text else held)}"
    )
    return "\n".join([*lines, f"wrote {output}: {what}"])
