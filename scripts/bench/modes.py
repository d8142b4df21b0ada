"""The ways to run a workload, and the targets that they are held to."""

import os
import shutil
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / os.environ.get("VMTALLY_BUILD", "build")
COLLECTOR = BUILD / "vmtally"
PROBED = BUILD / "python/bin/python3"
STOCK = BUILD / "reference/stock/bin/python3"
PYSTATS = BUILD / "reference/pystats-optimized/bin/python3"
DISPATCH = BUILD / "reference/dispatch/bin/python3"  # stock, but with our shorter dispatch
CONDA = BUILD / "stock/3.13/bin/python3"  # from `make stock-pythons`
STOCK_314 = BUILD / "stock/3.14/bin/python3"
PEERS = BUILD / "conda/peers"  # from `make bench`
DRIVER = Path(__file__).with_name("driver.py")
WORKLOADS = ROOT / "tests/workloads"
EXTENSIONS = BUILD / "conda/extensions/lib/python3.13/site-packages"  # from `make test-conda`
ENVIRONMENT = {
    "PATH": os.environ.get("PATH", os.defpath),
    "PYTHONHASHSEED": "0",
    "PYTHONDONTWRITEBYTECODE": "1",
    "PYTHONPATH": str(WORKLOADS.parent),
    "PACKAGES": ":".join(map(str, [*PEERS.glob("3.13/lib/python3.13/site-packages"),
                                   *PEERS.glob("pyperf/lib/*/site-packages"), EXTENSIONS,
                                   BUILD / "bench"])),
}

Command = Sequence[str | Path]


class BenchError(Exception):
    """A measurement could not be made."""


def run(command: Command, **variables: str) -> str:
    done = subprocess.run(command, env=ENVIRONMENT | variables, stdin=subprocess.DEVNULL,
                          capture_output=True, text=True)
    if done.returncode:
        words = " ".join(map(str, command))
        raise BenchError(f"{words} exited with {done.returncode}:\n{done.stderr[-2000:]}")
    return done.stdout


@dataclass(frozen=True)
class Mode:
    name: str
    title: str
    python: Path = PROBED
    select: str = ""  # the SET that vmtally counts
    by: str = ""
    peer: str = "none"  # another counter, which the driver switches on
    may_be_idle: bool = False  # some workloads do nothing that it counts

    def private_python(self, folder: str) -> Path:
        """A copy of the interpreter, which a collector that is running elsewhere does not know."""
        copy = Path(folder, "python/bin/python3")
        copy.parent.mkdir(parents=True)
        shutil.copy(self.python, copy)
        copy.parents[1].joinpath("lib").symlink_to(self.python.parents[1] / "lib")
        return copy

    def driver_arguments(self, scale: int, workloads: Sequence[str]) -> Command:
        return [DRIVER, self.peer, str(scale), *workloads]


BASE = Mode("stock", "stock CPython", STOCK)
MODES = (
    Mode("detached", "probed, nothing attached"),
    Mode("dispatch", "stock, with only the shorter dispatch", DISPATCH),
    *([Mode("conda", "conda-forge's CPython 3.13", CONDA)] if CONDA.exists() else []),
    Mode("pystats-off", "pystats build, switched off", PYSTATS),
    Mode("rare", "-e rare,exceptions", select="rare,exceptions"),
    Mode("live", "-e rare,exceptions,gc", select="rare,exceptions,gc"),
    Mode("vm", "-e vm", select="vm"),
    Mode("pystats-on", "pystats build, switched on", PYSTATS, peer="pystats"),
    Mode("py_start", "-e py_start", select="py_start"),
    Mode("callback", "a Python callback for PY_START", STOCK, peer="py_start"),
    Mode("events", "-e events", select="events"),
    Mode("callbacks", "Python callbacks for the same events", STOCK, peer="events"),
    Mode("by-function", "-e py_start --by function", select="py_start", by="function"),
    Mode("by-line", "-e line --by line", select="line", by="line"),
    Mode("by-stack", "-e py_start --by stack", select="py_start", by="stack"),
    Mode("bytecodes", "-e bytecodes --by stack", select="bytecodes", by="stack"),
    Mode("cprofile", "cProfile", STOCK, peer="cprofile"),
    Mode("gil", "-e gil", select="gil", may_be_idle=True),
    Mode("imports", "-e imports", select="imports", may_be_idle=True),
    Mode("classes", "-e classes", select="classes", may_be_idle=True),
    Mode("allocs", "-e allocs --by line,detail", select="allocs", by="line,detail"),
    Mode("tracemalloc", "tracemalloc", STOCK, peer="tracemalloc"),
    *([Mode("memray", "memray, on Python's allocators", STOCK, peer="memray")]
      if (EXTENSIONS / "memray").exists() else []),
)


@dataclass(frozen=True)
class Target:
    """A limit on a mode's machine instructions, as a ratio to stock or to another mode."""

    mode: str
    limit: float
    against: str = ""
    worst: bool = False  # it holds for each workload, not only for their geometric mean
    without: str = ""  # a workload that it does not apply to


# Where a mode has two limits, the first is the requirement and the second the goal.
TARGETS = (
    Target("detached", 1.005), Target("detached", 1.01, worst=True),
    Target("detached", 1.003), Target("detached", 1.006, worst=True),
    Target("detached", 1.003, "dispatch"),
    Target("rare", 1.01, without="exceptions"),
    Target("vm", 1.20), Target("vm", 1.10), Target("vm", 1, "pystats-on"),
    Target("py_start", 1.10), Target("py_start", 1.05),
    Target("events", 2.5), Target("events", 1.8),
    Target("by-function", 1.2),
    Target("by-line", 2.0),
    Target("by-stack", 1.15),
    Target("bytecodes", 1.35), Target("bytecodes", 1.15),
    Target("gil", 1.01), Target("imports", 1.01), Target("classes", 1.01),
    Target("allocs", 1.25),
)
