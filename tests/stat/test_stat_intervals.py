"""Intervals add up: readings of a running process are never too high, and nothing is lost."""

import json
import random
from collections import Counter

import pytest
from support.collector import vmtally
from support.paths import COLLECTOR
from watching import WITH_WORK

pytestmark = pytest.mark.bpf

PRELUDE = """
import sys, threading, time, vmtally
class A:
    def __init__(self): self.x = 1
class B(A): pass
things = [A(), B()]
def leaf(): pass
def numbers(n): yield from range(n)
def fail(): raise KeyError
"""
STATEMENTS = [
    "leaf()",
    "things[i % 2].x",
    "things[0].__class__ = A",
    "sum(numbers(3))",
    "(i if i % 3 else 0.5) + 1",
    "[A() for _ in range(2)]",
    "try: fail()\n        except KeyError: pass",
    "with vmtally.region(str(i % 3)): leaf()",
    "if i % 1000 == 0: sys._stats_clear()",
    "if i % 500 == 0: exec(compile('leaf()', f'made{i}.py', 'exec'))",
]
SETS = ["events", "line,call", "exceptions,rare", "spec,frames", "opcodes,objects", "vm,py_start"]
KEYS = [None, "function", "line", "line,detail", "process,function"]
VIEWS = [*((SETS[n % len(SETS)], KEYS[n % len(KEYS)]) for n in range(10)),
         ("bytecodes,spec", "stack"), ("events", "thread,stack"), ("bytecodes", "thread,line")]


def random_program(chance, scale):
    functions = [
        f"def work{number}():\n    for i in range({scale * chance.randrange(2000, 8000)}):\n" +
        "".join(f"        {statement}\n" for statement in chance.sample(STATEMENTS, 4))
        for number in range(4)]
    return PRELUDE + "".join(functions) + (
        "threads = [threading.Thread(target=work) for work in (work0, work1)]\n"
        "for thread in threads: thread.start()\n"
        "work2(); time.sleep(0.1); work3()\n"
        "for thread in threads: thread.join()\n")


def spell_out(result, key):
    """A key with its stack's frames, in place of an index that holds only within one result."""
    frames, stack = [], key.get("stack")
    while stack is not None:
        frame, stack = result["stacks"][stack]
        frames.append(result["frames"][frame])
    return json.dumps(key | {"stack": frames})


def add_up(results):
    totals, rows = Counter(), Counter()
    for result in results:
        assert result["exact"], result["warnings"]
        totals.update(result["counts"])
        placed = Counter()
        for row in result["rows"]:
            placed.update(row["counts"])
            rows.update({(spell_out(result, row["key"]), name): count
                         for name, count in row["counts"].items()})
        assert all(count <= result["counts"][name] for name, count in placed.items())
    return +totals, rows


def read_lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


# The long one clears its regions so often that a reading's rows are ahead of its totals at a clear.
@pytest.mark.parametrize("seed, scale", [*((seed, 1) for seed in range(len(VIEWS))), (11, 20)])
def test_intervals_add_up_to_the_single_result(python, script, tmp_path, seed, scale):
    """Two collectors watch one process. The inner one reads it only once it has ended."""
    chance = random.Random(seed)
    program = script(random_program(chance, scale))
    selected, keys = VIEWS[seed]
    view = ["-e", selected, *(["--by", keys] if keys else []), "-f", "json"]
    parts, whole = tmp_path / "parts.jsonl", tmp_path / "whole.json"
    # A third keeps the program's regions apart, which the others must not notice.
    regions = [COLLECTOR, "stat", "-e", "rare", "--regions", "-o", tmp_path / "regions.json", "--"]
    vmtally("stat", *view, "-I", chance.choice([10, 11, 23]), "-o", parts, "--python", python, "--",
            COLLECTOR, "stat", *view, "-o", whole, "--python", python, "--",
            *(regions if seed % 2 else []), python, program)
    intervals = read_lines(parts)
    assert sum(any(result["counts"].values()) for result in intervals) > 1
    assert add_up(intervals) == add_up([json.loads(whole.read_text())])


def test_a_hot_line_is_not_counted_twice_between_intervals(python, tmp_path):
    command = "--", python, "-Sc", "import work; work.set_class(10_000_000)"
    vmtally("stat", "-e", "set_class", "--by", "line", "-I", 10, "-o", tmp_path / "out.jsonl",
            *command, env=WITH_WORK)
    totals, rows = add_up(read_lines(tmp_path / "out.jsonl"))
    assert (totals, list(rows.values())) == ({"rare.set_class": 10_000_000}, [10_000_000])


def test_live_memory_is_a_gauge_of_the_latest_interval(python, script, tmp_path):
    path = tmp_path / "memory.prom"
    vmtally("stat", "-e", "memory", "-I", 50, "-o", path, "--", python, script("""
        import re, sys, time
        def shows_it():
            try: text = open(sys.argv[1]).read()
            except FileNotFoundError: return False
            return re.search(r'"allocated_bytes".* [0-9]{8}', text)
        kept = bytes(20_000_000)
        while not shows_it(): time.sleep(0.05)
        del kept
        time.sleep(0.3)
    """), path)
    lines = path.read_text().splitlines()
    assert "# TYPE vmtally_memory_live_bytes gauge" in lines
    assert sum(int(line.split()[-1]) for line in lines
               if "live_bytes" in line and line[0] != "#") < 5_000_000
