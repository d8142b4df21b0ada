"""python3 -m scripts.soak [RUN...]"""

import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, as_completed
from functools import partial
from pathlib import Path

from . import agent, crowd, cycles, waking
from .common import Bench, require

# Each returns its main figures.
RUNS: dict[str, Callable[[Bench], str]] = {"cycles": cycles.run, "crowd": crowd.run}
RUNS |= {f"agent-{version}": partial(agent.run, version) for version in agent.VERSIONS}
RUNS |= {f"waking-{version}": partial(waking.run, version) for version in waking.VERSIONS}


def run(name: str) -> None:
    print(f"== {name}", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        print(f"  RESULT   {name} {RUNS[name](Bench(Path(folder)))}", flush=True)


names = sys.argv[1:] or list(RUNS)
for name in names:
    require(name in RUNS, f"there is no run '{name}'; choose from {', '.join(RUNS)}")
# These time nothing, and mostly wait for the kernel to remove a probe.
together = [name for name in names if name.startswith("waking")]
for name in names:
    if name not in together:
        run(name)
with ThreadPoolExecutor(len(waking.VERSIONS)) as pool:
    runs = [pool.submit(run, name) for name in together]
    for each in as_completed(runs):
        if each.exception():  # said at once, as the others go on for long
            print(each.exception(), flush=True)
for each in runs:
    each.result()
