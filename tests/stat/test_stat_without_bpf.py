"""Counting a COMMAND without privileges, on the patched VM and on each stock version."""

import json
import shutil
import signal
from pathlib import Path

import pytest
from agent.driving import doing, exact, ticks_in
from support import stock
from support.collector import Result, stat, vmtally
from support.paths import COLLECTOR
from support.privileges import UNPRIVILEGED
from support.process import run
from watching import PROGRAMS, suspended, warned

BY_FUNCTION = "-e", "py_start", "--by", "function"
NOTE = "vmtally: BPF is not in use, so each process hands over its own counts\n"
EVERY_HOST = pytest.mark.parametrize("host", ["patched", *stock.VERSIONS], indirect=True)


@pytest.fixture(params=["patched", "3.14"])
def host(request, new_python):
    return new_python() if request.param == "patched" else stock.find(request.param)


def count(*words, **options):
    result = stat(*words, under=UNPRIVILEGED, **options)
    assert result.stderr.count(NOTE) == 1
    return result


def ticks_so_far(result):
    return result.rows("event.py_start", "function").get("tick", 0)


def rows_of(result):
    """With each stack spelled out, as their numbers depend on which process ended first."""
    return sorted(result.formatted("csv").splitlines())


@EVERY_HOST
def test_stacks_and_regions_through_fork_and_exec(host):
    command = "--", host, PROGRAMS / "family.py"
    result = count("-e", "py_start", "--by", "stack", *command)
    assert result.stderr == NOTE and exact(result)["processes"] == 4
    stacks = [line.rsplit(" ", 1) for line in result.formatted("folded").splitlines()]
    assert sorted(int(times) for stack, times in stacks if ";tick " in stack) == [
        1, 10, 100, 1000, 110_000, 1_000_000]
    rows = exact(count("-e", "py_start", "--by", "region,function", *command)).rows(
        "event.py_start", "function", "region")
    assert {region: n for (name, region), n in rows.items() if name == "tick"} == {
        "outer": 110, "inner": 1_000_000}


@pytest.mark.bpf
@pytest.mark.parametrize("keys", ["script,stack,detail", "region,line"])
def test_totals_and_rows_are_the_same_as_with_bpf(host, keys):
    words = "-e", "events,exceptions,rare", "--by", keys, "--", host, PROGRAMS / "family.py"
    with_bpf, without = exact(stat(*words)), exact(count(*words))
    assert NOTE not in with_bpf.stderr and without.counts["event.py_start"] > 1_000_000
    assert without.counts == with_bpf.counts
    assert rows_of(without) == rows_of(with_bpf)
    for field in "processes", "interpreters", "unavailable", "warnings":
        assert without[field] == with_bpf[field]


@pytest.mark.bpf
def test_so_are_the_patched_vms_own_counters(python):
    words = "-e", "opcodes,pairs,frames,bytecodes", "--by=line", "--", python, *doing("ticks(99)")
    with_bpf, without = exact(stat(*words)), exact(count(*words))
    assert without.counts == with_bpf.counts and without.counts["bytecode.executed"] > 99
    assert rows_of(without) == rows_of(with_bpf)


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_multiprocessing(host, method):
    result = count(*BY_FUNCTION, "--", host, *doing(f"""
import multiprocessing
pool = multiprocessing.get_context("{method}").Pool(2)
pool.map(ticks, [1000] * 7)
pool.close()
pool.join()
"""))
    assert ticks_in(result) == 7000


def test_more_than_the_spool_holds_at_once(host):
    result = count(*BY_FUNCTION, "--", host, *doing("""
from support import large
children = [os.fork() or (large.call_each(large.functions(15_000, str(n))), ticks(5), os._exit(0))
            for n in range(3)]
for child in children:
    os.waitpid(child, 0)
"""))
    assert ticks_in(result) == 15 and len(result["rows"]) > 45_000


@pytest.mark.parametrize("end", ["signal.raise_signal(9)", "ctypes.CDLL(None)._exit(0)",
                                 "ctypes.CDLL(None).execl(b'/bin/true', b'true', None)"])
def test_a_death_without_last_counts_is_inexact(host, end):
    result = count(*BY_FUNCTION, "--", host, *doing(f"""
import ctypes
if not (child := os.fork()):
    ticks(100)
    {end}
os.wait()
ticks(7)
print(child)
"""))
    assert warned(result, f"process {int(result.stdout)} ended without handing over")
    assert ticks_so_far(result) in (7, 107)


BUSY_UNTIL_KILLED = """
import time
rare(100), ticks(100)
until = time.monotonic() + 1
while time.monotonic() < until: {}
signal.raise_signal(signal.SIGTERM)
"""


@EVERY_HOST
def test_a_busy_program_that_is_killed_lacks_at_most_its_last_second(host):
    result = count("-e", "set_bases", "--", host, *doing(BUSY_UNTIL_KILLED.format("pass")),
                   status=143)
    assert result.counts["rare.set_bases"] == 100 and warned(result, "without handing over")


@pytest.mark.parametrize("lane", [(), ("-I", 300)], ids=["whole", "intervals"])
def test_so_does_one_that_is_in_a_long_call(host, lane, tmp_path):
    vmtally("stat", *BY_FUNCTION, *lane, "-o", tmp_path / "out.json", "--", host,
            *doing(BUSY_UNTIL_KILLED.format("time.sleep(1)")), under=UNPRIVILEGED, status=143)
    vmtally("report", tmp_path / "out.json", "-o", tmp_path / "sum.json")
    assert ticks_so_far(Result(tmp_path / "sum.json")) == 100


def test_one_that_we_may_not_read_hands_over_on_the_way(host):
    result = count("-e", "alloc.bytes", "--", host, *doing("""
import ctypes, time
ctypes.CDLL(None).prctl(PR_SET_DUMPABLE := 4, 0)
until = time.monotonic() + 2.5
while time.monotonic() < until: bytes(1000)
signal.raise_signal(9)
"""), status=137)
    assert result.counts["alloc.bytes"] > 1_000_000


def test_a_python_without_the_agent_is_named():
    python = stock.find("3.14")
    result = count("--", python, *doing("""
import subprocess
subprocess.run([sys.executable, "-I", "-c", "import time; time.sleep(1.5)"])
"""))
    assert warned(result, f"{python.path.resolve()} ", "drop -I")


NEEDS_PERF = pytest.mark.skipif(int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) > 2,
                                reason="the kernel tells users nothing of their own programs")


@NEEDS_PERF
@pytest.mark.parametrize("brief", [
    '"$0" -I -c pass', 'env -i "$0" -c pass', '"$1" -c pass',
    """"$0" -E -c 'import os, sys; os.execl(sys.executable, sys.executable, "-c", "")'"""],
    ids=["isolated", "scrubbed", "too old", "goes on with the agent"])
def test_so_is_one_that_the_collector_never_sees(spawn, tmp_path, brief):
    collector = spawn(*UNPRIVILEGED, COLLECTOR, "stat", "-o", tmp_path / "out.json", "--", "sh",
                      "-c", f'"$0" -c "print()"; read line; {brief}; echo', stock.find("3.14"),
                      stock.too_old())
    assert collector.stdout.read() == ""
    with suspended(collector):
        collector.resume()
        assert collector.stdout.read() == ""
    collector.wait()
    assert warned(Result(tmp_path / "out.json"), "is left out")


@NEEDS_PERF
def test_more_programs_than_the_collector_has_kept_up_with(spawn, tmp_path):
    """Each takes 3.5 KB to name, of 256 KB for each processor."""
    folder = tmp_path.joinpath(*["x" * 250] * 14)
    folder.mkdir(parents=True)
    collector = spawn(*UNPRIVILEGED, COLLECTOR, "stat", "-o", tmp_path / "out.json", "--",
                      stock.find("3.14"), "-c", """if True:
        import os, subprocess, sys
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
        print(flush=True), input()
        for _ in range(100): subprocess.run(sys.argv[1])
        print()""", shutil.copy("/bin/true", folder))
    assert collector.stdout.read() == ""
    with suspended(collector):
        collector.resume()
        assert collector.stdout.read() == ""
    collector.wait()
    assert warned(Result(tmp_path / "out.json"), "fell behind the programs")


def test_many_brief_programs_with_the_agent_or_of_no_python_are_exact():
    result = count("--", "sh", "-c", """for side in 1 2; do
        for each in $(seq 10); do "$0" -c pass; for other in $(seq 50); do /bin/true; done; done &
        done; wait""", stock.find("3.14"))
    assert exact(result)["processes"] == 20


@pytest.mark.parametrize("under", [pytest.param((), marks=pytest.mark.bpf), UNPRIVILEGED],
                         ids=["bpf", "unprivileged"])
def test_a_python_without_the_agent_marks_every_interval_until_it_ends(spawn, under):
    program = "import subprocess, sys; subprocess.run([sys.executable, '-I', '-c', 'input()'])"
    collector = spawn(*under, COLLECTOR, "stat", "-I", 50, "-f", "json", "--", stock.find("3.14"),
                      "-c", program)
    results = (json.loads(line) for line in iter(collector.stderr.read, None) if line[0] == "{")
    first = next(result for result in results if not result["exact"])
    for result in (first, next(results), next(results), next(results)):
        assert warned(result, "is left out", "drop -I")


def test_intervals_add_up(host, tmp_path):
    vmtally("stat", *BY_FUNCTION, "-I", 10, "-o", tmp_path / "out.json", "--", host,
            *doing("import time\nfor _ in range(20): ticks(1000); time.sleep(0.01)"),
            under=UNPRIVILEGED)
    lines = (tmp_path / "out.json").read_text().splitlines()
    assert len(lines) > 1 and all(json.loads(line)["exact"] for line in lines)
    assert sum(row["counts"]["event.py_start"] for line in lines for row in json.loads(line)["rows"]
               if row["key"].get("function") == "tick") == 20_000


def test_time_is_sampled_beside_the_counts(python):
    result = count("-e", "time,py_start", "--by", "function", "--", python,
                   *doing("ticks(3), sum(range(10**7))"))
    assert ticks_in(result) == 3 and result.rows("time.cpu_ns", "function")["<module>"] > 1e7


@pytest.mark.parametrize("words, status, why", [
    ("stat -e time --native", 125, "needs BPF"), ("stat --per-event", 125, "needs BPF"),
    ("trace", 125, "vmtally stat -- COMMAND"), ("trace --no-bpf", 2, "needs BPF")])
def test_what_is_nothing_without_bpf_is_refused(python, words, status, why):
    done = vmtally(*words.split(), "--", python, "-c", "print(1)", under=UNPRIVILEGED,
                   status=status)
    assert why in done.stderr and not done.stdout


def test_the_program_gets_no_thread_handler_or_descriptor(host):
    command = host, *doing("""
import multiprocessing
def show():
    with open("/proc/self/status") as status:
        print([line for line in status if line.startswith(("Thre", "SigCgt", "SigBlk", "Tracer"))],
              os.listdir("/proc/self/fd"), flush=True)
show()
worker = multiprocessing.get_context("fork").Process(target=show)
worker.start()
worker.join()
""")
    assert exact(count("--", *command)).stdout == run(*command).stdout


def test_closed_descriptors_and_a_scrubbed_environment_change_nothing(python):
    result = count(*BY_FUNCTION, "--", "env", "-i", python, "-c", """if True:
        import os, resource
        def tick(): pass
        os.closerange(0, 1000)
        resource.setrlimit(resource.RLIMIT_NOFILE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))
        tick()""")
    assert ticks_in(result) == 1


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGSTOP], ids=["killed", "stopped"])
def test_the_program_outlives_its_collector(host, spawn, tmp_path, number):
    """It has more to hand over than the spool holds."""
    collector = spawn(*UNPRIVILEGED, COLLECTOR, "stat", *BY_FUNCTION, "-o", tmp_path / "out.json",
                      "--", host, *doing("""
from support import large
print("ready", flush=True)
input()
if not os.fork():
    large.call_each(large.functions(60_000))
    os._exit(0)
print(os.wait()[1], flush=True)
"""))
    assert collector.stdout.read() == "ready"
    collector.signal(number)
    collector.resume()
    assert collector.stdout.read() == "0"
    if number == signal.SIGSTOP:
        collector.signal(signal.SIGCONT)
        collector.wait()
        assert warned(Result(tmp_path / "out.json"), "could not hand over")
