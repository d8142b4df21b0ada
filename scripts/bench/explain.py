"""What `explain` and the set `memory` cost in CPU time, beside other profilers."""

import os
import statistics
from collections.abc import Sequence

from . import counting, paired, tables, waits
from .collector import Figure
from .modes import CONDA, PEERS, PROBED, STOCK_314
from .paired import Way, vmtally
from .sampling import LATEST, RATE, Tool, py_spy

INTERVAL_US = str(10**6 // int(RATE))
DOCUTILS_SECONDS = 4

EXPLAIN = vmtally("explain", "-d", "3600")
MEMORY = vmtally("stat", "-e", "memory", "--by", "stack")
OURS = (Way("explain, 3.14", STOCK_314, EXPLAIN, limits=(1.03, 1.08)),
        Way("explain, patched VM", PROBED, EXPLAIN, limits=(1.03, 1.08)))
# Each peer has the newest Python that conda-forge builds it for.
WAYS = (
    Way("nothing, 3.14", STOCK_314),
    *OURS,
    Way("explain --deep, 3.14", STOCK_314, vmtally("explain", "--deep", "-d", "3600")),
    Way("explain --deep, patched VM", PROBED, vmtally("explain", "--deep", "-d", "3600")),
    Way("-e memory, 3.14", STOCK_314, MEMORY, limits=(1.03, 1.08)),
    Way("-e memory, patched VM", PROBED, MEMORY, limits=(1.03, 1.08)),
    Way("allocator hooks that do nothing, 3.14", STOCK_314, peer="hooks"),
    Way("py-spy, 3.14", STOCK_314, py_spy(), seen="repeat"),
    Way("Austin, 3.13", CONDA, lambda pid: [
        PEERS / "3.13/bin/austin", "-i", INTERVAL_US, "-o", "out", "-p", pid], seen="repeat"),
    Way("profiling.sampling, 3.15", LATEST, lambda pid: [
        LATEST, "-m", "profiling.sampling", "attach", "-r", RATE, "--collapsed", "-o", "out", pid],
        seen="repeat"),
    Way("Scalene, 3.11", PEERS / "3.11/bin/python3",
        launcher=("-m", "scalene", "--cli", "--json", "--profile-all", "--outfile", os.devnull)),
    Way("memray, 3.13", CONDA, peer="memray"),
)


def service_figures(rounds: int) -> list[Figure]:
    ours = [Tool(way.name, way.python, EXPLAIN) for way in OURS]
    tools = waits.CONTROL, *ours, Tool("-e memory, 3.14", STOCK_314, MEMORY), waits.SPY
    costs = waits.service_costs(tools, rounds)
    waits.print_costs("A request to a FastAPI service", tools, costs)
    return [figure for tool in ours if (each := costs.get(tool)) for figure in (
        Figure(f"{tool.title}: throughput that the service loses, %",
               statistics.median(100 * (1 - 1 / cost.wall) for cost in each), 3),
        Figure("added to its p99, %",
               statistics.median(100 * (cost.p99 - 1) for cost in each if cost.p99), 5),
        Figure("the collector's share of a CPU there, %",
               max(100 * cost.tool.share for cost in each), 5),
        Figure("its memory there, MB", max(cost.tool.megabytes for cost in each), 60))]


def report(ways: Sequence[Way], names: Sequence[str], seconds: float, rounds: int) -> None:
    counting.build_callback()
    costs = paired.measure_all(ways, names, seconds)
    paired.print_costs("explain", ways, costs)
    if OURS[0] not in costs:
        return
    usages = [cost.usage for way in OURS for cost in costs.get(way, {}).values()]
    # It has half of the CPU that it shares.
    written = paired.measure(OURS[0], "docutils", 2 * DOCUTILS_SECONDS).usage.written
    tables.print_figures("explain", [
        Figure("the collector's share of a CPU, %", max(100 * each.share for each in usages), 5),
        Figure("its memory, MB", max(each.megabytes for each in usages), 60),
        Figure(f"JSON for {DOCUTILS_SECONDS} s of docutils, MB", written / 10**6, 2),
        *service_figures(rounds)])
