"""What `-e time,waits,tasks` and `dump` cost, beside py-spy and CPython 3.15's sampling profiler.

A watched program and a plain copy of it take turns in short spells, so both meet the same noise.
They do not run at once: the kernel charges the cost of a switch to the thread that runs next.
"""

import json
import statistics
import time
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

from . import tables
from .collector import Figure, seconds_for
from .modes import BUILD, COLLECTOR, CONDA, ROOT, BenchError, Command, run
from .programs import Program, Usage, attached, cpu_seconds, programs, spread
from .sampling import LATEST, NOTHING, RATE, Tool, is_installed, py_spy

SWITCHER = Path(__file__).with_name("switching_target.py")
SERVICE = ROOT / "tests/conda/service"
PACKAGES = BUILD / "conda/service"  # from `make test-conda`
SWITCH_US = 10
SPELLS = 60
SERVICE_SECONDS = 20
THREADS = 100


def vmtally(pid: str) -> Command:
    return [COLLECTOR, "stat", "-e", "time,waits,tasks", "--by", "thread,stack,detail",
            "-o", "out.json", "-p", pid]


CONTROL = Tool(NOTHING.title, CONDA, None)
OURS = Tool("`-e time,waits,tasks`", CONDA, vmtally)
SPY = Tool("py-spy --idle", CONDA, py_spy("--idle"))
OF_SERVICE = CONTROL, OURS, SPY  # its packages have no builds for 3.15
OF_SWITCHER = (
    *OF_SERVICE, Tool("py-spy --idle --nonblocking", CONDA, py_spy("--idle", "--nonblocking")),
    Tool("profiling.sampling, on 3.15", LATEST, lambda pid: [
        LATEST, "-m", "profiling.sampling", "attach", "--all-threads", "-r", RATE, "--collapsed",
        "-o", "out", pid]))


@dataclass(frozen=True)
class Cost:
    wall: float  # of the watched program's work, over the plain one's
    cpu: float   # likewise
    tool: Usage
    p99: float | None = None  # of a service's latency, likewise


def watching(tool: Tool, pid: int, seen: str) -> AbstractContextManager[Usage]:
    return attached(tool.command and tool.command(str(pid)), seen)


def spell(switcher: Program) -> list[float]:
    return [float(word) for word in switcher.ask().split()]


def switch_us(switcher: Program) -> float:
    """The CPU time of a switch in the quieter spells."""
    return statistics.quantiles((spell(switcher)[1] for _ in range(SPELLS)), n=10)[0]


def steps_for_rate(python: Path) -> int:
    many = 1000
    with programs() as start:
        bare, busy = (switch_us(start(python, SWITCHER, str(steps), "0"))
                      for steps in (0, many))
    return max(round(many * (SWITCH_US - bare) / (busy - bare)), 0)


def measure_switcher(tool: Tool, steps: int) -> Cost:
    with programs() as start:
        watched, plain = (start(tool.python, SWITCHER, str(steps), "0") for _ in range(2))
        spell(watched), spell(plain)
        with watching(tool, watched.process.pid, "answer") as usage:
            pairs = [(spell(watched), spell(plain)) for _ in range(SPELLS)]
            wall, cpu = (sum(ours[i] for ours, _ in pairs) / sum(its[i] for _, its in pairs)
                         for i in (0, 1))
            return Cost(wall, cpu, usage)


def measure_service(tool: Tool, load: Program, pids: Sequence[int], watched: int) -> Cost:
    """`watched` is the index of one of the two copies."""
    def marks() -> list[tuple[dict[str, float], float]]:
        load.tell()
        found = [(json.loads(load.read()), cpu_seconds(pid)) for pid in pids]
        return [found[watched], found[1 - watched]]

    with watching(tool, pids[watched], "orders") as usage:
        (_, our_start), (_, its_start) = marks()
        time.sleep(SERVICE_SECONDS)
        (ours, our_end), (its, its_end) = marks()
        return Cost(its["per_second"] / ours["per_second"],
                    (our_end - our_start) / (its_end - its_start), usage, ours["p99"] / its["p99"])


def measure_with_service(tool: Tool, rounds: int) -> list[Cost]:
    version = run([tool.python, "-c", "import sys; print('%d.%d' % sys.version_info[:2])"]).strip()
    packages = PACKAGES / version / f"lib/python{version}/site-packages"
    with programs() as start:
        server = start("env", f"PYTHONPATH={packages}", tool.python, SERVICE / "serve.py",
                       PACKAGES / "postgresql", "missing_index,query_in_loop,gil_hog", "2")
        copies = json.loads(server.read())
        # These paths never sleep, so a slower service answers fewer requests.
        load = start(CONDA, SERVICE / "load.py", ",".join(str(copy["port"]) for copy in copies),
                     "/search", "/orders", "/customer")
        load.read(), load.read()
        return [measure_service(tool, load, [copy["pid"] for copy in copies], turn % 2)
                for turn in range(rounds)]


def service_costs(tools: Sequence[Tool], rounds: int) -> dict[Tool, list[Cost]]:
    if not (PACKAGES / "installed").exists():
        return {}
    return {tool: measure_with_service(tool, rounds) for tool in filter(is_installed, tools)}


def bystander_us(rounds: int) -> list[float]:
    """All processes pay this at once, so it is the same one with and without a collector."""
    with programs() as start:
        target, bystander = (start(CONDA, SWITCHER, "0", "0") for _ in range(2))
        added = []
        spell(target)
        for _ in range(rounds):
            before = switch_us(bystander)
            with watching(OURS, target.process.pid, "answer"):
                during = switch_us(bystander)
            added.append(during - (before + switch_us(bystander)) / 2)
        return added


def dump_ms(rounds: int) -> list[float]:
    with programs() as start:
        target = start(CONDA, SWITCHER, "0", str(THREADS - 2))
        spell(target)
        command: Command = [COLLECTOR, "dump", "-f", "json", str(target.process.pid)]
        if len(json.loads(run(command))["processes"][0]["threads"]) != THREADS:
            raise BenchError("dump left threads out")
        return [1000 * seconds_for(command) for _ in range(rounds)]


def describe(costs: Sequence[Cost]) -> list[str]:
    p99 = [cost.p99 - 1 for cost in costs if cost.p99]
    return [spread([cost.wall - 1 for cost in costs], "+.1%"),
            spread([cost.cpu - 1 for cost in costs], "+.1%"), spread(p99, "+.1%") if p99 else "",
            spread([cost.tool.share for cost in costs], ".1%")]


def print_costs(title: str, tools: Sequence[Tool], costs: dict[Tool, list[Cost]]) -> None:
    tables.print_table(f"{title}: the median and the range of the rounds", [
        ["tool", "wall time", "CPU time", "p99", "the tool's share of a CPU"],
        *([tool.title, *(describe(costs[tool]) if tool in costs else ["not installed", "", "", ""])]
          for tool in tools)])


def report(rounds: int) -> None:
    if not CONDA.exists():
        print("\nWaits are left out: they need `make stock-pythons`.")
        return
    service = service_costs(OF_SERVICE, rounds)
    print_costs("A request to a FastAPI service", OF_SERVICE, service)
    tools = list(filter(is_installed, OF_SWITCHER))
    steps = {python: steps_for_rate(python) for python in {tool.python for tool in tools}}
    switcher = {tool: [measure_switcher(tool, steps[tool.python]) for _ in range(rounds)]
                for tool in tools}
    print_costs(f"A program that switches {10**6 // SWITCH_US:,} times a second", OF_SWITCHER,
                switcher)
    figures = [
        ("throughput that the service loses, %", 2,
         [100 * (1 - 1 / cost.wall) for cost in service.get(OURS, [])]),
        ("added to the program that switches, %", 5,
         [100 * (cost.cpu - 1) for cost in switcher[OURS]]),
        ("added to a switch of a process that is no target, µs", 0.2, bystander_us(rounds)),
        (f"`dump` of {THREADS} threads, ms", 100, dump_ms(rounds))]
    tables.print_figures("Waits", [
        Figure(f"{title} ({min(each):.2f} to {max(each):.2f})", statistics.median(each), limit)
        for title, limit, each in figures if each])
