"""What a pystats or DXPAIRS build offers to Python code."""

import os

import pytest

from support.collector import stat
from support.paths import PYSTATS_PYTHON, ROOT, STOCK_PYTHON
from support.process import run, run_json
from vm.dumps import parse_dump

TICKS = "opcode[MATCH_MAPPING].execution_count"
PRELUDE = """
from sys import _stats_on as on, _stats_off as off, _stats_clear as clear, _stats_dump as dump
def tick(times):
    for _ in range(times):
        match None:
            case {}: pass
"""
# A program, and the ticks in each of the dumps that it leaves.
SEQUENCES = {
    "off-at-exit": ("tick(1); on(); tick(10); off(); tick(100)", [10]),
    "on-at-exit": ("tick(1); on(); tick(10)", [10]),
    "twice": ("on(); tick(1); off(); tick(10); on(); on(); tick(100); off()", [101]),
    "clear-between": ("on(); tick(1); off(); clear(); on(); tick(10); off(); tick(100)", [10]),
    "clear-while-on": ("on(); tick(1); clear(); tick(10); off()", [10]),
    "dump-then-clear": ("on(); tick(1); dump(); tick(10); clear(); tick(100); off()", [1, 100]),
    "all-cleared": ("on(); tick(1); off(); clear()", []),
    "never-on": ("tick(1); off(); assert dump() is False", []),
}


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "dumps").mkdir()
    return tmp_path / "dumps"


def dumped_ticks(folder):
    return sorted(parse_dump(path.read_text()).get(TICKS, 0) for path in folder.iterdir())


@pytest.mark.parametrize("name", SEQUENCES)
def test_dumps_hold_only_what_was_measured(python, folder, name):
    program, ticks = SEQUENCES[name]
    done = run(python, "-c", PRELUDE + program, env={"VMTALLY_DIR": folder})
    assert (dumped_ticks(folder), done.stderr) == (ticks, "")


@pytest.mark.bpf
@pytest.mark.parametrize("name", SEQUENCES)
def test_a_collector_keeps_to_the_same_regions(python, folder, name):
    program, ticks = SEQUENCES[name]
    result = stat("-e", "vm", "--regions", "--", python, "-c", PRELUDE + program,
                  env={"VMTALLY_DIR": folder})
    assert result.counts.get("opcode.MATCH_MAPPING", 0) == sum(ticks)


@pytest.mark.parametrize("options, variables", [(["-X", "pystats"], {}), ([], {"PYTHONSTATS": 1})])
def test_counting_from_start_up(python, folder, options, variables):
    run(python, *options, "-c", PRELUDE + "tick(7)", env=variables | {"VMTALLY_DIR": folder})
    dump, = (parse_dump(path.read_text()) for path in folder.iterdir())
    assert dump[TICKS] == 7 and dump["opcode[IMPORT_NAME].execution_count"] > 10


def test_the_config_reports_the_option(python):
    program = "import _testinternalcapi as t; print(int(t.get_configs()['config']['_pystats']))"
    assert [run_json(python, *options, "-c", program) for options in ([], ["-Xpystats"])] == [0, 1]


def test_forked_children_dump_only_their_own(python, folder):
    run(python, "-c", PRELUDE + """
import os
on(); tick(1000)
for _ in range(4):
    if os.fork() == 0:
        tick(500)
        break
    os.wait()
""", env={"VMTALLY_DIR": folder})
    assert dumped_ticks(folder) == [500, 500, 500, 500, 1000]


@pytest.mark.parametrize("options, program", [([], PRELUDE + "on(); tick(1); off()"),
                                              (["-Xvmtally=rare"], "pass")], ids=["dump", "result"])
def test_files_are_created_exclusively_under_new_names(python, folder, tmp_path, options, program):
    """Names cannot be foreseen, so the flags show that a planted link would not be followed."""
    log, target = tmp_path / "log", tmp_path / "precious"
    target.write_text("untouched")
    names = set()
    for _ in range(2):
        run("strace", "-o", log, "-y", "-e", "trace=%file", python, *options, "-c", program,
            env={"VMTALLY_DIR": folder})
        created, = (line for line in log.read_text().splitlines() if "O_CREAT" in line)
        assert str(folder) in created and "O_EXCL" in created
        name, = set(os.listdir(folder)) - names
        names.add(name)
        (folder / name).unlink()
        (folder / name).symlink_to(target)
    assert target.read_text() == "untouched"


def test_specialization_stats_equal_the_pystats_builds(python, script):
    program = script("""
        import _opcode, json, sys
        from vm.guests import misses
        sys._stats_on()
        misses.run(1)
        sys._stats_off()
        families = _opcode.get_specialization_stats()
        sys._stats_clear()
        for family in families.values():
            assert type(family["failure_kinds"]) is tuple and family.pop("deopt") >= 0
        print(json.dumps(families))
    """)
    assert run_json(python, program) == run_json(PYSTATS_PYTHON, program)


def test_there_are_no_specialization_stats_before_counting(python):
    program = "import _opcode; print(_opcode.get_specialization_stats())"
    assert run(python, "-c", program).stdout == run(STOCK_PYTHON, "-c", program).stdout


def test_getdxp_counts_since_the_previous_call(python, script):
    first, second, third, names = run_json(python, script(PRELUDE + """
import json, sys, vmtally
tick(1)
first = sys.getdxp()
tick(10)
second = sys.getdxp()
tick(100)
print(json.dumps([first, second, sys.getdxp(), vmtally.opname]))
"""))
    match, constant = names.index("MATCH_MAPPING"), names.index("LOAD_CONST")
    assert first == [[0] * 256] * 257
    for (*pairs, singles), ticks in (second, 10), (third, 100):
        assert pairs[constant][match] == singles[match] == ticks
        assert singles == [sum(column) for column in zip(*pairs)]
    assert third[-1][names.index("FOR_ITER_RANGE")] == 101


def test_the_getdxp_example_names_specialized_forms(python, script):
    program = script("""
        def halve(value):
            for _ in range(1_000_000):
                value * 0.5
        halve(1.0)
    """)
    rows = [line.split() for line in
            run(python, ROOT / "docs/examples/common_pairs.py", program).stdout.splitlines()]
    counts = {" ".join(row[2:]): int(row[0].replace(",", "")) for row in rows if row}
    # The first of the million runs before the instruction is specialized.
    assert counts["BINARY_OP_MULTIPLY_FLOAT"] == 999_999
    assert counts["BINARY_OP_MULTIPLY_FLOAT POP_TOP"] == 999_999
