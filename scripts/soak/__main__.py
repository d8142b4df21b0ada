"""python3 -m scripts.soak [RUN...]"""

import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from . import agent, crowd, cycles, waking
from .common import Bench, require

# Each returns its main figures.
RUNS: dict[str, Callable[[Bench], str]] = {"cycles": cycles.run, "crowd": crowd.run}
RUNS |= {f"agent-{version}": partial(agent.run, version) for version in agent.VERSIONS}
RUNS |= {f"waking-{version}": partial(waking.run, version) for version in waking.VERSIONS}

for name in sys.argv[1:] or RUNS:
    require(name in RUNS, f"there is no run '{name}'; choose from {', '.join(RUNS)}")
    print(f"== {name}", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        print(f"  RESULT   {name} {RUNS[name](Bench(Path(folder)))}", flush=True)
