"""Match two shapes in a window: `python apps/match_interactively.py [SOURCE TARGET | match.npz]`."""

import sys

from shapematch import InputError
from shapematch.viewer import view

if __name__ == "__main__":
    if len(sys.argv) > 3:
        sys.exit(__doc__)
    try:
        view(*sys.argv[1:])
    except InputError as error:
        sys.exit(f"error: {error}")
