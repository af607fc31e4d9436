"""However a command is stopped, it says so in one line and leaves the folder as it was."""

import os
import signal
import subprocess
import sys

import pytest
from carried_samples import exact_match, run_command, tube
from io_samples import house, texture

from shapematch import InputError, Landmarks, load
from shapematch.tools.interpolation import Morph

LANDMARKS = "landmarks --template a.obj a.csv"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shape = tube(8).replace(textures=(texture(0),))
    shape.save("a.obj")  # with a.mtl and a.png
    Landmarks(shape.vertices[:3]).save("a.csv")
    exact_match(shape, tube(9, 7)).save("m.npz")
    (tmp_path / "link.obj").symlink_to("a.obj")
    os.mkfifo("pipe.glb")
    return tmp_path


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("transfer a.obj link.obj -o b.glb --picture a.png", "one of the inputs"),
        ("transfer a.obj a.obj -o link.obj", "one of the inputs"),
        ("transfer m.npz -o pipe.glb", "device or pipe"),
        ("transfer m.npz -o .", "is a folder"),
        (f"transfer m.npz -o {'b' * 300}.glb", "too long"),
        ("transfer m.npz -o b.glb --values .", "is a folder"),
        ("transfer . a.obj -o b.glb", "is a folder"),
        ("transfer m.npz -o b.glb --bake -1", "bake=-1"),
        ("interpolate m.npz -o b.glb --fps nan", "fps=nan"),
        ("interpolate m.npz -o b.obj --at 2", "at=2"),
        ("interpolate m.npz -o b.gif --frames 1", "frames=1"),
        ("interpolate m.npz -o gone/b.obj", "does not exist"),
        (f"interpolate m.npz -o {'b' * 300}", "too long"),
        (f"{LANDMARKS} gone -o out", "gone: no such file"),
        (f"{LANDMARKS} a.obj -o a.csv", "is a file"),
        (f"{LANDMARKS} a.obj -o out --format doc", "format"),
        ("demo --picture gone/b.png", "does not exist"),
    ],
    ids=lambda value: value[:50],
)
def test_mistakes(folder, command, cause):
    before, message = contents(folder), run_command(command.split())
    assert cause in message and "\n" not in message
    assert contents(folder) == before


@pytest.mark.parametrize("command", ["mtach", "transfer m.npz", "interpolate m.npz -o b.glb --frames 2.5"])
def test_wrong_usage(command, capsys):
    run_command(command.split(), 2)
    assert len(capsys.readouterr().err.splitlines()) == 1


@pytest.mark.parametrize("command", ["demo", "interpolate a.obj link.obj -o walk", f"{LANDMARKS} a.obj -o ."])
def test_a_read_only_folder_is_refused_before_the_work(folder, monkeypatch, command):
    monkeypatch.setattr(os, "access", lambda path, mode: mode != os.W_OK)  # permissions do not bind every user
    assert "read-only" in run_command(command.split())


@pytest.mark.parametrize("name", ["b.obj", "b.ply", "b.glb"])
def test_a_full_disk_leaves_neither_the_mesh_nor_its_textures(tmp_path, name):
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (400, limits[1]))
    try:
        with pytest.raises(InputError, match=f"{name}: cannot be written"):
            house().save(tmp_path / name)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert not contents(tmp_path)


def test_interrupted_frames_leave_the_earlier_run_whole(folder, monkeypatch):
    run_command(["interpolate", "m.npz", "--frames", "4", "-o", "walk.obj"], 0)
    assert sorted(path.name for path in folder.glob("walk*.png")) == ["walk_000.png"]
    before = contents(folder)

    def vertices(self, t):
        if t > 0.5:
            raise KeyboardInterrupt
        return 2 * self.source.vertices

    monkeypatch.setattr(Morph, "vertices", vertices)
    run_command(["interpolate", "m.npz", "--frames", "4", "-o", "walk.obj"], 130)
    assert contents(folder) == before


def test_a_picture_and_a_texture_of_one_name_are_both_kept(folder):
    run_command(["transfer", "m.npz", "-o", "b.obj", "--picture", "b.png"], 0)
    assert load("b.obj").texture.data == texture(0).data != (folder / "b.png").read_bytes()


@pytest.mark.parametrize(
    "body",
    [
        "interrupt()",
        "try: interrupt()\n    except KeyboardInterrupt: raise ImportError from None",
        "type('Dropped', (), {'__del__': lambda self: interrupt()})(); time.sleep(9)",
    ],
    ids=["plain", "turned into another error", "in a finalizer"],
)
def test_ctrl_c(body):
    script = f"""
import signal, time
from shapematch import cli
signal.signal(signal.SIGINT, signal.default_int_handler)
interrupt = lambda: signal.raise_signal(signal.SIGINT)
def main():
    {body}
cli.main = main
cli.program()
"""
    ended = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (ended.returncode, ended.stderr) == (-signal.SIGINT, "interrupted\n")
