"""The vmtally module, -X vmtally and VMTALLY: counting without a collector."""

import json
import os
import re

import pytest

from support.collector import stat, vmtally
from support.process import run, run_json

TICKS = """
    import json, sys, vmtally
    def tick(times):
        for _ in range(times):
            match None:
                case {}: pass
    def ticks():
        return vmtally.counts().get("opcode.MATCH_MAPPING", 0)
"""


def test_start_stop_and_clear(python, script):
    assert run_json(python, script(TICKS + """
    seen = [vmtally.counts()]
    tick(1)
    vmtally.start("opcodes"); tick(10); seen.append(ticks())
    vmtally.stop(); tick(100); seen.append(ticks())
    vmtally.start("opcodes"); tick(1000); seen.append(ticks())
    vmtally.clear(); seen.append(ticks())
    tick(10_000); vmtally.stop(); seen.append(ticks())
    vmtally.clear(); seen.append(ticks())
    print(json.dumps(seen))
    """)) == [{}, 10, 10, 1010, 0, 10_000, 0]


def test_counts_has_what_was_selected_and_no_more(python, script):
    assert run_json(python, script(TICKS + """
    vmtally.start("PY_START, set_bases,opcode.MATCH_*")
    tick(3); tick(4)
    vmtally.stop()
    print(json.dumps(vmtally.counts()))
    """)) == {"event.py_start": 2, "rare.set_bases": 0, "opcode.MATCH_MAPPING": 7}


def test_a_forked_child_starts_from_zero(python, script):
    assert run(python, script(TICKS + """
    import os
    vmtally.start("opcodes"); tick(100)
    if os.fork() == 0:
        tick(5)
    else:
        os.wait()
    print(ticks())
    """)).stdout == "5\n100\n"


@pytest.mark.parametrize("call, error", [
    ("start('py_strat')", "ValueError: .*py_start"),
    ("start('')", "ValueError"),
    ("start('rare\\0')", "ValueError"),
    ("start('rare,' * 10_000)", "ValueError"),
    ("start(7)", "TypeError"),
    ("region(None)", "TypeError"),
])
def test_bad_arguments_raise(python, call, error):
    assert re.search(error, run(python, "-c", f"import vmtally; vmtally.{call}", status=1).stderr)


def test_opname_has_the_specialized_forms(python):
    names, known = run_json(python, "-c", """
import dis, json, vmtally
print(json.dumps([vmtally.opname, dis._all_opmap]))
""")
    assert len(set(names)) == 256
    assert all(names[number] == name for name, number in known.items() if number < 256)


FROM_START_UP = {"option": (["-X", "vmtally=opcodes,py_start"], {}),
                 "variable": ([], {"VMTALLY": "opcodes,py_start"})}


@pytest.mark.parametrize("how", FROM_START_UP)
def test_counting_from_start_up_writes_a_result(python, script, tmp_path, how):
    options, variables = FROM_START_UP[how]
    program = script(TICKS + "    tick(1234)\n")
    for _ in range(2):
        done = run(python, *options, program, env=variables | {"VMTALLY_DIR": tmp_path})
        assert done.stderr == ""
    results = list(tmp_path.glob("*.json"))
    assert len(results) == 2
    total = json.loads(vmtally("report", "-f", "json", *results).stdout)
    assert total["counts"]["opcode.MATCH_MAPPING"] == 2468
    assert total["counts"]["event.py_start"] > 1000, "start-up is counted"
    assert (total["processes"], total["exact"]) == (2, True)


def test_without_a_folder_a_table_goes_to_stderr(python, script):
    done = run(python, "-X", "vmtally=opcodes", script(TICKS + "    tick(987)\n"))
    assert done.stdout == ""
    assert re.search(r"987\s+opcode.MATCH_MAPPING|opcode.MATCH_MAPPING\s+987", done.stderr)


def test_a_missing_folder_loses_nothing(python, script, tmp_path):
    done = run(python, "-X", "vmtally=opcodes", script(TICKS + "    tick(987)\n"),
               env={"VMTALLY_DIR": tmp_path / "absent"})
    assert "absent" in done.stderr and "opcode.MATCH_MAPPING" in done.stderr


def test_an_unknown_set_is_refused_at_start_up(python):
    done = run(python, "-X", "vmtally=opcodez", "-c", "print('ran')", status=2)
    assert done.stdout == "" and "opcodes" in done.stderr


def test_isolated_mode_ignores_the_variable(python):
    assert run(python, "-I", "-B", "-c", "pass", env={"VMTALLY": "opcodes"}).stderr == ""


def test_no_privileges_are_needed(python):
    drop = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"] if os.geteuid() == 0 else []
    done = run(*drop, python, "-X", "vmtally=py_start", "-c",
               "print([line for line in open('/proc/self/status') if 'CapEff' in line])")
    assert "0000000000000000" in done.stdout and "event.py_start" in done.stderr


REGIONS = TICKS + """
    tick(1)
    with vmtally.region("load"):
        tick(10)
        with vmtally.region("parse"):
            tick(100)
        tick(1000)
    try:
        with vmtally.region("parse"):
            tick(10_000)
            raise KeyError
    except KeyError:
        tick(100_000)
    print("done")
"""


def test_regions_do_nothing_when_nothing_counts(python, script):
    done = run(python, script(REGIONS))
    assert (done.stdout, done.stderr) == ("done\n", "")


@pytest.mark.bpf
def test_regions_divide_a_collectors_counts(python, script):
    result = stat("-e", "opcodes", "--by", "region", "--", python, script(REGIONS))
    assert result.rows("opcode.MATCH_MAPPING", "region") == {"load": 1010, "parse": 10_100}
    assert result.counts["opcode.MATCH_MAPPING"] == 11_110
