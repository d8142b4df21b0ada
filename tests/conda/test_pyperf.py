"""Real pyperf benchmarks, whose workers start in a venv with a scrubbed environment."""

import pytest

from support.collector import stat
from support.paths import PYSTATS_PYTHON
from support.process import run
from vm.dumps import assert_same, parse_dump

pytestmark = pytest.mark.bpf

WORKERS, VALUES, WARMUPS, LOOPS = 3, 2, 1, 2
CALLS = WORKERS * (VALUES + WARMUPS) * LOOPS
FIXED = ("--quiet", "--processes", WORKERS, "--values", VALUES, "--warmups", WARMUPS,
         "--loops", LOOPS, "--inherit-environ", "PYTHONHASHSEED,PYTHONDONTWRITEBYTECODE")
BENCHMARK = """
    import pyperf, workloads
    class Egg: pass
    class Chick: pass
    class Bird(Egg): pass
    work = workloads.load("{workload}")
    def bench():
        {change}
        work(1)
    pyperf.Runner().bench_func("{workload}", bench)
"""
# A benchmark's workload and rare change, that change's counter, and the name of what it changes.
SUITE = (("shapes", "Egg().__class__ = Chick", "rare.set_class", "Chick"),
         ("text", "Bird.__bases__ = (Chick,)", "rare.set_bases", "Bird"))


@pytest.fixture
def suite(script):
    return [script(BENCHMARK.format(workload=workload, change=change), f"bm_{workload}.py")
            for workload, change, _, _ in SUITE]


@pytest.mark.parametrize("target", ["command", "system-wide"])
def test_each_rare_event_has_its_benchmark_line_and_name(python, new_venv, suite, attach, target):
    runner = new_venv(python)
    commands = (" ".join(map(str, (runner, benchmark, *FIXED))) for benchmark in suite)
    command = "sh", "-ec", "; ".join(commands)
    options = "-e", "rare", "--by", "script,line,detail", "--python", runner
    if target == "command":
        result = stat(*options, "--", *command)
    else:
        collector = attach("-a", *options)
        run(*command)
        result = collector.stop()
    for benchmark, (_, _, counter, name) in zip(map(str, suite), SUITE):
        rows = result.rows(counter, "script", "file", "line", "detail")
        assert rows[benchmark, benchmark, 7, name] == CALLS
    assert result["processes"] >= len(SUITE) * (1 + WORKERS)


def test_the_pystats_hook_gives_the_pystats_builds_counts(python, new_venv, suite):
    arguments = suite[0], *FIXED, "--hook", "pystats"
    dumps = run(new_venv(PYSTATS_PYTHON), *arguments).stderr
    assert dumps, "pystats dumps to stderr only while /tmp/py_stats does not exist"
    result = stat("-e", "vm", "--regions", "--", new_venv(python), *arguments)
    assert result.counts["rare.set_class"] == WORKERS * VALUES * LOOPS  # warm-ups are cleared
    assert_same(parse_dump(result.formatted("pystats")), parse_dump(dumps),
                first_pairs=WORKERS * VALUES)
