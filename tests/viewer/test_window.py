"""The real window under Xvfb, in child processes: Open3D can abort, and only starts once in a process."""

import os
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

MISSING = [name for name in ("Xvfb", "xdotool") if not shutil.which(name)]
MISSING += ["mesa-vulkan-drivers"] * (not any(Path("/usr/share/vulkan/icd.d").glob("lvp_icd*")))
MISSING += ["open3d"] * (not find_spec("open3d"))
pytestmark = pytest.mark.skipif(bool(MISSING), reason=f"the real window needs {', '.join(MISSING)}")


@pytest.fixture(scope="module")
def display():
    command = ["Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-screen", "0", "1000x700x24"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        try:
            yield f":{server.stdout.readline().strip()}"
        finally:
            server.terminate()


def python(*arguments, folder, **environment):
    environment = {**os.environ, "WAYLAND_DISPLAY": "", **environment}
    return subprocess.run(
        [sys.executable, *arguments], cwd=folder, env=environment, capture_output=True, text=True, timeout=1800
    )


@pytest.mark.parametrize("story", ["pinning", "correcting"])
def test_a_user_drives_the_window(display, tmp_path, story):
    run = python(Path(__file__).parents[1] / "window_stories.py", story, folder=tmp_path, DISPLAY=display)
    assert run.returncode == 0 and "driven to the end" in run.stdout, f"{run.stderr}\nsee {tmp_path}/failure.png"


@pytest.mark.parametrize(
    ("environment", "advice"),
    [
        ({}, "a window can open"),
        ({"VK_ICD_FILENAMES": "none.json", "VK_DRIVER_FILES": "none.json"}, "mesa-vulkan-drivers"),
        ({"DISPLAY": "not a display"}, "xvfb"),
    ],
)
def test_the_trial_knows_what_is_missing(display, tmp_path, environment, advice):
    code = (
        "from shapematch.viewer.display import require_window\nwith require_window(): pass\nexit('a window can open')"
    )
    run = python("-c", code, folder=tmp_path, **{"DISPLAY": display} | environment)
    assert advice in run.stderr.splitlines()[-1]
    assert not list(tmp_path.iterdir())  # no core dump
