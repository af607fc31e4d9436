"""Reading in a child process, for the libraries that a damaged file can crash or hang."""

import io
import os
import subprocess
import sys
from pathlib import Path

import numpy as np

from shapematch.io.arrays import shape_from_arrays, shape_to_arrays
from shapematch.io.checks import Unusable
from shapematch.io.files import read_shape
from shapematch.shape import Shape

_REFUSED = 65  # the child's exit status when its output is a message, not a shape
_PATIENCE_SECONDS, _SLOWEST_BYTES_PER_SECOND = 20, 1e6


def read_isolated(path: Path) -> Shape:
    try:
        child = subprocess.run(
            [sys.executable, "-P", "-m", __name__, path.absolute()],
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
    return shape_from_arrays(dict(np.load(io.BytesIO(child.stdout))))


if __name__ == "__main__":
    try:
        arrays = shape_to_arrays(read_shape(Path(sys.argv[1])))
    except Unusable as refusal:
        sys.stdout.buffer.write(str(refusal).encode())
        sys.exit(_REFUSED)
    np.savez(archive := io.BytesIO(), **arrays)  # type: ignore[arg-type]
    sys.stdout.buffer.write(archive.getbuffer())
