"""Other libraries on the same jobs. Most come from the neighbouring scripts; each is imported when first called."""

from importlib import import_module


def borrowed(script, name):
    return lambda *arguments: getattr(import_module(script), name)(*arguments)


pyfm = borrowed("matching", "pyfm")
heat_matrix = borrowed("geodesics", "heat_matrix")
our_frames = borrowed("interpolation", "our_frames")
libigl_frames = borrowed("interpolation", "libigl_frames")
with_matplotlib = borrowed("pictures", "with_matplotlib")
all_pairs = borrowed("scoring", "all_pairs")
with_libigl = borrowed("transfer", "with_libigl")
with_open3d = borrowed("transfer", "with_open3d")


def read(module, path):
    return import_module("loading").PEERS[module][1](import_module(module), str(path))


def as_trimesh(shape):
    return import_module("trimesh").Trimesh(shape.vertices, shape.faces, process=False)


def non_rigid_icp(source, target):
    """Amberg's method on nearest vertices, its faster setting. It needs the shapes aligned, as these are."""
    return import_module("trimesh.registration").nricp_amberg(as_trimesh(source), as_trimesh(target), use_faces=False)


def pot_gw(clouds):
    return import_module("amortized").METHODS["POT GW"](*clouds)


def pot_entropic(clouds):
    return import_module("amortized").METHODS["Sinkhorn 0.05"](*clouds)
