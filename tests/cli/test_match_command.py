import re
import subprocess
import sys

import numpy as np
import pytest
from bodies import error, horses
from carried_samples import run_command
from PIL import Image

from shapematch import load_match


def run(*arguments):
    return run_command(list(arguments))


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    horses()[0].save("a.obj")
    horses()[1].save("b.ply")
    return tmp_path


def test_match_writes_what_it_is_asked_for(files, capsys):
    assert run("match", "a.obj", "b.ply", "-o", "m.npz", "--map", "m.txt", "--picture", "m.png") == 0
    _, target, _, truth = horses()
    images = np.loadtxt("m.txt", int)
    assert error(target, target.vertices[images], truth) < 1.5
    assert (load_match("m.npz").vertex_map == images).all()
    assert np.ptp(np.asarray(Image.open("m.png")).astype(int), axis=2).max() > 100
    assert "wrote m.npz, m.txt, m.png" in capsys.readouterr().out


def test_landmark_files_serve_as_pins(files):
    source, target, _, truth = horses()
    np.savetxt("a.csv", source.vertices[[7, 900]], delimiter=",")
    np.savetxt("b.csv", target.vertices[truth[[7, 900]]], delimiter=",")
    assert run("match", "a.obj", "b.ply", "--pins", "a.csv", "b.csv", "--map", "m.txt") == 0
    assert (np.loadtxt("m.txt", int)[[7, 900]] == truth[[7, 900]]).all()


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["gone.obj", "b.ply"], "gone.obj"),
        (["a.obj", "b.ply", "--map", "b.ply"], "one of the inputs"),
        (["a.obj", "b.ply", "--map", "x", "-o", "x"], "two outputs"),
        (["a.obj", "b.ply", "-o", "no/m.npz"], "does not exist"),
        (["a.obj", "b.ply", "--picture", "m.doc"], "m.doc"),
    ],
)
def test_mistakes_get_one_line_and_write_nothing(files, arguments, words):
    before = {path: path.read_bytes() for path in files.iterdir()}
    message = run("match", *arguments)
    assert words in message and "\n" not in message
    assert {path: path.read_bytes() for path in files.iterdir()} == before


def test_the_demo_reports_a_small_error(files, capsys):
    assert run("demo") == 0
    assert float(re.search(r"truth: ([\d.]+)", capsys.readouterr().out)[1]) < 1.5
    assert (files / "demo.png").exists()


def test_help_imports_no_heavy_library():
    printed = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "shapematch", "--help"], capture_output=True, text=True
    )
    assert "match" in printed.stdout
    assert not re.search(r"\| +(numpy|torch|numba|scipy|trimesh|open3d)$", printed.stderr, re.MULTILINE)
