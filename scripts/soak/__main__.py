"""python3 -m scripts.soak [cycles] [crowd] [agent-3.12] [agent-3.14]"""

import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from . import agent, crowd, cycles
from .common import Bench, require

RUNS: dict[str, Callable[[Bench], None]] = {"cycles": cycles.run, "crowd": crowd.run}
RUNS |= {f"agent-{version}": partial(agent.run, version) for version in agent.VERSIONS}

for name in sys.argv[1:] or RUNS:
    require(name in RUNS, f"there is no run '{name}'; choose from {', '.join(RUNS)}")
    print(f"== {name}", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        RUNS[name](Bench(Path(folder)))
