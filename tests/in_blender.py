"""Tries the Blender add-on with no window. It is not part of the default tests.

blender --background --factory-startup --python-exit-code 1 --python tests/in_blender.py -- PATH/TO/shapematch
"""

import sys
from pathlib import Path

import addon_utils
import bpy
from mathutils.bvhtree import BVHTree

ROOT = Path(__file__).resolve().parents[1]


def horse(number):
    """Standing along z, as Blender has it."""
    read = bpy.ops.wm.ply_import if bpy.app.version >= (4, 0) else bpy.ops.import_mesh.ply
    read(filepath=str(ROOT / f"assets/horse-{number}.ply"))
    bpy.context.object.rotation_euler = 1.5708, 0, 0
    bpy.ops.object.transform_apply()
    return bpy.context.object


def shown(thing):
    mesh = thing.evaluated_get(bpy.context.evaluated_depsgraph_get()).data
    return [thing.matrix_world @ vertex.co for vertex in mesh.vertices]


def select(source, target):
    bpy.ops.object.select_all(action="DESELECT")
    source.select_set(True)
    target.select_set(True)
    bpy.context.view_layer.objects.active = target


def add_hop(thing):
    """One bone, which lifts it by half a unit between frames 1 and 11."""
    bpy.ops.object.armature_add()
    armature = bpy.context.object
    thing.parent = thing.modifiers.new("skin", "ARMATURE").object = armature
    thing.vertex_groups.new(name="Bone").add(range(len(thing.data.vertices)), 1, "REPLACE")
    for frame, height in (1, 0), (11, 0.5):
        armature.pose.bones[0].location = 0, height, 0
        armature.pose.bones[0].keyframe_insert("location", frame=frame)
    bpy.context.scene.frame_set(1)


bpy.ops.wm.read_factory_settings(use_empty=True)
sys.path.append(str(ROOT / "apps"))
addon_utils.enable("shapematch_blender", default_set=True)
preferences = bpy.context.preferences.addons["shapematch_blender"].preferences
source, target = horse(2), horse(3)
target.location.x, target.scale = 5, (2, 2, 2)
assert not bpy.ops.object.shapematch_wrap.poll()

select(source, target)
preferences.command = "no such command"
try:
    bpy.ops.object.shapematch_wrap()
except RuntimeError as error:
    assert "preferences" in str(error) and not source.data.shape_keys
else:
    raise AssertionError("a missing command went unreported")

preferences.command = sys.argv[sys.argv.index("--") + 1]
assert bpy.ops.object.shapematch_wrap() == {"FINISHED"}
surface = BVHTree.FromPolygons(shown(target), [polygon.vertices for polygon in target.data.polygons])
gap = sum(surface.find_nearest(point)[3] for point in shown(source)) / len(source.data.vertices)
assert gap < 0.005 * max(target.dimensions), gap
source.shape_key_clear()

add_hop(source)
select(source, target)
before = set(bpy.data.objects)
assert bpy.ops.object.shapematch_transfer(only={"skin", "animations"}) == {"FINISHED"}
[made] = [each for each in set(bpy.data.objects) - before if each.type == "MESH" and each.find_armature()]
heights = []
for frame in 1, 11:
    bpy.context.scene.frame_set(frame)
    heights.append(min(point.z for point in shown(made)))
assert abs(heights[1] - heights[0] - 2 * 0.5) < 0.25, heights  # twice the horse hops twice as high
assert not target.vertex_groups
addon_utils.disable("shapematch_blender")
print(f"the add-on works: the wrap is {gap:.4f} off, and the hop is {heights[1] - heights[0]:.2f} high")
