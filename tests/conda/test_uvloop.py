"""Tasks and their regions on a loop that is written in C."""

import pytest

from sample.sampling import stacks
from sample.test_tasks import BLOCKING, SUSPENDED, check_blocked
from support.collector import stat
from support.paths import BUILD

pytestmark = pytest.mark.bpf


def test_suspended_tasks_and_a_blocked_loop(script):
    result = stat("-e", "tasks", "--rate", 999, "--by", "stack", "--",
                  BUILD / "conda/service/3.13/bin/python3",
                  script(BLOCKING + "import uvloop; uvloop.run(main())"))
    check_blocked(result)
    # The thread sleeps for 0.2 s and computes for 0.1, which takes longer on a busy machine.
    others_ns = 0.7e9
    assert 1e8 < sum(ns for stack, ns in stacks(result, SUSPENDED).items()
                     if stack[-1][0] == "to_thread") < result["seconds"] * 1e9 - others_ns + 2e8


@pytest.mark.parametrize("counter, codes", [("py_start", []), ("regions", ["lost_counts"])])
def test_regions_warn_only_of_the_time_that_the_agent_cannot_follow(script, counter, codes):
    result = stat("-e", counter, "--by", "region,function", "--",
                  BUILD / "conda/service/3.13/bin/python3", script("""
        import asyncio, uvloop, vmtally
        def step(): pass
        async def handle(name):
            with vmtally.region(name, per_task=True):
                for _ in range(50): step(); await asyncio.sleep(0)
        async def main(): await asyncio.gather(handle("a"), handle("b"))
        uvloop.run(main())
    """))
    assert [one["code"] for one in result["problems"]] == codes
    if codes:
        assert "uvloop" in result["warnings"][0]
    else:
        starts = result.rows("event.py_start", "region", "function")
        assert starts["a", "step"] == starts["b", "step"] == 50
