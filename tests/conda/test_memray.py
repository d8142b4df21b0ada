"""Counting allocations on stock CPython beside memray, which hooks the same allocators."""

import os

import pytest

from agent.driving import Guest
from agent.test_agent_allocs import ALLOCATE, count_during, is_admitted, is_right
from support.collector import vmtally
from support.paths import STOCK_PYTHON

pytestmark = pytest.mark.bpf

START = f"""globals().update(tracker=memray.Tracker(
    destination=memray.FileDestination({os.devnull!r}, overwrite=True, compress_on_exit=False),
    trace_python_allocators=True).__enter__())""".replace("\n", "")
END = "tracker.__exit__(None, None, None)"


def test_a_tracker_that_ends_or_starts_while_we_count(new_venv, cleanup, attach):
    python = new_venv(STOCK_PYTHON)
    vmtally("preload", python)
    target = cleanup.enter_context(Guest(python))
    target.do("globals().update(memray=__import__('memray'))")
    for _ in range(2):
        target.do(START)
        assert is_admitted(count_during(attach, target, END, ALLOCATE))
        assert is_right(count_during(attach, target, ALLOCATE))
        result = count_during(attach, target, START, ALLOCATE, END)
        assert result["exact"] and result.counts["alloc.bytes"] > 49_000_000


def test_sampled_memory_beside_a_tracker_is_admitted_to_be_wrong(new_venv, cleanup, attach):
    python = new_venv(STOCK_PYTHON)
    vmtally("preload", python)
    target = cleanup.enter_context(Guest(python))
    target.do("globals().update(memray=__import__('memray'))")
    result = count_during(attach, target, ALLOCATE, selected="memory")
    assert result["exact"], result["warnings"]
    assert result.counts["memory.allocated_bytes"] == pytest.approx(49e6, rel=0.3)
    for orders in (START, "__import__('time').sleep(1.1)", ALLOCATE), (END, ALLOCATE):
        assert is_admitted(count_during(attach, target, *orders, selected="memory"))
