"""usage: common_pairs.py SCRIPT [ARGUMENT...]

Runs a script and lists its most common instructions and pairs, through sys.getdxp().
"""

import importlib
import runpy
import sys
from collections import Counter
from collections.abc import Callable

# Only a probed interpreter has these two.
getdxp: Callable[[], list[list[int]]] = getattr(sys, "getdxp")
opname: list[str] = importlib.import_module("vmtally").opname


class Profile:
    """getdxp() forgets what it has returned, so this keeps the running totals."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self.instructions: Counter[str] = Counter()
        self.pairs: Counter[str] = Counter()
        getdxp()

    def merge(self) -> None:
        *rows, singles = getdxp()
        self.instructions += Counter(dict(zip(opname, singles)))
        for first, row in zip(opname, rows):
            self.pairs += Counter({f"{first} {then}": n for then, n in zip(opname, row) if n})


def main() -> None:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    del sys.argv[0]
    profile = Profile()
    runpy.run_path(sys.argv[0], run_name="__main__")
    profile.merge()
    for counts in profile.instructions, profile.pairs:
        print()
        for name, count in counts.most_common(10):
            print(f"{count:12,} {count / counts.total():6.1%}  {name}")


if __name__ == "__main__":
    main()
