"""Reading in a child process, for the libraries that a damaged file can crash or hang."""

import io
import os
import pkgutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np

from shapematch.io.checks import Unusable

_REFUSED = 65  # the child's exit status when its output is a message, not arrays
_PATIENCE_SECONDS, _SLOWEST_BYTES_PER_SECOND = 20, 1e6


def run_isolated(read: Callable[[Path], dict[str, np.ndarray]], path: Path) -> dict[str, np.ndarray]:
    """Call `read(path)` in a new interpreter. It must be a function at the top level of its module."""
    try:
        child = subprocess.run(
            [sys.executable, "-P", "-m", __name__, f"{read.__module__}:{read.__name__}", path.absolute()],
            capture_output=True,
            stdin=subprocess.DEVNULL,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
            timeout=_PATIENCE_SECONDS + path.stat().st_size / _SLOWEST_BYTES_PER_SECOND,
        )
    except subprocess.TimeoutExpired as error:
        raise Unusable("took too long to read, so it is probably damaged; copy or export it again") from error
    if child.returncode == _REFUSED:
        raise Unusable(child.stdout.decode())
    if child.returncode:
        last_words = child.stderr.decode(errors="replace").strip().rpartition("\n")[2][:200] or "its reader crashed"
        raise Unusable(f"cannot be read ({last_words}), so it is probably damaged; copy or export it again")
    names, *arrays = np.load(io.BytesIO(child.stdout)).values()
    return dict(zip(names.tolist(), arrays, strict=True))


if __name__ == "__main__":
    try:
        arrays = pkgutil.resolve_name(sys.argv[1])(Path(sys.argv[2]))
    except Unusable as refusal:
        sys.stdout.buffer.write(str(refusal).encode())
        sys.exit(_REFUSED)
    np.savez(archive := io.BytesIO(), list(arrays), *arrays.values())  # a name such as "file" cannot be a keyword
    sys.stdout.buffer.write(archive.getbuffer())
