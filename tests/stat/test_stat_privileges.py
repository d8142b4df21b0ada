"""What the collector needs, and what COMMAND gets.

Each test starts as root and gives up what it should do without.
"""

import json
import os
import re
import shutil

import pytest
from support import interpreter, paths
from support.collector import Result, wait_until_counting
from support.privileges import SUDO
from support.process import run
from watching import LANES, NOBODY, PROGRAMS, exact, inner_pid, refusal, setting_class, warned

pytestmark = pytest.mark.bpf

# Without multi-uprobe links that filter by process, every probe is a perf event.
ONLY_PERF_LINKS = [int(part) for part in re.findall(r"\d+", os.uname().release)[:2]] < [6, 10]
SMALLEST = "bpf", "perfmon", *["sys_admin"] * ONLY_PERF_LINKS

INHERITANCE = """if True:
    import json, os
    status = dict(line.split(":", 1) for line in open("/proc/self/status"))
    print(json.dumps({
        "ids": [*os.getresuid(), *os.getresgid(), *os.getgroups()],
        "capabilities": [int(status["Cap" + name], 16) for name in ("Inh", "Prm", "Eff", "Amb")],
        "descriptors": os.listdir("/proc/self/fd"),
        "nice": os.nice(0),
        "blocked": int(status["SigBlk"], 16)}))"""


class Public:
    """Copies of the collector and the interpreter that any user can run."""

    def __init__(self, folder):
        self.folder = folder
        self.collector = shutil.copy(paths.COLLECTOR, folder)
        self.python = interpreter.copy_interpreter(paths.PROBED_INSTALL, folder / "install")
        library = folder / "install" / interpreter.STDLIB
        library.unlink()
        shutil.copytree(paths.PROBED_INSTALL / interpreter.STDLIB, library, ignore=(
            shutil.ignore_patterns("test", "__pycache__", "site-packages", "config-*", "idlelib")))
        for name in "work.py", "obey.py":
            shutil.copy(PROGRAMS / name, library)
        self.puppet = self.python, "-m", "obey"
        self.output = folder / "out.json"
        self.stat = self.collector, "stat", "-o", self.output


@pytest.fixture
def public(open_folder):
    return Public(open_folder)


def as_nobody(*capabilities):
    granted = ",".join(["-all", *(f"+{name}" for name in capabilities)])
    return ("setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups",
            f"--inh-caps={granted}", f"--ambient-caps={granted}")


def assert_nothing_inherited(done):
    found = json.loads(done.stdout)
    assert set(found["ids"]) == {NOBODY}
    assert found["capabilities"] == [0, 0, 0, 0]
    assert found["descriptors"] == ["0", "1", "2", "3"]  # the last is the listing's own
    assert found["blocked"] == 0 and found["nice"] == os.nice(0)


@LANES
def test_the_smallest_set_counts_a_command(public, lane):
    run(*as_nobody(*SMALLEST), *public.stat, *lane, "--", *setting_class(public.python, 5))
    assert exact(Result(public.output)) == 5


def test_a_command_inherits_no_capability_or_descriptor(public):
    assert_nothing_inherited(
        run(*as_nobody(*SMALLEST), *public.stat, "--", public.python, "-c", INHERITANCE))


def test_under_sudo_the_command_and_the_output_are_the_users(public):
    assert_nothing_inherited(
        run(*SUDO, *public.stat, "--", public.python, "-c", INHERITANCE))
    assert (public.output.stat().st_uid, public.output.stat().st_gid) == (NOBODY, NOBODY)
    assert Result(public.output)["exact"]


@pytest.mark.parametrize("mode, extra", [
    (0o755, ["sys_ptrace"]), (0o700, ["sys_ptrace", "dac_read_search"])], ids=["open", "private"])
@pytest.mark.parametrize("whom", ["-p", "-a"])
def test_more_capabilities_count_anothers_process(public, puppet, spawn, box, whom, mode, extra):
    public.python.probes.chmod(mode)
    target = box(puppet, public.python)
    public.python.probes.unlink()
    words = ["-p", inner_pid(target.pid)] if whom == "-p" else ["-a"]
    collector = box(spawn, *as_nobody(*SMALLEST, *extra), *public.stat, *words)
    wait_until_counting(collector)
    target.do("set_class(8)")
    collector.process.terminate()
    collector.wait()
    assert exact(Result(public.output)) == 8


@pytest.mark.parametrize("extra", [[], ["sys_ptrace"]], ids=["hidden", "seen"])
def test_a_process_that_hidepid_hides_is_not_passed_over(public, puppet, spawn, box, extra):
    box(run, "mount", "-o", "remount,hidepid=invisible,gid=1", "/proc")
    target = box(puppet, public.python)
    collector = box(spawn, *as_nobody(*SMALLEST, *extra), *public.stat, "-a", "--python",
                    interpreter.copy_interpreter(paths.PROBED_INSTALL, public.folder / "other"))
    wait_until_counting(collector)
    target.do("set_class(8)")
    box(run, *as_nobody(), *setting_class(public.folder / "other/bin/python3", 0),
        env={"PYTHONHOME": str(public.folder / "install")})
    collector.process.terminate()
    collector.wait()
    result = Result(public.output)
    assert exact(result) == 8 if extra else warned(result, "hidepid")


@pytest.mark.skipif(ONLY_PERF_LINKS, reason="CAP_SYS_ADMIN, needed here anyway, reaches it too")
def test_a_deleted_libpython_takes_one_more(public, shared_python, puppet):
    target = puppet(shared_python)
    shared_python.probes.unlink()
    capabilities = *SMALLEST, "sys_ptrace", "dac_read_search"
    command = *public.stat, "-p", target.pid, "-d", 0.01
    assert "deleted or replaced" in refusal(run(*as_nobody(*capabilities), *command, status=1))
    run(*as_nobody(*capabilities, "checkpoint_restore"), *command)
    assert Result(public.output)["processes"] == 1


def test_forks_that_stay_switched_on_are_announced(public, puppet, spawn):
    """Some kernels allow the kind of link that spares them only with CAP_SYS_ADMIN."""
    target = puppet(public.python)
    collector = spawn(*as_nobody(*SMALLEST, "sys_ptrace"), *public.stat, "-e", "py_start",
                      "-p", target.pid)
    wait_until_counting(collector)
    switched_on = target.do("os.waitpid(in_child(lambda: os._exit(is_instrumented())), 0)[1] != 0")
    assert switched_on == ("forks" in collector.stderr.seen[0])


@pytest.mark.parametrize("capabilities", [(), ("bpf",), ("perfmon",)])
def test_less_counts_a_command_without_bpf(public, capabilities):
    done = run(*as_nobody(*capabilities), *public.stat, "--", *setting_class(public.python, 5))
    assert exact(Result(public.output)) == 5
    assert done.stderr.count("BPF is not in use") == 1
    assert_nothing_inherited(
        run(*as_nobody(*capabilities), *public.stat, "--", public.python, "-c", INHERITANCE))


def test_under_sudo_the_user_can_hand_over_counts(public):
    run(*SUDO, *public.stat, "--no-bpf", "--", *setting_class(public.python, 5))
    assert exact(Result(public.output)) == 5


def test_ones_own_process_is_refused_with_the_other_way(public, puppet):
    target = puppet(*as_nobody(), *public.puppet)
    done = run(*as_nobody(), *public.stat, "-p", target.pid, status=1)
    assert "no permission" in refusal(done) and "vmtally stat -- COMMAND" in done.stderr
    assert not public.output.exists()


def test_another_users_process_is_refused_by_name(public, puppet):
    target = puppet(public.python)
    for capabilities in (), SMALLEST:
        done = run(*as_nobody(*capabilities), *public.stat, "-p", target.pid, status=1)
        assert f"no permission to inspect process {target.pid}" in refusal(done)
        assert "vmtally stat -- COMMAND" in done.stderr


def test_processes_that_cannot_be_inspected_make_a_result_inexact(public, puppet, box):
    box(puppet, public.python)
    box(puppet, *as_nobody(), *public.puppet)
    box(run, *as_nobody(*SMALLEST), *public.stat, "-a", "-d", 0.01)
    result = Result(public.output)
    assert not result["exact"]
    assert any("with sudo" in warning for warning in result["warnings"])
