"""The set `time` with each kind of target, and with the other options of stat."""

import json
import time

import pytest

from sample.sampling import BURN, CPU, GC, PERIOD, RATE, is_near, sample
from support import stock
from support.collector import stat, vmtally
from support.process import run
from watching import PROGRAMS, refusal, suspended

pytestmark = pytest.mark.bpf
TIME = "-e", "time", "--rate", RATE
WAITS = BURN + """
from support.guest import pause
pause()
burn(0.1)
pause()
"""


def burnt(result, *keys):
    """The time in burn(), by some other keys."""
    return {key[1:]: ns for key, ns in result.rows(CPU, "function", *keys).items()
            if key[0] == "burn"}


@pytest.mark.parametrize("version", stock.SAMPLED)
def test_a_running_process_and_no_other(version, spawn, attach, script):
    target, bystander = (spawn(stock.find(version).path, script(WAITS)) for _ in range(2))
    for each in target, bystander:
        each.paused()
    collector = attach(*TIME, "--by", "process,function", "-p", target.pid)
    for each in bystander, target:
        each.step()
    times = burnt(collector.stop(), "pid")
    assert times.keys() == {(target.pid,)} and is_near(times[target.pid,], 10**8)


def test_an_idle_process_has_no_time(python, spawn, attach, script):
    target = spawn(python, script(WAITS))
    target.paused()
    result = attach("-e", "time", "--by", "line", "-p", target.pid).stop()
    assert (result["samples"], result.counts.get(CPU, 0), result["warnings"]) == (0, 0, [])


def test_workers_that_were_forked_earlier(shared_python, spawn, attach, script):
    """Their pages of the interpreter's symbols are not in place, until the collector reads them."""
    target = spawn(shared_python, script(BURN + """
import os
from support.guest import pause
ours, theirs = os.pipe()
for _ in range(2):
    if not os.fork():
        os.read(ours, 1), burn(0.5), os._exit(0)
pause()
os.write(theirs, b"go")
os.wait(), os.wait()
"""))
    target.paused()
    collector = attach(*TIME, "--by", "process,function", "-p", target.pid, "--children")
    target.finish()
    result = collector.result()
    workers = [pid for pid, in burnt(result, "pid")]
    assert len(workers) == 2
    assert all(is_near(result.rows(CPU, "pid")[pid], 5 * 10**8) for pid in workers)


def test_short_lives_while_the_collector_is_stopped(box, attach, python, script):
    """It could read nothing from these processes itself."""
    program = script(BURN + """
import os
if os.fork(): os.wait()
burn(0.01)
""")
    collector = box(attach, *TIME, "--by", "process,script,function", "-a")
    with suspended(collector):
        box(run, "sh", "-c",
            f"cd {program.parent}; for i in $(seq 10); do {python} -S program.py; done")
    times = burnt(collector.stop(), "script", "pid")
    assert len(times) == 20 and {name for name, _ in times} == {str(program)}
    assert is_near(sum(times.values()), 2 * 10**8)


def test_a_container_whose_files_we_cannot_see(python, script, tmp_path):
    inside = tmp_path / "inside"
    inside.mkdir()
    program = script(BURN + "burn(0.1)")
    result = sample("process,thread,function", "--", "unshare", "--pid", "--fork", "--mount-proc",
                    "sh", "-c", f"mount -t tmpfs none {inside} && "
                    f"cp -a {python.path.parents[1]}/. {inside} && "
                    f"exec {inside}/bin/python3 {program}")
    [((pid, tid), ns)] = burnt(result, "pid", "tid").items()
    assert tid == 1 != pid and is_near(ns, 10**8)


def test_a_cgroup(box, attach, python, script, new_cgroup):
    (folder, name), program = new_cgroup("inside"), script(BURN + "burn(0.1)")
    collector = box(attach, *TIME, "--by", "cgroup,function", "--cgroup", folder)
    box(run, python, program)
    box(run, "sh", "-c", f"echo $$ >{folder}/cgroup.procs; exec {python} {program}")
    times = burnt(collector.stop(), "cgroup")
    assert times.keys() == {(name,)} and is_near(times[name,], 10**8)


def test_a_sleeper_that_joins_a_cgroup(box, attach, spawn, python, script, new_cgroup):
    folder, _ = new_cgroup("inside")
    collector = box(attach, "-e", "waits", "--by", "function", "--cgroup", folder)
    target = box(spawn, python, script("import os, support.guest as g; g.pause(os.getpid())"))
    box(run, "sh", "-c", f"echo {target.paused()} >{folder}/cgroup.procs")
    time.sleep(0.3)
    assert collector.stop().rows("wait.ns", "function")["pause"] > 10**8
    target.close()


def test_only_the_time_inside_a_cgroup_is_due(box, attach, python, script, new_cgroup):
    (inside, _), (outside, _) = new_cgroup("inside"), new_cgroup("outside")
    collector = box(attach, *TIME, "--by", "function", "--cgroup", inside)
    box(run, python, script(BURN + f"""
for folder in ["{outside}", "{inside}"] * 10:
    with open(folder + "/cgroup.procs", "w") as members: members.write("0")
    burn(0.02)
"""))
    result = collector.stop()
    assert result["warnings"] == [] and result["processes"] == 1
    assert is_near(result.counts[CPU], 2e8)
    assert is_near(result.rows(CPU, "function")["burn"], 2e8)


def test_processes_are_those_that_run_python_even_idly(python, spawn, attach, script):
    target = spawn(python, script("""
        import os, subprocess, time
        from support.guest import pause
        subprocess.Popen(["sleep", "1000"])
        for _ in range(3):
            os.fork() or time.sleep(1000)
        pause()
        os.fork() or os._exit(0)
        os.wait()
        pause()
    """))
    target.paused()
    collector = attach("-e", "time", "--rate", 1, "-p", target.pid, "--children")
    target.step()
    assert collector.stop()["processes"] == 5


def test_a_program_that_loads_python_later(shared_python, script, tmp_path):
    run("cc", "-o", tmp_path / "host", PROGRAMS / "host.c", "-ldl")
    result = sample("function", "--", tmp_path / "host", shared_python.probes, shared_python,
                    script(BURN + "burn(0.1)"))
    assert is_near(result.rows(CPU, "function")["burn"], 10**8)


def test_exec_into_another_version(python, script):
    other = stock.find("3.12").path
    second = script(BURN + "burn(0.1)", "second.py")
    first = script(BURN + f"import os; burn(0.1); os.execv('{other}', ['python', '{second}'])")
    result = sample("script,function", "--", python, first)
    assert burnt(result, "script", "file").keys() == {(str(first),) * 2, (str(second),) * 2}
    assert result["processes"] == 1 and len(result["interpreters"]) == 2


@pytest.mark.parametrize("words", [
    ["program.py", "-c"], ["-BX", "utf8", "-Wignore", "--", "./program.py"], ["-Bmprogram"],
    ["--check-hash-based-pycs", "never", "-m", "program"], ["-c", "import program"], ["-"], [],
    ["spawns.py"]], ids=" ".join)
def test_beside_counts_in_the_same_rows(words, python, script, tmp_path):
    source = BURN + "def main():\n burn(0.02)\n class A: pass\n A().__class__ = A\nmain()\n"
    script(source)
    script("""
        import multiprocessing
        if __name__ == "__main__":
            multiprocessing.set_start_method("spawn")
            multiprocessing.Process(target=exec, args=["import program"]).start()
    """, "spawns.py")
    result = stat("-e", "time,rare.set_class", "--rate", RATE, "--by", "script,function", "--",
                  python, *words, cwd=tmp_path, input=source)
    assert result["exact"] and "rare.set_class" not in result["estimated"]
    counted = {key[1:] for key in result.rows("rare.set_class", "function", "script", "file")
               if key[0] == "main"}
    assert burnt(result, "script", "file").keys() == counted != set()
    assert len(result["interpreters"]) == 1


def test_intervals_add_up(python, script, tmp_path):
    vmtally("stat", *TIME, "-I", 20, "-f", "json", "-o", tmp_path / "out", "--by", "function", "--",
            python, script(BURN + "burn(0.2)"))
    results = [json.loads(line) for line in (tmp_path / "out").read_text().splitlines()]
    assert all(each["samples"] * PERIOD == each["counts"].get(CPU, 0) for each in results)
    times = [row["counts"][CPU] for each in results for row in each["rows"]
             if row["key"]["function"] == "burn"]
    assert len(times) > 1 and is_near(sum(times), 2 * 10**8)


def test_samples_that_find_no_room_are_counted(python, spawn, attach, script):
    target = spawn(python, script(WAITS.replace("burn(0.1)", """
def down(depth): return down(depth - 1) if depth else burn(0.5)
down(500)""")))
    target.paused()
    collector = attach(*TIME, "--by", "stack", "-p", target.pid)
    with suspended(collector):
        target.step()
    result = collector.stop()
    assert is_near(result.counts[CPU], 5 * 10**8)
    assert result["unattributed"][CPU] == result["lost_samples"] * PERIOD > 0
    assert "fell behind" in result["warnings"][0]


def test_only_what_is_named_is_sampled(python, script):
    program = script(BURN + "burn(0.1)")
    for words in "all", "*":
        assert not stat("-e", words, "--", python, "-c", "pass").get("estimated")
    assert stat("-e", GC, "--", python, program)["estimated"] == [GC]
    usual = stat("-e", "TIME", "--", python, program)
    assert usual.counts[CPU] == usual["samples"] * (10**9 // 199)
    assert vmtally("list", "-e", "time.g*").stdout.split() == ["time.gil_ns", GC]


@pytest.mark.parametrize("words, reason", [
    (("stat", "--rate", 99), "add -e time"),
    (("stat", "-e", "time", "--rate", 0), "--rate"),
    (("stat", "-e", "time.cpu"), "did you mean 'time.cpu_ns'"),
    (("trace", "-e", "time"), "time"),
])
def test_refusals(words, reason):
    assert reason in refusal(vmtally(*words, "--", "true", status=2))


def test_a_process_that_is_no_python(spawn):
    sleeper = spawn("sleep", 1000)
    assert "not CPython" in refusal(vmtally("stat", "-e", "time", "-p", sleeper.pid, status=1))


def test_a_python_that_cannot_be_read_is_named(python, spawn, script, tmp_path):
    old = stock.unreadable(tmp_path)
    target = spawn(old, script(WAITS))
    target.paused()
    assert "3.9 to 3.15" in refusal(vmtally("stat", "-e", "time", "-p", target.pid, status=1))
    program = script(BURN + "burn(0.05)")
    assert "3.9 to 3.15" in refusal(vmtally("stat", *TIME, "--", old, program, status=125))
    result = sample("process", "--", "sh", "-c", f"{old} {program}; {python} {program}")
    assert len(result.rows(CPU, "pid")) == 2 and is_near(result["lost_samples"] * PERIOD, 6e7)
    assert not result["exact"]
    assert ["version is 3.11.0a1" in each for each in result["warnings"]] == [1]


def test_a_command_gets_no_agent():
    result = sample("line", "--", stock.find("3.14").path, "-c",
                    "print('/vmtally.so' in open('/proc/self/maps').read())")
    assert result.stdout == "False\n"


@pytest.mark.parametrize("rate, seconds", [(RATE, 0.1), (50, 2)], ids=["fast", "slow"])
def test_beside_the_agent(script, rate, seconds):
    result = stat("-e", "time,py_start", "--rate", rate, "--by", "script,function", "--",
                  stock.find("3.14").path, script(BURN + f"burn({seconds})"))
    [counts] = [row["counts"] for row in result["rows"] if row["key"].get("function") == "burn"]
    assert counts["event.py_start"] == 1 and is_near(counts[CPU], seconds * 10**9, 10**9 // rate)


def test_the_interpreter_refuses_to_sample_itself(python):
    assert "vmtally stat -e time" in run(python, "-c", "pass", env={"VMTALLY": "time"},
                                         status=None).stderr
    assert "vmtally stat -e time" in run(python, "-c", "import vmtally; vmtally.start('time')",
                                         status=1).stderr
