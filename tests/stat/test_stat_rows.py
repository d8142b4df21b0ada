"""Regions, keys, and what a result says when it falls short."""

import json
import signal

import pytest
from support.collector import stat, vmtally, wait_until_counting
from support.paths import COLLECTOR
from watching import SET_CLASS, WITH_WORK, block_address, exact, refusal, status_field


@pytest.mark.bpf
@pytest.mark.parametrize("steps, inside", [
    ("on(); set_class(5); off()", 5),
    ("on(); set_class(5); off(); clear(); on(); set_class(30); off()", 30),
    ("on(); set_class(5); dump(); set_class(30); clear(); set_class(200); off()", 205),
    ("on(); set_class(5); off(); os.waitpid(in_child(set_class, 9), 0); os._exit(0)", 5),
])
def test_only_the_measured_region_counts(python, tmp_path, steps, inside):
    program = (
        "from sys import _stats_on as on, _stats_off as off\n"
        "from sys import _stats_clear as clear, _stats_dump as dump\n"
        f"from work import *\nset_class(1000)\n{steps}\nset_class(1000)")
    result = stat("--regions", "-e", "set_class", "--by", "function", "--", python, "-c", program,
                  env=WITH_WORK | {"VMTALLY_DIR": tmp_path})
    assert exact(result) == inside
    assert result.rows(SET_CLASS, "function") == {"set_class": inside}


@pytest.mark.bpf
def test_a_run_without_a_region_says_so(python):
    assert "no region was entered" in stat("--regions", "--", python, "-Sc", "pass")["warnings"][0]


@pytest.mark.bpf
def test_a_clear_takes_nothing_from_a_collector_without_regions(python, puppet, attach):
    target = puppet(python)
    attach("-p", target.pid, "--regions", "--by", "function")
    target.do("sys._stats_on() or set_class(100)")
    collector = attach("-p", target.pid, "--by", "function")
    target.do("set_class(5) or sys._stats_clear() or set_class(30)")
    result = collector.stop()
    assert (exact(result), result.rows(SET_CLASS, "function")) == (35, {"set_class": 35})


@pytest.mark.bpf
def test_an_open_region_counts_while_another_interpreter_changes_its_own(
        python, script, spawn, attach):
    target = spawn(python, script("""
        import _interpreters, os, threading, vmtally, work
        from support.guest import pause
        ready, tell = os.pipe()
        restless = f'''if True:
            import os, vmtally
            os.write({tell}, b"!")
            while True:
                with vmtally.region("brief"): pass'''
        threading.Thread(target=_interpreters.exec, args=(_interpreters.create(), restless)).start()
        os.read(ready, 1)
        with vmtally.region("long"):
            while True:
                pause(None)
                work.set_class(1000)
        """), env=WITH_WORK)
    target.paused()
    collectors = []
    for _ in range(3):
        collectors.append(attach("-p", target.pid, "-e", "set_class,opcodes", "--regions"))
        target.step()
    assert [exact(collector.stop()) for collector in collectors] == [3000, 2000, 1000]


@pytest.mark.bpf
def test_process_keys_apply_to_counters_that_have_no_place(python, script):
    program = script("""
        import gc, vmtally, work
        for name, times in ("small", 2), ("large", 5):
            with vmtally.region(name):
                work.set_class(times)
                for _ in range(times):
                    import gc
        """)
    result = stat("-e", "set_class,opcode.IMPORT_NAME", "--by", "script,region,line,detail", "--",
                  python, program, env=WITH_WORK)
    for counter, function in (SET_CLASS, "set_class"), ("opcode.IMPORT_NAME", None):
        assert result.rows(counter, "script", "region", "function") == {
            (str(program), "small", function): 2, (str(program), "large", function): 5}
    assert not any(result["unattributed"].values())


@pytest.mark.bpf
@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_workers_take_their_parents_script(python, script, method):
    other = script("import work; work.set_class(100)", "other.py")
    program = script("""
        import multiprocessing, subprocess, sys, work
        if __name__ == "__main__":
            worker = multiprocessing.get_context(sys.argv[1]).Process(
                target=work.set_class, args=(7,))
            worker.start()
            worker.join()
            subprocess.run([sys.executable, sys.argv[2]])
        """)
    result = stat("-e", "set_class", "--by", "script", "--", python, program, method, other,
                  env=WITH_WORK)
    assert result.rows(SET_CLASS, "script") == {str(program): 7, str(other): 100}


MANY_FUNCTIONS = """if True:
    import os, sys, work
    for number in range(int(sys.argv[1])):
        code = work.set_class.__code__.replace(co_qualname=f"{number:02000}")
        type(work.set_class)(code, vars(work))(1)"""


@pytest.mark.bpf
def test_rows_that_do_not_fit_are_unattributed(python):
    result = stat("-e", "set_class", "--by", "function", "--", python, "-c", MANY_FUNCTIONS, 25000,
                  env=WITH_WORK)
    unattributed = result["unattributed"][SET_CLASS]
    assert exact(result) == 25000
    assert 0 < unattributed == 25000 - len(result["rows"])
    assert "more rows than fit" in result["warnings"][0]


@pytest.mark.bpf
def test_the_row_cache_grows_again_after_another_collector(python, script, spawn, attach):
    """One that stayed small would send every hit the slow way. It takes 64 bytes a site or more."""
    target = spawn(python, script("""
        import work
        from support.guest import pause
        functions = [type(work.leaf)(work.leaf.__code__.replace(co_qualname=str(number)), {})
                     for number in range(40_000)]
        while True:
            pause(None)
            for function in functions:
                function()
        """), env=WITH_WORK)

    def kilobytes_after_a_round():
        target.step()
        return int(status_field(target.pid, "VmSize").split()[0])

    target.paused()
    attach("-p", target.pid, "-e", "py_start", "--by", "function")
    before = kilobytes_after_a_round()
    other = attach("-p", target.pid, "-e", "py_start", "--by", "detail")
    target.step()
    other.stop()
    assert before - kilobytes_after_a_round() < 40_000 * 32 / 1024


@pytest.mark.bpf
def test_a_full_buffer_is_reported(python):
    result = stat("-e", "set_class", "--by", "function", "--buffer", 1, "--",
                  python, "-c", MANY_FUNCTIONS, 5000, env=WITH_WORK)
    assert not result["exact"]
    assert any("raise --buffer" in warning for warning in result["warnings"])


@pytest.mark.bpf
def test_ended_processes_give_their_room_back(python, puppet, spawn):
    """Together, their snapshots are several times the buffer."""
    parent = puppet(python)
    collector = spawn(COLLECTOR, "stat", "-p", parent.pid, "--children", "--buffer", 1,
                      "-I", 10, "-f", "json")
    wait_until_counting(collector)
    total = 0
    for goal in range(40, 280, 40):
        parent.do("[os.waitpid(in_child(set_class, 1), 0) for _ in range(40)]")
        while total < goal:
            result = json.loads(collector.stdout.read())
            assert result["exact"], result["warnings"]
            total += result["counts"][SET_CLASS]
    assert total == 240


@pytest.mark.bpf
def test_lost_notices_are_reported(python, puppet, attach):
    parent = puppet(python)
    collector = attach("-p", parent.pid, "--children")
    collector.suspend()
    parent.do("exec('for _ in range(9000):\\n try: os.execv(\"/\", [\"x\"])\\n except OSError: 0')")
    collector.signal(signal.SIGCONT)
    result = collector.stop()
    assert not result["exact"] and "fell behind" in result["warnings"][0]


@pytest.mark.bpf
def test_lost_notices_leave_no_pages_in_the_buffer(python, puppet, spawn):
    parent = puppet(python)
    collector = spawn(COLLECTOR, "stat", "-p", parent.pid, "--children", "-e", "set_class",
                      "--buffer", 1, "-I", 20, "-f", "json")
    wait_until_counting(collector)
    intervals = map(json.loads, iter(collector.stdout.read, None))
    child = "os.waitpid(in_child(lambda: set_class(7)), 0)"
    collector.suspend()
    parent.do("exec('for _ in range(9000):\\n try: os.execv(\"/\", [\"x\"])\\n except OSError: 0')")
    parent.do(f"[{child} for _ in range(200)]")
    collector.signal(signal.SIGCONT)
    assert any("fell behind" in str(interval["warnings"]) for interval in intervals)
    assert any(interval["exact"] for interval in intervals)
    collector.suspend()
    parent.do(child)
    collector.signal(signal.SIGCONT)
    later = next(each for each in intervals if each["counts"][SET_CLASS] or not each["exact"])
    assert later["exact"] and later["counts"][SET_CLASS] == 7, later["warnings"]


@pytest.mark.bpf
@pytest.mark.parametrize("offset, value", [
    (12, 0xFFFFFFFF), (12, 200), (784, 0xFFFFFFF0), (784, 200), (4100, 12), (0, 0), (40, 1),
], ids=["huge", "short", "huge-segment", "short-segment", "record", "magic", "moving"])
def test_an_overwritten_block_is_reported(python, puppet, attach, offset, value):
    target = puppet(python)
    collector = attach("-p", target.pid)
    target.do("set_class(1)")
    with open(f"/proc/{target.pid}/mem", "r+b", 0) as mem:
        mem.seek(block_address(target.pid, python) + offset)
        mem.write(value.to_bytes(4, "little"))
    target.signal(signal.SIGKILL)
    result = collector.result()
    assert not result["exact"] and str(target.pid) in result["warnings"][0]


@pytest.mark.bpf
def test_events_with_specialization_counters_get_a_warning(python):
    assert stat("-e", "exceptions,spec", "--", python, "-Sc", "pass")["warnings"] == []
    result = stat("-e", "call,spec", "--", python, "-Sc", "pass")
    assert result["exact"] and "undo specialization" in result["warnings"][0]


@pytest.mark.parametrize("arguments, words", [
    ("", "no target"),
    ("-a -p 1", "more than one target"),
    ("-p 1 -- true", "more than one target"),
    ("--children -a", "--children needs -p"),
    ("-p 1,x", "not 'x'"),
    ("-p 0", "not '0'"),
    ("-p ,", "one or more"),
    ("-p 1 --python python3", "no use with -p alone"),
    ("-p 1 -d 0", "-d takes"),
    ("-p 1 -d nan", "-d takes"),
    ("-p 1 -I 1", "-I takes"),
    ("-p 1 -I 100 -f html", "cannot hold intervals"),
    ("-p 1 -I 100 --regions", "-I"),
    ("-p 1 --by region --per-event", "drop --per-event"),
    ("-p 1 --by line --per-event", "process, cgroup and script only"),
    ("-p 1 --label name", "NAME=VALUE"),
    ("-p 1 -e py_strat", "py_start"),
])
def test_wrong_usage_gets_one_message(arguments, words):
    assert words in refusal(vmtally("stat", *arguments.split(), status=2))


def test_an_unknown_command_is_wrong_usage():
    assert "unknown command 'stats'" in refusal(vmtally("stats", status=2))
    assert "stat " in vmtally("--help").stdout
