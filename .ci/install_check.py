"""Install the last commit as a user would, away from the checkout, and use it: `make install-check`. For Linux.

A wheel and `pip install git+file://...` must give the same files. With no extras, those must run the demo, every method
and every command, and name each missing extra. They must also run read-only, with no home. As root, that last part runs
as nobody, who must be able to read this Python.
"""

import os
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
NOBODY = 65534
PAIR = "horse-2.ply horse-5.ply"
METHODS = "auto", "min-gsgw", "amortized", "gw", "sinkhorn", "low-rank", "sagrow", "invariant"
WORKING = [
    "demo",
    *(f"match {PAIR} --method {method} -o {method}.npz" for method in METHODS),
    "view auto.npz --screenshot view.png",
    "interpolate auto.npz -o walk.gif --frames 3",
    "transfer auto.npz --wrap -o wrapped.glb",
    "landmarks --template horse-2.ply marks.idx horse-5.ply -o marked",
    f"score {PAIR} auto.npz",
    "bench people -o run",
    "train people/off -o trained --steps 1 --views 2",
]
NEEDING = {
    "sdp": f"match {PAIR} --method sdp",
    "viewer": f"view {PAIR}",
    "cluster": "bench people -o far --scheduler tcp://127.0.0.1:{port}",
}
INPUTS = """
from pathlib import Path
from shapematch.evaluation import write_figure_benchmark
write_figure_benchmark("people", vertices=500)
Path("marks.idx").write_text("0\\n100\\n200\\n300\\n")
"""


def run(*words, **options):
    print("$", *words, flush=True)
    return subprocess.run(words, **{"check": True} | options)


def installed_files(package):
    files = (path for path in package.rglob("*") if path.is_file() and "__pycache__" not in path.parts)
    return {path.relative_to(package).as_posix(): path.read_bytes() for path in files}


def install(scratch):
    """Both ways, into one environment. Returns its programs' folder, and the package's."""
    clone, programs = scratch / "clone", scratch / "venv/bin"
    pip = programs / "pip", "--quiet"
    run("git", "clone", "--quiet", ROOT, clone)
    committed = installed_files(clone / "shapematch")
    run(sys.executable, "-m", "venv", programs.parent)
    run(*pip, "wheel", "--no-deps", "--wheel-dir", scratch, clone)
    for origin in *scratch.glob("*.whl"), f"git+{clone.as_uri()}":
        run(*pip, "uninstall", "--quiet", "--yes", "shapematch")
        run(*pip, "install", "--constraint", clone / "constraints.txt", origin)
        [package] = programs.parent.glob("lib/*/site-packages/shapematch")
        different = dict(installed_files(package).items() ^ committed.items())
        assert not different, f"not installed as committed: {sorted(different)}"
    return programs, package


def as_a_stranger(programs, folder, home):
    """A function that runs an installed program in `folder`, as someone who cannot write to the installation."""
    environment = {"PATH": os.defpath, "HOME": home} | {
        name: value for name, value in os.environ.items() if name == "OMP_NUM_THREADS"
    }
    user = {"user": NOBODY, "group": NOBODY, "extra_groups": []} if os.geteuid() == 0 else {}
    return lambda name, *words, **more: run(programs / name, *words, cwd=folder, env=environment, **user, **more)


def main(scratch):
    programs, package = install(scratch)
    scratch.chmod(0o755)
    run("chmod", "-R", "a-w", package)
    (work := scratch / "work").mkdir()
    work.chmod(0o777)
    for name in PAIR.split():
        (work / name).write_bytes((ROOT / "assets" / name).read_bytes())

    at_home = as_a_stranger(programs, work, home=work)
    at_home("python", "-c", INPUTS)
    for line in WORKING:
        at_home("shapematch", *line.split())
    with socket.create_server(("127.0.0.1", 0)) as scheduler:  # so that the address is nobody else's
        for extra, line in NEEDING.items():
            words = line.format(port=scheduler.getsockname()[1]).split()
            said = at_home("shapematch", *words, check=False, capture_output=True, text=True).stderr
            assert f'pip install ".[{extra}]"' in said and "Traceback" not in said, said
    as_a_stranger(programs, work, home=scratch / "no-such-home")("shapematch", "match", *PAIR.split())
    print("The installation works.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
