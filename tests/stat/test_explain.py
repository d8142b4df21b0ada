"""explain on real programs. Each problem is given a known part of the CPU time."""

import json

import pytest

from support import stock
from support.collector import Result, vmtally

pytestmark = pytest.mark.bpf

# A comment marks the line that a finding should name. Each function gets the same CPU time, but
# most of that can go to counting, which is in no share. So the arguments name those that need
# more, to stay well above the 2% that a finding takes. No step is a long call of C, which
# would make a burst overrun.
PLANTED = """
    import collections, gc, sys, time
    class Item:
        def __init__(self): self.a = self.b = self.c = 1
    ITEMS = [type(f"Item{number}", (Item,), {})() for number in range(8)] * 500
    LIST, kept = list(range(2000)), []
    def exceptions():
        for key in range(1000):
            try: {}[key]  # exceptions
            except KeyError: pass
    def specialization():
        for x in ITEMS: x.a, x.b, x.c, x.a, x.b, x.c, x.a, x.b, x.c  # specialization
    def allocation():
        for _ in range(100): bytearray(1_000_000)  # allocation
    def imports():
        for _ in range(1000): from collections import abc  # imports
    def class_creation():
        for _ in range(10): collections.namedtuple("Row", "a b c")  # class_creation
    def collect():
        kept.append([[] for _ in range(20_000)]); del kept[:-20]  # gc
    def search():
        return -1 in LIST  # hot_line
    for step in exceptions, specialization, allocation, imports, class_creation, collect, search:
        until = time.thread_time() + (1.2 if step.__name__ in sys.argv else 0.3)
        while time.thread_time() < until: step()
"""
MARKED = {line.rpartition("# ")[2]: number
          for number, line in enumerate(PLANTED.splitlines()) if "# " in line}

SPIN = """
    import threading, time
    def spin():
        while True: pass
    threading.Thread(target=spin, name="hog", daemon=True).start()
    print("null", flush=True)
    while True: time.sleep(0.001)
"""


@pytest.fixture
def explain(tmp_path):
    def go(*words, **options):
        done = vmtally("explain", "--rate", 1000, "-o", tmp_path / "found.json", *words, **options)
        result = Result(tmp_path / "found.json", done.stdout, done.stderr)
        # On a loaded machine any program waits, for a CPU.
        result["notes"] = [note for note in result["notes"]
                           if "no CPU to run on" not in note and "CPU quota" not in note]
        return result
    return go


def places(result):
    return {(one["kind"], one["line"]) for one in result["findings"]}


def test_each_problem_is_named_at_its_line(python, script, explain):
    result = explain("--", python, script(PLANTED), "specialization")
    assert places(result) >= set(MARKED.items())
    assert result["exact"] and result["notes"] == []


@pytest.mark.parametrize("version", stock.VERSIONS)
def test_the_agent_finds_all_but_misses_and_says_so(version, script, explain):
    result = explain("--", stock.find(version), script(PLANTED), "exceptions")
    lacking = {"specialization"} | ({"gc"} if version == "3.14t" else set())
    assert places(result) >= {place for place in MARKED.items() if place[0] not in lacking}
    assert "missed: specialization" in result["notes"][0]


def test_a_python_without_the_agent_gives_time_alone(script, explain):
    result = explain("--", stock.find("3.13"), "-I", script(PLANTED))
    assert places(result) >= {(kind, MARKED[kind])
                              for kind in ("imports", "class_creation", "gc", "hot_line")}
    assert result["notes"][0].startswith("Nothing was counted inside")


def test_a_running_process_that_cannot_take_the_agent_is_still_sampled(script, spawn, explain):
    child = spawn(stock.find("3.13"), script(SPIN))
    child.stdout.read()
    result = explain("-p", child.pid, "-d", 1)
    assert [result["findings"][0][key] for key in ("kind", "function")] == ["gil", "spin"]
    assert "vmtally preload" in result["warnings"][0]


@pytest.mark.parametrize("options, text", [
    ([], "Other threads wait while this function holds"),
    (["--deep"], "MainThread waits most while hog holds")])
def test_a_hog_is_named(options, text, python, script, spawn, explain):
    child = spawn(python, script(SPIN))
    child.stdout.read()
    result = explain(*options, "-p", child.pid, "-d", 1)
    finding, *others = result["findings"]
    assert (finding["kind"], finding["function"], finding["line"]) == ("gil", "spin", 3)
    assert finding["text"].startswith(text)
    assert 0.3 < finding["seconds"] / result["seconds"] <= 1.1  # it sleeps 1 ms, and waits 5
    assert [one["kind"] for one in others].count("gil") == 0


def test_the_command_keeps_its_output_and_its_status(python):
    done = vmtally("explain", "-f", "json", "--", python, "-c", "print(1); exit(7)", status=7)
    assert done.stdout == "1\n" and "few samples" in json.loads(done.stderr)["notes"][0]


def test_a_command_without_python_is_a_failure():
    assert "nothing was counted" in vmtally("explain", "--", "true", status=125).stderr


@pytest.mark.parametrize("host", ["vm", "agent"])
def test_threads_that_have_ended_cost_nothing(host, python, script, explain):
    """A thread for each request, each of which reaches a few hundred stacks."""
    python = python if host == "vm" else stock.find("3.13").path
    result = explain("--deep", "--", python, script("""
        import threading
        def descend(depth):
            try: {}[depth]
            except KeyError: return depth and (descend(depth - 1),
                                               descend(depth - 1))
        for _ in range(1500):
            thread = threading.Thread(target=descend, args=[7])
            thread.start(), thread.join()
    """))
    origins = result.rows("exception.origin", "detail")
    assert origins["KeyError"] >= 1500 * 255 and "exception.origin" not in result["unattributed"]
    threads = result.rows("exception.origin", "tid", "thread")
    assert len(threads) < 20 and threads[0, "Thread-N (descend)"] > 1400 * 255
    assert ("exceptions", 3) in places(result)
