"""stat -- COMMAND: the whole tree from its first bytecode, and nothing else."""

import fcntl
import json
import os
import re
import signal
import termios

import pytest
from support.collector import Result, stat, vmtally
from support.paths import COLLECTOR
from support.process import run, wait_until
from watching import (LANES, OBEY, PROGRAMS, SET_CLASS, WITH_WORK, exact, raised_semaphores,
                      refusal, setting_class)

pytestmark = pytest.mark.bpf

ENDINGS = PROGRAMS / "endings.py"


@pytest.mark.parametrize(
    "ending", ["exit", "_exit", "exec", "exec_python", "c_exit", "crash", "abort", "term", "kill"])
def test_forks_count_once_however_they_end(python, ending):
    result = stat("-e", "set_class,py_start", "--by", "process,function", "--",
                  python, ENDINGS, "set_class", ending, 0)
    assert exact(result) == 3000
    assert sorted(result.rows(SET_CLASS, "pid").values()) == [500, 500, 500, 500, 1000]
    assert result["processes"] == 5


@pytest.mark.parametrize("ending", ["c__exit", "c_exec"])
def test_an_end_that_the_vm_cannot_see_is_caught_or_reported(python, ending):
    """Whether it can be caught depends on the kernel."""
    result = stat("-e", "set_class", "--", python, ENDINGS, "set_class", ending, 0)
    if result["exact"]:
        assert result.counts[SET_CLASS] == 3000
    else:
        assert "4 processes" in result["warnings"][0] and result.counts[SET_CLASS] >= 1000


@pytest.mark.parametrize("ending", ["_exit", "exec", "crash", "kill"])
def test_calls_count_once_with_eight_threads_at_the_end(python, ending):
    result = stat("-e", "py_start,pairs", "--by", "function", "--",
                  python, ENDINGS, "call", ending, 8)
    assert result["exact"], result["warnings"]
    assert result.rows("event.py_start", "function")["leaf"] == 3000


@pytest.mark.parametrize("ending", ["exit", "exec_python", "kill"])
def test_the_per_event_lane_counts_forks_once(python, ending):
    result = stat("-e", "rare,gc", "--per-event", "--by", "script", "--",
                  python, ENDINGS, "set_class", ending, 0)
    assert exact(result) == 3000
    assert result.rows(SET_CLASS, "script") == {str(ENDINGS): 3000}
    assert result.counts["gc.0.collections"] > 0


def test_a_fork_that_python_is_not_told_about_counts_from_zero(python):
    result = stat("-e", "set_class", "--", python, "-c", """if True:
        import ctypes, os, work
        work.set_class(100)
        if ctypes.PyDLL(None).fork() == 0:
            work.set_class(7)
            os._exit(0)
        os.wait()""", env=WITH_WORK)
    assert exact(result) == 107


@pytest.mark.parametrize("code, status", [
    ("pass", 0), ("raise SystemExit(42)", 42), ("import os; os.kill(os.getpid(), 9)", 137)])
def test_the_status_is_the_commands(python, code, status):
    assert stat("--", python, "-c", code, status=status).counts["event.py_start"] > 0


def test_the_command_keeps_its_streams_and_options(python):
    done = vmtally("stat", "-e", "set_class", python, "-c", "import sys; print(input(), sys.argv)",
                   "-e", "--help", input="hello\n")
    assert done.stdout == "hello ['-c', '-e', '--help']\n"
    assert "set_class" in done.stderr


def test_the_result_describes_the_run(python):
    result = stat("--label", "a=b=c", "--label", "run=1", "--", python, "-c", "pass")
    build_id = run("readelf", "-n", python.probes).stdout.split("Build ID: ")[1].split()[0]
    version = run(python, "--version").stdout.split()[1]
    assert result["interpreters"] == [
        {"path": str(python.probes), "version": version, "build_id": build_id}]
    assert result["labels"] == {"a": "b=c", "run": "1"}
    assert result["command"] == [str(python), "-c", "pass"]
    assert (result["selected"], result["processes"]) == (["events", "rare"], 1)
    assert result["host"] == os.uname().nodename
    assert result.counts["rare.set_bases"] == 0 and result["warnings"] == []


@pytest.mark.parametrize("command, status, words", [
    ("/nonexistent/python", 127, "No such file"),
    ("/etc/passwd", 126, "Permission denied"),
    ("/bin/true", 125, "--python"),
])
def test_a_command_with_nothing_to_count_gets_one_message(command, status, words):
    assert words in refusal(vmtally("stat", "--", command, status=status))


def test_an_unwritable_output_is_refused_before_the_command_runs(python, tmp_path):
    done = vmtally("stat", "-o", tmp_path / "none/out.json", "--", python, "-c", "print(1)",
                   status=125)
    assert "none/out.json" in refusal(done)


def test_a_full_disk_does_not_lose_the_result(python, tmp_path):
    fill = 'mount -t tmpfs -o size=4k none "$0" && head -c 4096 /dev/zero >"$0/full" && exec "$@"'
    done = run("unshare", "--mount", "sh", "-c", fill, tmp_path, COLLECTOR, "stat", "-o",
               tmp_path / "out.json", "--", *setting_class(python, 12), env=WITH_WORK, status=125)
    assert "No space left" in done.stderr
    result, _ = json.JSONDecoder().raw_decode(done.stderr[done.stderr.index("{"):])
    assert result["counts"][SET_CLASS] == 12


def test_sigterm_goes_to_the_command_and_the_result_is_written(python, puppet, tmp_path):
    wrapped = puppet(COLLECTOR, "stat", "-o", tmp_path / "out.json", "--", python)
    wrapped.do("set_class(9)")
    wrapped.signal(signal.SIGTERM)
    wrapped.wait(128 + signal.SIGTERM)
    assert exact(Result(tmp_path / "out.json")) == 9


def test_a_hang_up_reaches_the_command_when_we_lead_the_session(python, spawn, tmp_path):
    controller, terminal = os.openpty()
    wrapped = spawn(COLLECTOR, "stat", "-o", tmp_path / "out.json", "--", python, "-c",
                    "import signal; print(flush=True); signal.pause()", stdin=terminal,
                    preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0))
    wrapped.stdout.read()
    os.close(terminal)
    os.close(controller)
    wrapped.wait(128 + signal.SIGHUP)


def test_a_duration_ends_the_counting_but_not_the_command(python, puppet, tmp_path):
    output = tmp_path / "out.json"
    wrapped = puppet(COLLECTOR, "stat", "-d", 1, "-o", output, "--", python)
    wait_until(output.exists, "the result is written")
    wait_until(lambda: not wrapped.do("is_instrumented()"), "the probes are gone")
    wrapped.order("sys.exit(set_class(5) or 7)")
    wrapped.wait(7)
    assert exact(Result(output)) == 0


def test_a_descendant_that_outlives_the_command_is_counted_up_to_then(python, spawn, tmp_path):
    spawn(COLLECTOR, "stat", "-o", tmp_path / "out.json", "--", python, "-c", """if True:
        import os, signal, work
        done, tell = os.pipe()
        work.in_child(lambda: (work.set_class(31), os.write(tell, b"."), signal.pause()))
        os.read(done, 1)""", env=WITH_WORK).wait()
    assert exact(Result(tmp_path / "out.json")) == 31


@LANES
def test_a_bystander_is_not_counted(python, puppet, tmp_path, lane):
    bystander = puppet(python)
    wrapped = puppet(COLLECTOR, "stat", *lane, "-e", "set_class,py_start",
                     "-o", tmp_path / "out.json", "--", python)
    bystander.do("set_class(1000)")
    assert wrapped.do("set_class(3) or is_instrumented()")
    assert bystander.do("is_instrumented()") == bool(lane)
    assert json.loads(run(python, OBEY, input="is_instrumented()").stdout.split()[1]) == bool(lane)
    wrapped.finish()
    assert exact(Result(tmp_path / "out.json")) == 3


def test_the_probes_and_all_our_processes_end_with_the_run(python, puppet, tmp_path):
    bystander = puppet(python)
    wrapped = puppet(COLLECTOR, "stat", "-o", tmp_path / "out.json", "--", python)
    assert "flush" in raised_semaphores(bystander.pid, python)
    wrapped.finish()
    assert run("pgrep", "-f", tmp_path / "out.json", status=1).stdout == ""
    wait_until(lambda: not raised_semaphores(bystander.pid, python), "the probes are gone")


def test_a_limit_on_the_size_of_files_does_not_stop_us(python):
    done = run("prlimit", "--fsize=0", COLLECTOR, "stat", "--", *setting_class(python, 7),
               env=WITH_WORK)
    assert re.search(r"\b7 +rare.set_class", done.stderr)


def test_processes_left_marked_by_earlier_runs_stay_off(python, puppet, box, tmp_path):
    """Between them they answer to seven of the eight follow probes."""
    magic, py_start = int.from_bytes(b"vmt", "big"), 1
    mark = magic << 40 | 0b11011111 << 32 | py_start
    leftover = box(puppet, "prlimit", f"--locks={mark}:", python)
    for _ in range(2):
        wrapped = box(puppet, COLLECTOR, "stat", "-o", tmp_path / "out.json", "--", python)
        assert wrapped.do("is_instrumented()") and not leftover.do("is_instrumented()")
        wrapped.finish()


def test_a_scrubbed_environment_hides_nothing(python):
    result = stat("-e", "set_class", "--python", python, "--", "env", "-i",
                  f"PYTHONPATH={PROGRAMS}", python, "-B", *setting_class(python, 8)[1:])
    assert exact(result) == 8


def test_nested_collectors_each_get_what_they_asked_for(python, tmp_path):
    outer = stat("-e", "py_start", "--by", "function", "--python", python, "--",
                 COLLECTOR, "stat", "-e", "set_class", "-o", tmp_path / "inner.json", "--",
                 python, "-c", "import work; work.set_class(4); work.call(6)", env=WITH_WORK)
    inner = Result(tmp_path / "inner.json")
    assert outer.rows("event.py_start", "function")["leaf"] == 6
    assert inner["counts"] == {SET_CLASS: 4}
    assert "did not ask for were on (py_start)" in inner["warnings"][0]


def test_a_process_that_lost_the_mark_is_repaired_and_reported(python, puppet, tmp_path):
    wrapped = puppet(COLLECTOR, "stat", "--python", python, "-o", tmp_path / "out.json", "--",
                     "prlimit", "--locks=100:100", python)
    wait_until(lambda: wrapped.do("is_instrumented()"), "the process is switched on")
    wrapped.do("set_class(21)")
    wrapped.finish()
    result = Result(tmp_path / "out.json")
    assert (result["counts"][SET_CLASS], result["exact"]) == (21, False)
    assert any("lost the mark" in warning for warning in result["warnings"])


def test_a_command_that_cannot_be_marked_is_still_exact(python, tmp_path):
    done = run("prlimit", "--locks=100:100", COLLECTOR, "stat", "-o", tmp_path / "out.json", "--",
               *setting_class(python, 5), env=WITH_WORK)
    assert "slowed too" in done.stderr
    assert exact(Result(tmp_path / "out.json")) == 5


def test_a_command_that_cannot_be_marked_spares_other_interpreters(python, new_python, puppet):
    bystander = puppet(new_python())
    wrapped = puppet("prlimit", "--locks=100:100", COLLECTOR, "stat", "--", python)
    assert wrapped.do("is_instrumented()") and not bystander.do("is_instrumented()")


def test_progress_shows_only_on_a_terminal(python, puppet, spawn, tmp_path):
    target = puppet(python)
    command = f"{COLLECTOR} stat -p {target.pid} -d 1.5 -o {tmp_path}/out.json"
    piped = spawn("sh", "-c", command)
    assert "processes: 1 running" in run("script", "-qec", command, "/dev/null").stdout
    assert "running" not in piped.stderr.rest()
