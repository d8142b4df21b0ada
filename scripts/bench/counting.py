"""What each way of counting costs in CPU time, beside the other ways to get the same counts."""

from collections.abc import Sequence
from pathlib import Path

from . import paired, tables
from .modes import BUILD, CONDA, DISPATCH, PROBED, PYSTATS, STOCK, STOCK_314, run
from .paired import Costs, Way, vmtally


def on_vm(select: str, by: str = "", limits: tuple[float, float] | None = None) -> Way:
    options = ("-e", select, "--by", by) if by else ("-e", select)
    return Way(" ".join(options), PROBED, vmtally("stat", *options), plain=STOCK, limits=limits)


def on_agent(*options: str, limits: tuple[float, float] | None = None) -> Way:
    return Way(f"3.14, {' '.join(options)}", STOCK_314, vmtally("stat", *options), limits=limits)


VM = on_vm("vm", limits=(1.06, 1.15))
PYSTATS_ON = Way("pystats, switched on", PYSTATS, peer="pystats", plain=STOCK)
ALLOCS = on_vm("allocs", "line")
MEMRAY = Way("memray", STOCK, peer="memray")
AGENT_EVENTS = on_agent("-e", "events")
IN_C = Way("3.14, callbacks in C that do nothing", STOCK_314, peer="nothing")
WAYS = (
    Way("nothing", STOCK), Way("detached", PROBED, plain=STOCK, limits=(1, 1.03)),
    Way("detached, against stock with the same dispatch", PROBED, plain=DISPATCH),
    VM, PYSTATS_ON, on_vm("events", limits=(1.25, 1.5)),
    on_vm("py_start", "function", (1.03, 1.08)), on_vm("py_start", "stack", (1.12, 1.35)),
    on_vm("bytecodes", "stack"), on_vm("line", "line"),
    Way("coverage.py", CONDA, peer="coverage"), ALLOCS, MEMRAY,
    on_agent("-e", "py_start", "--by", "function", limits=(1.12, 1.35)),
    Way("3.14, a callback in C for PY_START", STOCK_314, peer="nothing_at_start"),
    Way("3.14, cProfile", STOCK_314, peer="cprofile"), AGENT_EVENTS, IN_C,
)
PEERS = ((VM, PYSTATS_ON, "overhead", 0.5), (ALLOCS, MEMRAY, "overhead", 0.5),
         (AGENT_EVENTS, IN_C, "time", 1.1))


def build_callback() -> None:
    (BUILD / "bench").mkdir(exist_ok=True)
    run(["cc", "-O2", "-shared", "-fPIC", "-I", STOCK.parents[1] / "include/python3.13",
         Path(__file__).with_name("nothing.c"), "-o", BUILD / "bench/nothing.so"])


def print_peers(costs: Costs) -> None:
    rows = [["way", "its cost", "peer", "the peer's", "compared", "ratio", "target"]]
    for ours, peer, what, limit in PEERS:
        if ours in costs and peer in costs:
            less = 1 if what == "overhead" else 0
            mine, its = (paired.mean_ratio(costs[way]) - less for way in (ours, peer))
            cost, peers = ("{} ({})".format(*paired.summarize(way, costs[way]))
                           for way in (ours, peer))
            rows.append([ours.name, cost, peer.name, peers, what, f"{mine / its:.2f}",
                         f"{limit:g} {tables.verdict(mine, limit * its)}"])
    if rows[1:]:
        tables.print_table("Counting, beside its peers", rows)


def report(ways: Sequence[Way], names: Sequence[str], seconds: float) -> None:
    build_callback()
    costs = paired.measure_all(ways, names, seconds)
    paired.print_costs("Counting", ways, costs)
    print_peers(costs)
