"""Move one horse through the poses of others, which may all be meshed differently.

python apps/interpolate_horses.py [MESH MESH...]

With no meshes it makes three horses of its own. It writes horses.gif, horses.glb and horses.png in the current folder.
"""

import sys

import shapematch
from shapematch.figures import figure
from shapematch.render import position_colors, render_grid, save_image, standing_frame
from shapematch.tools.interpolation import Morph, save_morph


def main(paths):
    own = (figure("horse", pose, vertices=count).shape for pose, count in ((0, 5000), (3, 7000), (5, 4000)))
    first, *others = map(shapematch.load, paths) if paths else own
    first = shapematch.prepare(first)
    morph = Morph([shapematch.match(first, other) for other in others], align=None)
    for name in "horses.gif", "horses.glb":
        save_morph(morph, name, frames=24)
    times = morph.times(4)
    strip = render_grid(
        [morph.shape(t) for t in times],
        [position_colors(first)] * len(times),
        frames=standing_frame(first),
        captions=[f"t = {t:.2f}" for t in times],
        same_units=True,
    )
    save_image("horses.png", strip, morph.files)
    print("wrote horses.gif, horses.glb and horses.png")


if __name__ == "__main__":
    if len(sys.argv) == 2:
        sys.exit(__doc__)
    try:
        main(sys.argv[1:])
    except shapematch.InputError as error:
        sys.exit(f"error: {error}")
