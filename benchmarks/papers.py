"""Reproduce the experiments of the min-GSGW and invariant transport papers: Markdown tables, and pictures in a folder.

    python benchmarks/papers.py [SECTION ...] [--animals FOLDER] [--pairs N] [-o FOLDER]

--animals holds a folder for each of horse-horse, elephant-elephant, cat-cat, horse-elephant, cat-horse and
cat-elephant, each with pairs.txt, off/NAME.off and 1-based landmark vertices in corres/NAME.vts. Without it the
animals are shapematch's own figures.
"""

import argparse
from pathlib import Path

from reproduction import animals, invariance, timing, toys

SECTIONS = {
    "animals": animals.backends,
    "pot": animals.against_pot,
    "lines": animals.landmark_lines,
    "ablation": animals.ablation,
    "toys": toys.toy_pairs,
    "noise": invariance.under_noise,
    "retrieval": invariance.retrieval,
    "timing": timing.run_times,
    "million": timing.million_points,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=f"of {', '.join(SECTIONS)}; by default all")
    parser.add_argument("--animals", type=Path)
    parser.add_argument("--pairs", type=int, default=3, help="of each kind of animal pair")
    parser.add_argument("-o", "--output", type=Path, default=Path("build/papers"))
    settings = parser.parse_args()
    if unknown := set(settings.sections) - set(SECTIONS):
        parser.error(f"no section {', '.join(unknown)}")
    settings.output.mkdir(parents=True, exist_ok=True)
    for name in settings.sections or SECTIONS:
        text = "\n\n".join(SECTIONS[name](settings))
        (settings.output / f"{name}.md").write_text(text + "\n", encoding="utf-8")
        print(f"## {name}\n\n{text}\n", flush=True)


if __name__ == "__main__":
    main()
