"""The `transfer` command's work: from files to a file, with every check made before the match is."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from shapematch.arguments import Progress, no_progress
from shapematch.errors import InputError
from shapematch.io import check_shape_output
from shapematch.io.atomic import check_outputs
from shapematch.io.files import can_hold
from shapematch.io.losses import describe_losses
from shapematch.io.values import VALUE_SUFFIXES, load_values, save_values
from shapematch.render import check_image_name, save_image
from shapematch.shape import Shape
from shapematch.tools.inputs import Inputs
from shapematch.tools.series import check_series, name_series, save_series
from shapematch.tools.transfer.attributes import RIG, attributes_of, chosen_attributes, has_counterpart, transfer
from shapematch.tools.transfer.blending import fine_match
from shapematch.tools.transfer.picture import transfer_picture
from shapematch.tools.transfer.poses import load_poses, pose_offsets
from shapematch.tools.transfer.wrapping import wrap


def _held_by(output: Path, names: tuple[str, ...], asked: set[str], target: Shape) -> list[str]:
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
    given: Inputs,
    output: Path,
    *,
    only: Sequence[str] | None = None,
    values: Path | None = None,
    poses: Path | None = None,
    wrapping: dict[str, Any] | None = None,
    bake: int | None = None,
    fill: bool = False,
    picture: Path | None = None,
    progress: Progress = no_progress,
) -> str:
    """Returns a summary. With `wrapping`, which has the options of `wrap`, the source is wrapped instead."""
    as_text = values is not None and output.suffix.lower() in VALUE_SUFFIXES
    as_series = poses is not None and output.suffix.lower() != ".glb"
    if wrapping is not None and (only or fill or as_text or as_series or bake is not None):
        raise InputError("--wrap: writes the whole source as one mesh; leave out --only, --fill, --bake and --poses")
    if len(given.targets) > 1:
        raise InputError(f"{given.paths[-1]}: is one file too many; give a source and a target, or one saved match")
    source, target, inputs = given.source, given.targets[0], [*given.files, values]
    asked, paths = {*(only or ()), *(["uvs"] if bake else [])}, [output]
    notes: list[str] = []
    if values:
        source, asked = _with_values(source, values), asked | {"scalars"}
    if poses:
        shapes, notes = load_poses(poses, source, target)
        offsets = {name: pose_offsets(source, pose) for name, pose in shapes.items()}
        source, asked = source.replace(morphs=offsets | dict({} if as_series else source.morphs)), asked | {"morphs"}
        inputs += [file for pose in shapes.values() for file in pose.files]
        only = only or ["morphs"]
    if as_series:
        paths = name_series(output, list(offsets))
        check_series(paths, [*inputs, picture])
    check_outputs([None if as_series else output, picture], inputs)
    if not (as_text or as_series):
        check_shape_output(output)
    if picture:
        check_image_name(picture)

    if wrapping is not None:
        names, outcome = attributes_of(source), f"{source.name} wrapped onto {target.name}"
    else:
        names = chosen_attributes(source, target, ["scalars"] if as_text else sorted(asked) if only else None, bake)
        held = names if as_text or as_series else _held_by(output, names, asked, target)
        outcome = f"{target.name} in each pose" if as_series else f"{target.name} with {', '.join(held)}"
    result = given.matches(progress)[0]

    progress("transferring", 0.9)
    if wrapping is None:
        result = fine_match(result, None if source is given.source else source)
        made = transfer(result, names, fill=fill, bake=bake)
    else:
        result = result if source is given.source else replace(result, source=source)
        made = wrap(result, **wrapping)
    if picture:  # first, so that a texture that would have its name takes another
        save_image(picture, transfer_picture(result, made, ("scalars",) if values else names))
    if values and as_text:
        save_values(output, made.scalars[values.stem])
    elif as_series:
        posed = made.replace(morphs=target.morphs)
        save_series((posed.with_vertices(made.vertices + made.morphs[name]) for name in offsets), paths, inputs)
        notes += describe_losses(posed, paths[0])
    else:
        made.save(output)
        notes += describe_losses(made, output)
    if "uvs" in names and not (made.textures or source.textures):
        notes.append(f"no texture was found for {source.name}, so its UVs are carried alone")
    if wrapping is None and target.skin and "skin" in names:
        notes.append(f"the skeleton of {source.name} takes the place of the one that {target.name} had")
    if wrapping is None and {*names} - RIG and (missing := (~has_counterpart(result, fill)).sum()):
        notes.append(f"no counterpart: {missing:,} target vertices; --fill gives them the nearest values")
    written = " to ".join(map(str, dict.fromkeys([paths[0], paths[-1]])))
    return "\n".join([result.summary(), *notes, f"wrote {written}: {outcome}"])
