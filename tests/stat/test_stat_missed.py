"""Stock Pythons that run without the agent, which the result must name."""

import json
import signal

import pytest
from support import stock
from support.collector import vmtally
from support.paths import COLLECTOR
from support.privileges import UNPRIVILEGED
from watching import warned

pytestmark = pytest.mark.bpf


def intervals(stream):
    return (json.loads(line) for line in iter(stream.read, None) if line[0] == "{")


@pytest.mark.parametrize("under", [(), UNPRIVILEGED], ids=["bpf", "unprivileged"])
@pytest.mark.parametrize("rest", ["input()", "while 1: pass"], ids=["waits", "works"])
def test_every_interval_in_which_it_runs_is_marked(spawn, under, rest):
    """It starts while the collector is stopped, so the first interval after that holds it."""
    collector = spawn(*under, COLLECTOR, "stat", "-I", 1000, "-f", "json", "--", "sh", "-c",
                      '"$0" -c pass; read line; exec "$0" -Iuc "$1"', stock.find("3.14"),
                      f"print(1)\n{rest}")
    results = intervals(collector.stderr)
    assert next(results)["exact"]
    collector.suspend()
    collector.resume()
    assert collector.stdout.read() == "1"
    collector.signal(signal.SIGCONT)
    marks = [warned(next(results), "is left out", "drop -I") for _ in range(2)]
    collector.signal(signal.SIGTERM)
    assert marks == [True, True]


@pytest.mark.parametrize("under", [(), UNPRIVILEGED], ids=["bpf", "unprivileged"])
def test_an_interval_that_ends_in_a_start_up_is_exact(under, tmp_path):
    vmtally("stat", "-I", 10, "-o", tmp_path / "out.json", "--", "sh", "-c",
            'for each in $(seq 30); do "$0" -c pass; done', stock.find("3.14"), under=under)
    results = [json.loads(line) for line in (tmp_path / "out.json").read_text().splitlines()]
    assert len(results) > 3 and [each["warnings"] for each in results if not each["exact"]] == []
