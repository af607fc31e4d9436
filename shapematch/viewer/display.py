"""Whether a window can open. Open3D aborts or hangs where it cannot, so a child process tries first."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec

from shapematch.errors import InputError

_PATIENCE = 30  # seconds

_TRIAL = """
import os, sys
if sys.platform != "win32":
    import resource
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
from open3d.visualization import gui
gui.Application.instance.initialize()
gui.Application.instance.create_window("shapematch", 64, 64)
os._exit(0)
"""

_NO_DISPLAY = "there is no display; run it on a desktop or through ssh -X, or install xvfb and use xvfb-run"
_LIBRARIES = "on Debian or Ubuntu, apt install libusb-1.0-0 libgl1 libegl1 libvulkan1 mesa-vulkan-drivers"


@contextmanager
def require_window() -> Iterator[None]:
    """Raise InputError, saying what to install, unless a window can open. The trial runs while the block does."""
    if not find_spec("open3d"):
        raise _refusal('it needs Open3D; run pip install ".[viewer]" in a clone of shapematch')
    if sys.platform == "linux" and not (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
        raise _refusal(_NO_DISPLAY)
    # -P: a file in the current folder must not be imported in place of a library.
    with subprocess.Popen(
        [sys.executable, "-P", "-c", _TRIAL], stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    ) as trial:
        try:
            yield
            said = trial.communicate(timeout=_PATIENCE)[0]
        except subprocess.TimeoutExpired:
            raise _refusal("the display does not answer; check DISPLAY, or install xvfb and use xvfb-run") from None
        finally:
            trial.kill()
    if b"GLFW init failed" in said:  # Open3D then carries on without a screen
        raise _refusal(_NO_DISPLAY)
    if b"ImportError" in said or b"OSError" in said:
        raise _refusal(f"Open3D lacks a system library; {_LIBRARIES}")
    if trial.returncode:
        raise _refusal(f"there is no working Vulkan driver; install your graphics card's or, {_LIBRARIES}")


def _refusal(obstacle: str) -> InputError:
    return InputError(f"cannot open a window: {obstacle} (--screenshot view.png and --html view.html need none)")
