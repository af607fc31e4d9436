"""A row for each public function and command. A job's parameters name the attributes of `Inputs` that it is given."""

import inspect
import string
from collections.abc import Callable
from dataclasses import dataclass, field

from matching import command as whole_process

import shapematch as sm
from shapematch import evaluation, figures, io, render, training
from shapematch.figures import objects
from shapematch.tools import interpolation, landmarks
from shapematch.transport import sliced
from survey import peers

SIZES = "small", "usual", "large"


@dataclass(frozen=True)
class Scale:
    counts: dict[str, int]
    unit: str


def sized(usual, unit):
    return Scale(dict(zip(SIZES, (usual // 10, usual, usual * 10), strict=True)), unit)


VERTICES = sized(5000, "vertices")
POINTS = sized(500, "points")
FEW_POINTS = sized(100, "points")  # for dense plans
MARKS = sized(500, "landmarks")
WORDS = sized(5000, "words")
FIXED = Scale({"usual": 5000}, "")  # the job has no size


@dataclass(frozen=True)
class Row:
    name: str
    job: Callable
    peers: dict[str, Callable] = field(default_factory=dict)
    scale: Scale = VERTICES
    warms_up: bool = True


class Peak(float):
    """Megabytes, from a job that ran in another process."""


def naming(names, job):
    """A job whose parameters are known only now."""
    kind = inspect.Parameter.POSITIONAL_ONLY
    job.__signature__ = inspect.Signature([inspect.Parameter(name, kind) for name in names])
    return job


def command(name, line, scale=VERTICES):
    """The whole process, start-up included. The library's rows have already compiled what it needs."""
    names = list(dict.fromkeys(part[1] for part in string.Formatter().parse(line) if part[1]))

    def job(*values):
        words = [word.format(**dict(zip(names, values, strict=True))) for word in line.split()]
        return Peak(whole_process("-m", "shapematch", name, *words)[1])

    return Row(f"shapematch {name}", naming(names, job), scale=scale, warms_up=False)


def loading(suffix, *readers):
    theirs = {module: naming([suffix], lambda path, module=module: peers.read(module, path)) for module in readers}
    return Row(f"load .{suffix}", naming([suffix], lambda path: sm.load(path)), theirs)


def saving(suffix):
    theirs = {"trimesh": lambda source, out: peers.as_trimesh(source).export(out / f"a.{suffix}")}
    return Row(f"save .{suffix}", lambda source, out: io.save(source, out / f"a.{suffix}"), theirs)


def coupling(method, scale=FEW_POINTS, peer=None):
    return Row(f"couple {method}", lambda clouds: sm.couple(*clouds, method), {"POT": peer} if peer else {}, scale)


def matching(method):
    return Row(f"match {method}", lambda source, target: sm.match(source, target, method).vertex_map)


def check_outputs(out, count):
    io.check_shape_output(out / "a.ply")
    render.check_image_name("a.png")
    interpolation.check_morph_output(out / "a.glb", 2, 30, count, 25)


FILES = [
    *(loading(suffix, "trimesh", "potpourri3d", "igl") for suffix in ("ply", "obj", "off")),
    loading("stl", "trimesh", "potpourri3d"),
    loading("glb", "trimesh"),
    *map(saving, ("ply", "obj", "glb")),
    Row("Shape, as_shape", lambda source: io.as_shape(sm.Shape(source.vertices, source.faces))),
    Row("shape_to_arrays, shape_from_arrays", lambda painted: io.shape_from_arrays(io.shape_to_arrays(painted))),
    Row("list_meshes", lambda collection: io.list_meshes(collection)),
    Row("lost_attributes", lambda painted: io.lost_attributes(painted, "a.stl")),
    Row("check_shape_output, check_image_name, check_morph_output", check_outputs, scale=FIXED),
    Row("save_animation", lambda source, out: io.save_animation(source, [source.vertices] * 30, out / "a.glb")),
    Row("load_landmarks", lambda many_marks_json: sm.load_landmarks(many_marks_json), scale=MARKS),
    Row("load_specimens", lambda many_marks_json: io.load_specimens(many_marks_json), scale=MARKS),
    Row("save_landmarks", lambda many_marks, out: io.save_landmarks(many_marks, out / "a.mrk.json"), scale=MARKS),
    Row("load_embeddings", lambda vec: sm.load_embeddings(vec), scale=WORDS),
]

MATCHING = [
    Row("prepare", lambda source: sm.prepare(source)),
    Row(
        "match",
        lambda ply, target_ply: sm.match(ply, target_ply).vertex_map,
        {
            "pyFM": lambda ply, target_ply: peers.pyfm(ply, target_ply),
            "trimesh": lambda source, target: peers.non_rigid_icp(source, target),
        },
    ),
    Row("match prepared shapes", lambda prepared: sm.match(*prepared).vertex_map),
    Row("match clouds", lambda source, target: sm.match(source.vertices, target.vertices).vertex_map),
    *map(matching, ("min-gsgw", "amortized", "invariant")),
    Row("Match.from_map", lambda source, target, truth: sm.Match.from_map(source, target, truth)),
    Row("Match.inverse", lambda result: result.inverse()),
    Row("Match.then", lambda result: result.then(result.inverse())),
    Row("match_collection of 3", lambda source, target: sm.match_collection([source, target, source])),
    Row("Match.transfer_points", lambda result, source, chosen: result.transfer_points(source.vertices[chosen])),
    Row("Match.to_source", lambda result, target: result.to_source(target.vertices)),
    Row("Match.to_target", lambda result, colors: result.to_target(colors)),
    Row("Match.summary", lambda result: result.summary()),
    Row("Match.picture", lambda result: result.picture()),
    Row("Match.save", lambda result, out: result.save(out / "a.npz")),
    Row("load_match", lambda npz: sm.load_match(npz)),
    Row(
        "geodesic_matrix of 256",
        lambda source, chosen: sm.geodesic_matrix(source, chosen),
        {"potpourri3d": lambda source, chosen: peers.heat_matrix(source, chosen)},
    ),
]

TRANSPORT = [
    coupling("min-gsgw", POINTS, peers.pot_gw),
    coupling("amortized", POINTS, peers.pot_gw),
    coupling("invariant", POINTS),
    coupling("gw", peer=peers.pot_gw),
    coupling("sinkhorn", peer=peers.pot_entropic),
    coupling("low-rank"),
    coupling("sagrow"),
    Row("couple sdp, of 10 points", lambda clouds: sm.couple(*clouds, "sdp", samples=10), scale=FIXED, warms_up=False),
    Row("couple_batch of 16", lambda clouds: sm.couple_batch([clouds] * 16), scale=POINTS),
    Row("sliced_gw", lambda clouds: sliced.sliced_gw(*clouds), scale=POINTS),
    Row("rotation_invariant_sliced_gw", lambda clouds: sliced.rotation_invariant_sliced_gw(*clouds), scale=POINTS),
    Row("max_sliced_gw", lambda clouds: sliced.max_sliced_gw(*clouds), scale=POINTS),
]

TOOLS = [
    Row("transfer_landmarks", lambda templates, target: sm.transfer_landmarks(templates[:1], target)),
    Row(
        "landmark_specimens",
        lambda ply, marks, target_ply, out: sm.landmark_specimens([(ply, marks[0])], target_ply, out),
    ),
    Row("correspond_specimens of 4", lambda collection, out: sm.correspond_specimens(collection, out)),
    Row("analyze", lambda study, out: sm.analyze(study, output=out)),
    Row("spread_semilandmarks", lambda source, marks: landmarks.spread_semilandmarks(marks[0], source, 200)),
    Row("leave_one_out of 2", lambda templates: landmarks.leave_one_out(templates)),
    Row("landmark_pins", lambda source, target, marks: sm.landmark_pins(source, target, *marks)),
    Row("place_landmarks", lambda source, marks: landmarks.place_landmarks(marks[0], source)),
    Row("snap_to_vertices", lambda source, marks: landmarks.snap_to_vertices(marks[0], source)),
    Row(
        "transfer colours",
        lambda result: sm.transfer(result, "colors"),
        {"libigl": lambda result: peers.with_libigl(result), "Open3D": lambda result: peers.with_open3d(result)},
    ),
    Row("transfer a texture", lambda result: sm.transfer(result, "uvs")),
    Row("transfer_labels", lambda result, labels: sm.transfer_labels(result, labels)),
    Row("transfer_values", lambda result, colors: sm.transfer_values(result, colors)),
    Row("transfer_poses", lambda result, source: sm.transfer_poses(result, [source.vertices * [1, 1.2, 1]])),
    Row("wrap", lambda result: sm.wrap(result)),
    Row("curve_pins", lambda source, target: sm.curve_pins(source.vertices[:100], target.vertices[:100])),
    Row("interpolate, morph_of", lambda result: sm.interpolate(result, 0.5)),
    Row(
        "Morph, 30 frames",
        lambda result: peers.our_frames(result),
        {"libigl": lambda result: peers.libigl_frames(result)},
    ),
    Row("save_morph .glb", lambda morph, out: interpolation.save_morph(morph, out / "a.glb")),
    Row("save_morph .gif", lambda morph, out: interpolation.save_morph(morph, out / "a.gif")),
]

SCORING = [
    Row(
        "geodesic_error remeshed",
        lambda target, found, truth: sm.geodesic_error(target, found, truth, "remeshed"),
        {"SciPy": lambda target: peers.all_pairs(target)},
    ),
    Row("geodesic_error princeton", lambda target, found, truth: sm.geodesic_error(target, found, truth)),
    Row("score_map", lambda source, target, found, truth: sm.score_map(source, target, found, truth)),
    Row("run_benchmark of 2 pairs", lambda benchmark, out: sm.run_benchmark(benchmark, out), warms_up=False),
    Row("open_benchmark", lambda benchmark: evaluation.open_benchmark(benchmark)),
    Row("write_figure_benchmark", lambda count, out: evaluation.write_figure_benchmark(out, "horse", 2, count)),
    Row(
        "folder_groups, train 2 steps",
        lambda collection, out: training.train(training.folder_groups(collection), out, training.Settings(2, 2)),
    ),
    Row("procedural_groups", lambda: training.procedural_groups(), scale=FIXED),
]

PICTURES = [
    Row("figure", lambda count: figures.figure("horse", 3, vertices=count)),
    Row("true_map", lambda horses: figures.true_map(*horses)),
    Row("object_cloud", lambda count: objects.object_cloud("chair", 1, count), scale=POINTS),
    Row(
        "render_shape",
        lambda source, colors: render.render_shape(source, colors),
        {"Matplotlib": lambda source, colors: peers.with_matplotlib(source, colors)},
    ),
    Row("render_pair", lambda source, target, truth: render.render_pair(source, target, vertex_map=truth, lines=16)),
    Row("render_grid of 4", lambda source: render.render_grid([source] * 4)),
    Row("standing_frame", lambda source: render.standing_frame(source)),
    Row(
        "pair_frames, arrange",
        lambda source, target: render.arrange([source, target], render.pair_frames(source, target)),
    ),
    Row("spread_vertices", lambda source: render.spread_vertices(source.vertices, 16)),
    Row("position_colors", lambda source: render.position_colors(source)),
    Row("checker", lambda source: render.checker(source)),
    Row("scalar_colors, label_colors", lambda labels: (render.scalar_colors(labels), render.label_colors(labels))),
    Row("legend_image", lambda: render.legend_image(render.ColorScale(0, 1), 800, 60), scale=FIXED),
    Row("save_image", lambda image, out: render.save_image(out / "a.png", image), scale=FIXED),
    Row("view, to a screenshot", lambda source, target, out: sm.view(source, target, screenshot=out / "a.png")),
]

COMMANDS = [
    Row('python -c "import torch"', lambda: Peak(whole_process("-c", "import torch")[1]), scale=FIXED, warms_up=False),
    command("--help", "", FIXED),
    command("compile", "", FIXED),
    command("demo", "--picture {out}/a.png", FIXED),
    command("match", "{ply} {target_ply} --map {out}/a.txt"),
    command("collection", "{ply} {target_ply} -o {out}"),
    command("landmarks", "--template {ply} {marks_json} {target_ply} -o {out}"),
    command("analyze", "{study} -o {out}"),
    command("transfer", "{painted_glb} {target_ply} -o {out}/a.glb"),
    command("interpolate", "{ply} {target_ply} -o {out}/a.glb"),
    command("score", "{ply} {target_ply} {npz} --truth {truth_txt} --truth-base 0 --truth-direction forward"),
    command("bench", "{benchmark} -o {out}"),
    command("view", "{ply} {target_ply} --screenshot {out}/a.png"),
    command("train", "{collection} -o {out} --steps 2 --views 2"),
]

ROWS = {row.name: row for row in (*FILES, *MATCHING, *TRANSPORT, *TOOLS, *SCORING, *PICTURES, *COMMANDS)}
