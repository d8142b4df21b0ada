"""python3 -m scripts.soak [cycles] [crowd]"""

import sys
import tempfile
from pathlib import Path

from . import crowd, cycles
from .common import Bench, require

RUNS = {"cycles": cycles.run, "crowd": crowd.run}

for name in sys.argv[1:] or RUNS:
    require(name in RUNS, f"there is no run '{name}'; choose from {', '.join(RUNS)}")
    print(f"== {name}", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        RUNS[name](Bench(Path(folder)))
