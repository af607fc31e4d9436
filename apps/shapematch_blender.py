"""A Blender add-on that wraps or transfers between two objects, through the installed `shapematch` command."""

import shutil
import subprocess
import tempfile
from pathlib import Path

import bpy
import numpy as np
from bpy.props import BoolProperty, EnumProperty, FloatProperty, IntProperty, StringProperty
from mathutils import Vector

bl_info = {
    "name": "shapematch",
    "description": "Wrap one mesh onto another, or transfer its materials, rig and animations",
    "location": "3D Viewport > Object",
    "blender": (3, 4, 0),
    "category": "Object",
}
ATTRIBUTES = {
    "uvs": "Materials and UVs",
    "colors": "Colors",
    "skin": "Armature",
    "morphs": "Shape Keys",
    "animations": "Animations",
}


class Preferences(bpy.types.AddonPreferences):
    bl_idname = __name__
    command: StringProperty(name="Command", default="shapematch", subtype="FILE_PATH")

    def draw(self, context):
        self.layout.prop(self, "command")


def write_obj(path, mesh, to_world):
    """Blender's own exporters may renumber vertices."""
    lines = ["v {} {} {}".format(*(to_world @ vertex.co)) for vertex in mesh.vertices]
    lines += ["f " + " ".join(str(corner + 1) for corner in polygon.vertices) for polygon in mesh.polygons]
    path.write_text("\n".join(lines))


def select_only(context, objects):
    for each in context.view_layer.objects:
        each.select_set(each in objects)


class Matching:
    """From the other selected mesh (the source) to the active one (the target)."""

    bl_options = {"REGISTER", "UNDO"}  # noqa: RUF012
    aligned: BoolProperty(name="Aligned", description="Start from how the two objects lie")
    alternative: IntProperty(name="Alternative", description="Take this runner-up, not the best match", min=0, max=3)

    @classmethod
    def poll(cls, context):
        cls.poll_message_set("In Object Mode, select the source mesh and then the target mesh")
        meshes = [each for each in context.selected_objects if each.type == "MESH"]
        return context.mode == "OBJECT" and len(meshes) == 2 and context.active_object in meshes

    def invoke(self, context, event):
        return context.window_manager.invoke_props_dialog(self)

    def execute(self, context):
        target = context.active_object
        source = next(each for each in context.selected_objects if each.type == "MESH" and each != target)
        with tempfile.TemporaryDirectory() as folder:
            try:
                self.work(context, source, target, Path(folder))
            except RuntimeError as error:
                self.report({"ERROR"}, str(error).replace(folder, ""))
                return {"CANCELLED"}
        return {"FINISHED"}

    def run(self, context, *arguments):
        command = shutil.which(bpy.path.abspath(context.preferences.addons[__name__].preferences.command))
        if not command:
            raise RuntimeError("The shapematch command was not found; give its path in the add-on's preferences")
        flags = ["--alternative", self.alternative, *["--aligned"] * self.aligned]
        line = [command, "transfer", *map(str, (*arguments, *flags))]
        done = subprocess.run(line, capture_output=True, encoding="utf-8", errors="replace")
        if done.returncode:
            raise RuntimeError(done.stderr.strip())
        # The status bar shows the last report, so the cautions come last.
        lines = done.stdout.splitlines()[:-1]
        cautions = [text for text in lines if text.startswith(("mirrored", "this match is poor"))]
        self.report({"INFO"}, "\n".join(lines))
        if cautions:
            self.report({"WARNING"}, "; ".join(cautions))


class Wrap(Matching, bpy.types.Operator):
    """Give the selected mesh a shape key that lays it on the active one"""

    bl_idname, bl_label = "object.shapematch_wrap", "shapematch: Wrap onto Active"
    stiffness: FloatProperty(name="Stiffness", default=1, min=0.01, max=1000)

    def work(self, context, source, target, folder):
        files = [folder / f"{name}.obj" for name in ("source", "target", "wrapped")]
        write_obj(files[0], source.data, source.matrix_world)
        write_obj(files[1], target.evaluated_get(context.evaluated_depsgraph_get()).data, target.matrix_world)
        self.run(context, *files[:2], "--wrap", "--stiffness", max(self.stiffness, 0.01), "-o", files[2])
        points = [line.split()[1:4] for line in files[2].read_text().splitlines() if line.startswith("v ")]
        if not source.data.shape_keys:
            source.shape_key_add(name="Basis")
        key, to_local = source.shape_key_add(name=f"On {target.name}", from_mix=False), source.matrix_world.inverted()
        for vertex, point in zip(key.data, points, strict=True):
            vertex.co = to_local @ Vector([float(number) for number in point])
        key.value = 1


class Transfer(Matching, bpy.types.Operator):
    """Add a copy of the active mesh, with the selected one's materials, rig and animations"""

    bl_idname, bl_label = "object.shapematch_transfer", "shapematch: Transfer to Active"
    only: EnumProperty(
        name="Only",
        description="With none chosen, all that the source has",
        items=[(key, name, "") for key, name in ATTRIBUTES.items()],
        options={"ENUM_FLAG"},
    )
    bake: IntProperty(name="Bake", description="Paint textures this wide; 0 carries the UVs instead", min=0, max=8192)

    def work(self, context, source, target, folder):
        files, selected = [folder / f"{name}.glb" for name in ("source", "target", "made")], context.selected_objects
        try:
            for each, path in zip((source, target), files, strict=False):
                select_only(context, [each, each.find_armature()])
                moves = bool(each.find_armature() or each.data.shape_keys)  # or Blender bakes a clip of it standing
                bpy.ops.export_scene.gltf(filepath=str(path), use_selection=True, export_animations=moves)
        finally:
            select_only(context, selected)
        options = [*["--only", ",".join(self.only)] * bool(self.only), *["--bake", self.bake] * bool(self.bake)]
        self.run(context, *files[:2], *options, "-o", files[2])
        vars(np).setdefault("bool", bool)  # Debian 12's Blender needs this to import glTF
        bpy.ops.import_scene.gltf(filepath=str(files[2]))


def draw_menu(menu, context):
    menu.layout.separator()
    menu.layout.operator_context = "INVOKE_DEFAULT"
    menu.layout.operator(Wrap.bl_idname)
    menu.layout.operator(Transfer.bl_idname)


def register():
    for each in Preferences, Wrap, Transfer:
        bpy.utils.register_class(each)
    bpy.types.VIEW3D_MT_object.append(draw_menu)


def unregister():
    bpy.types.VIEW3D_MT_object.remove(draw_menu)
    for each in Preferences, Wrap, Transfer:
        bpy.utils.unregister_class(each)
