"""explain on a FastAPI service under uvicorn with PostgreSQL, with and without seven faults.

The interpreters are stock, and nothing has prepared them.
"""

import json
from pathlib import Path

import pytest

from support.collector import Result, vmtally
from support.paths import BUILD

pytestmark = [pytest.mark.bpf, pytest.mark.parametrize("version", ["3.13", "3.14"])]

SERVICE = Path(__file__).with_name("service")
STORE = SERVICE / "store.py"
LINES = {line.rpartition("# ")[2]: number
         for number, line in enumerate(STORE.read_text().splitlines(), 1) if "  # " in line}
# Each fault's kind, and words of its text.
FAULTS = {
    "missing_index": ("wait", "socket (127.0.0.1:"),
    "query_in_loop": ("round_trips", "for each request"),
    "blocking_call": ("blocked_loop", "socket (127.0.0.1:"),
    "awaits_in_sequence": ("serial_awaits", "several lines"),
    "small_pool": ("wait", "a lock, a queue or a pool"),
    "contended_lock": ("wait", "a lock, a queue or a pool"),
    "gil_hog": ("gil", "holds the GIL"),
}


@pytest.fixture
def explain(version, spawn, cleanup, tmp_path):
    def go(fixed, is_loaded=True):
        packages = BUILD / "conda/service"
        python = packages / version / "bin/python3"
        server = spawn(python, SERVICE / "serve.py", packages / "postgresql", ",".join(fixed))
        cleanup.callback(server.finish)
        (service,) = server.paused()
        load = spawn(python, SERVICE / "load.py", service["port"])
        assert json.loads(load.stdout.read())["requests"]
        if not is_loaded:
            load.finish()
        vmtally("explain", "-p", service["pid"], "-d", 5, "-o", tmp_path / "found.json")
        if is_loaded:
            load.finish()
        return Result(tmp_path / "found.json")
    return go


def faults_in(result):
    return {fault for fault, (kind, words) in FAULTS.items() for one in result["findings"]
            if (one["file"], one["line"], one["kind"]) == (str(STORE), LINES[fault], kind)
            and words in one["text"]}


def test_each_fault_is_named_at_its_own_line(explain):
    assert faults_in(explain(fixed=[])) == set(FAULTS) == set(LINES)


def test_once_they_are_fixed_only_the_calls_that_are_slow_by_nature_are_left(explain):
    result = explain(fixed=FAULTS)
    # One long collection does block the loop, for a small share.
    waits = [one for one in result["findings"] if one["basis"] == "wall" and one["share"] > 0.02]
    assert faults_in(result) == set() and {one["kind"] for one in waits} == {"wait"}
    # On a busy machine, giving a connection back to its pool can rank between these two.
    assert waits[0]["function"] == "fetch" and "fetch_rate" in [one["function"] for one in waits]


def test_without_load_there_is_no_wait_to_name(explain):
    result = explain(fixed=[], is_loaded=False)
    assert [one for one in result["findings"] if one["basis"] == "wall"] == []
    assert result["findings"][0]["function"] == "rank_products" and result["wall"]["idle"] > 5
