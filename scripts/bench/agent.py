"""The agent in stock CPython 3.14, in machine instructions against that interpreter alone."""

import functools
import hashlib
import json
import os
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean

from .instructions import CACHE, digest, read_cachegrind
from .modes import BUILD, COLLECTOR, DRIVER, STOCK_314, WORKLOADS, BenchError, Command, run
from .tables import format_ratio, print_table, print_workloads, verdict

PYTHON = STOCK_314
AGENT = BUILD / "agent"
START_UP_LIMIT = 2_000_000


@dataclass(frozen=True)
class Way:
    name: str
    title: str
    options: tuple[str, ...] | None = None  # None leaves the agent out
    peer: str = "none"
    limit: float | None = None


ALONE = Way("alone", "stock CPython")
WAYS = (
    Way("dormant", "the agent, dormant", (), limit=1.0005),
    Way("live", "-e rare,exceptions,gc", ("-Xvmtally=rare,exceptions,gc",), limit=1.02),
    Way("by-function", "-e py_start --by function",
        ("-Xvmtally=py_start", "-Xvmtally_by=function"), limit=1.15),
    Way("by-stack", "-e py_start --by stack",
        ("-Xvmtally=py_start", "-Xvmtally_by=stack"), limit=1.4),
    Way("callback", "a Python callback for PY_START", peer="py_start"),
    Way("cprofile", "cProfile", peer="cprofile"),
    Way("events", "-e events", ("-Xvmtally=events",), limit=2.7),
    Way("callbacks", "Python callbacks for the same events", peer="events"),
)


def under_valgrind(folder: str, command: Command, **variables: str) -> str:
    return run(["valgrind", "-q", "--tool=cachegrind", "--cache-sim=no",
                f"--cachegrind-out-file={folder}/%p", *command], **variables)


def measure(way: Way, workloads: Sequence[str], scale: int) -> list[tuple[int, object]]:
    """All in one process, since valgrind takes longer to read this interpreter than to run them."""
    path = [str(WORKLOADS.parent)] if way.options is None else [str(AGENT), str(WORKLOADS.parent)]
    with tempfile.TemporaryDirectory() as folder:
        output = under_valgrind(
            folder,
            [PYTHON, *(way.options or ()), DRIVER, way.peer, str(scale), *workloads],
            PYTHONPATH=":".join(path), VMTALLY_DIR=folder)
        results = (json.loads(each.read_text()) for each in Path(folder).glob("*.json"))
        if way.options and not any(any(result["counts"].values()) for result in results):
            raise BenchError(f"{way.title} counted nothing")

        def until(mark: int) -> int:
            return read_cachegrind(Path(folder, str(mark))).total()
        return [(until(marks["after"]) - until(marks["before"]), marks["answer"])
                for marks in json.loads(output).values()]


def cached(workloads: Sequence[str], scale: int, way: Way) -> list[tuple[int, object]]:
    files = [PYTHON, DRIVER, *(WORKLOADS / f"{name}.py" for name in workloads)]
    files += [] if way.options is None else [AGENT / "vmtally.so"]
    inputs = repr((way.options, way.peer, scale, [digest(path) for path in files]))
    path = CACHE / f"{hashlib.sha256(inputs.encode()).hexdigest()}.json"
    if not path.exists():
        text = json.dumps(measure(way, workloads, scale))
        CACHE.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    return [(count, answer) for count, answer in json.loads(path.read_text())]


def start_up(python: Path, **variables: str) -> int:
    """As a user has it: with the standard library compiled."""
    command: Command = [python, "-c", "import sys; print('vmtally' in sys.modules)"]
    variables = {"PYTHONPATH": "", "PYTHONDONTWRITEBYTECODE": ""} | variables
    run(command, **variables)
    with tempfile.TemporaryDirectory() as folder:
        loaded = under_valgrind(folder, command, **variables) == "True\n"
        if loaded != bool(variables["PYTHONPATH"] or [*python.parents[1].glob("*/*/*/vmtally.so")]):
            raise BenchError("the agent was not where it was meant to be at start-up")
        return read_cachegrind(next(Path(folder).iterdir())).total()


def report_start_up() -> None:
    with tempfile.TemporaryDirectory() as folder:
        python = Path(folder, "bin/python")
        run([PYTHON, "-m", "venv", "--without-pip", folder])
        alone, on_path = start_up(python), start_up(python, PYTHONPATH=str(AGENT))
        run([COLLECTOR, "preload", python])
        added = {"through PYTHONPATH": on_path - alone, "preloaded": start_up(python) - alone}
    print_table(f"Instructions that a dormant agent adds to a start-up of {alone:,}", [
        ["loaded", "limit", "measured", "verdict"],
        *([how, f"{START_UP_LIMIT:,}", f"{count:,}", verdict(count, START_UP_LIMIT)]
          for how, count in added.items())])


def report(workloads: Sequence[str], scale: int) -> None:
    if not PYTHON.exists():
        print("\nThe agent is left out: installing stock CPython 3.14 takes micromamba.")
        return
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        measured = pool.map(functools.partial(cached, workloads, scale), (ALONE, *WAYS))
        costs = dict(zip((ALONE, *WAYS), measured))
    ratios = {}
    for way in WAYS:
        if [answer for _, answer in costs[way]] != [answer for _, answer in costs[ALONE]]:
            raise BenchError(f"a workload gave another answer than on stock: {way.title}")
        ratios[way.name] = {name: count / alone for name, (count, _), (alone, _)
                            in zip(workloads, costs[way], costs[ALONE])}
    print_workloads("The agent: machine instructions against stock CPython 3.14", ratios)
    rows = [["what runs", "geometric mean", "limit", "verdict"]]
    for way in WAYS:
        mean = geometric_mean(ratios[way.name].values())
        judged = [format_ratio(way.limit), verdict(mean, way.limit)] if way.limit else ["", ""]
        rows.append([way.title, format_ratio(mean), *judged])
    print_table("The agent's targets", rows)
    report_start_up()
