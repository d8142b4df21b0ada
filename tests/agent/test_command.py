"""`vmtally stat -- COMMAND` on stock interpreters."""

import json
import shutil
import signal

import pytest

from agent.driving import doing, exact, rare_in, ticks_in
from live.terminal import Terminal
from support import paths, stock
from support.collector import stat, vmtally
from support.process import run

pytestmark = pytest.mark.bpf
BY_FUNCTION = "-e", "py_start", "--by", "function"


def test_rare_events_equal_arithmetic(plain):
    idle = rare_in(stat("--", plain, *doing("")))
    result = stat("--", plain, *doing("rare(300)"))
    assert [count - before for count, before in zip(rare_in(result), idle)] == [300] * 4
    version = run(plain, "-V").stdout.split()[1]
    assert [(each["version"].rstrip("t"), each["path"]) for each in result["interpreters"]] == [
        (version, str(plain.path.resolve()))]


def test_a_tree_through_fork_exec_and_sigkill(plain):
    result = stat(*BY_FUNCTION, "--", plain, *doing("""
import subprocess
again = [sys.executable, "-c", "from agent.guest import *; ticks(1000)"]
ticks(1)
for times, end in ((10, lambda: os._exit(0)), (100, lambda: os.execv(again[0], again)),
                   (10_000, lambda: os.kill(os.getpid(), 9))):
    if not os.fork():
        ticks(times)
        end()
    os.wait()
subprocess.run(again)
os.kill(os.getpid(), 9)
"""), status=128 + signal.SIGKILL)
    assert ticks_in(result) == 12_111
    assert result["processes"] == 5


def test_versions_and_the_patched_vm_in_one_result(new_python):
    pythons = [stock.find(version) for version in stock.VERSIONS] + [new_python()]
    lines = [f"{python} -c 'from agent.guest import *; ticks({10 ** number})'"
             for number, python in enumerate(pythons)]
    result = stat(*BY_FUNCTION, "--python", pythons[-1], "--", "sh", "-c", "; ".join(lines))
    assert ticks_in(result) == 111_111
    assert (result["processes"], len(result["interpreters"])) == (6, 6)


def test_a_branch_counts_once_whichever_way_it_goes(plain, script):
    program = script("""
        def choose(number):
            if number % 4:
                return 1
        list(map(choose, range(100)))
    """)
    result = stat("-e", "branch", "--by", "function", "--", plain, program)
    assert exact(result).rows("event.branch", "function")["choose"] == 100


def test_collections_equal_gcs_own_statistics(plain):
    result = stat("-e", "gc", "--regions", "--", plain, *doing("""
import vmtally
gc.disable()
gc.collect()
before = gc.get_stats()[2]
with vmtally.region("all"):
    for _ in range(7):
        cycle = []
        cycle.append(cycle)
        gc.collect()
print(json.dumps({key: count - before[key] for key, count in gc.get_stats()[2].items()}))
"""))
    counts, expected = exact(result).counts, json.loads(result.stdout)
    assert (counts["gc.2.collections"], counts["gc.2.collected"]) == (7, 6)
    assert (expected["collections"], expected["collected"]) == (7, 6)
    assert sum(count for name, count in counts.items() if "pauses_" in name) == 7
    assert "gc.2.visits" in result["unavailable"]


@pytest.mark.parametrize("options", [(), ("--by", "line"), ("--per-event",)], ids=str)
def test_eight_threads_without_a_gil(options):
    python, times = stock.find("3.14t"), 2000 if "--per-event" in options else 100_000
    program = "assert not sys._is_gil_enabled(); in_threads(8, lambda: ([*range({})], {}))"
    work = "sum(1 for _ in range({})), [setattr(Old(), '__class__', New) for _ in range(1000)]"
    idle, busy = (exact(stat("-e", "py_yield,set_class", *options, "--", python,
                             *doing(program.format(0, work.format(each))))) for each in (0, times))
    assert busy.counts["event.py_yield"] - idle.counts["event.py_yield"] == 8 * times
    assert busy.counts["rare.set_class"] >= 8000 and (
        busy.counts["rare.set_class"] == idle.counts["rare.set_class"])
    if "--by" in options:
        assert busy.rows("event.py_yield", "file")["<string>"] == 8 * times


def test_regions_follow_threads(plain):
    result = stat("-e", "py_start", "--by", "region,function", "--", plain, *doing("""
import vmtally
def own(times):
    with vmtally.region("own"):
        ticks(times)
ticks(1)
with vmtally.region("outer"):
    ticks(10)
    in_threads(4, lambda: (ticks(100), own(20_000), ticks(1000)))
"""))
    rows = exact(result).rows("event.py_start", "function", "region")
    assert {key[1]: count for key, count in rows.items() if key[0] == "tick"} == {
        "outer": 4410, "own": 80_000}


def test_subinterpreters_are_counted(plain, version):
    module, create = ("_xxsubinterpreters", "isolated=True") if version == "3.12" else (
        "_interpreters", "")
    result = stat(*BY_FUNCTION, "--", plain, *doing(f"""
import {module} as interpreters
for _ in range(3):
    other = interpreters.create({create})
    interpreters.run_string(other, "def tick(): pass\\nfor _ in range(100): tick()")
    interpreters.destroy(other)
ticks(1)
"""))
    assert ticks_in(result) == 301


SURROUNDINGS = """
    import json, os, sys, threading
    with open("/proc/self/status") as status:
        process = [line for line in status if line.startswith(("Threads", "SigCgt"))]
    if not os.fork():
        os._exit(0)
    os.wait()
    print(json.dumps([
        sys.path, sorted(sys.path_importer_cache), sorted(set(sys.modules) - {"vmtally"}), process,
        getattr(sys.modules.get("sitecustomize"), "__file__", None), os.environ.get("RUNS"),
        os.execve in os.supports_fd, getattr(sys, "_is_gil_enabled", bool)()]))
"""


def compare_surroundings(python, script, own, status=0):
    env = {"PYTHONPATH": script(own, "own/sitecustomize.py").parent if own else ""}
    command = python, "-W", "error", "-X", "dev", script(SURROUNDINGS)
    alone = run(*command, env=env)
    counted = vmtally("stat", "-o", "/dev/null", "--", *command, env=env, status=status)
    assert json.loads(counted.stdout) == json.loads(alone.stdout)
    assert [line for line in counted.stderr.splitlines()
            if not line.startswith("vmtally: ")] == alone.stderr.splitlines()
    return counted


OWN = {"none": "", "working": "import os; os.environ['RUNS'] = os.environ.get('RUNS', '') + 'x'",
       "broken": "import no_such_module"}


@pytest.mark.parametrize("own", OWN)
def test_the_program_sees_its_usual_surroundings(plain, script, own):
    compare_surroundings(plain, script, OWN[own])


@pytest.mark.parametrize("own", OWN)
def test_the_patched_vm_does_too(new_python, script, own):
    compare_surroundings(new_python(), script, OWN[own])


LAUNCHERS = {
    "shell": lambda python, folder: ("sh", "-c", 'PYTHONPATH=$0:$PYTHONPATH exec "$@"', folder),
    "python": lambda python, folder: (python, "-c", """if True:
        import os, subprocess, sys
        os.environ["PYTHONPATH"] = sys.argv[1] + ":" + os.environ["PYTHONPATH"]
        subprocess.run(sys.argv[2:])""", folder)}
CHAINS = """
    import os, sys
    os.environ["RUNS"] = "launcher"
    sys.path.remove(os.path.dirname(__file__))
    del sys.modules["sitecustomize"]
    import sitecustomize
"""


@pytest.mark.parametrize("launcher, own", [("shell", OWN["working"]), ("python", OWN["working"]),
                                           ("shell", CHAINS)], ids=["shell", "python", "chains"])
def test_a_launcher_that_puts_its_own_sitecustomize_first(plain, script, launcher, own):
    folder = script(own, "launcher/sitecustomize.py").parent
    env = {"PYTHONPATH": script(OWN["working"], "own/sitecustomize.py").parent}
    command = *LAUNCHERS[launcher](plain, folder), plain, script(
        SURROUNDINGS + "    def tick(): pass\n    tick(), tick()")
    result = stat(*BY_FUNCTION, "--", *command, env=env)
    assert ticks_in(result) == 2
    assert json.loads(result.stdout) == json.loads(run(*command, env=env).stdout)


@pytest.fixture
def agent_copy(tmp_path):
    return shutil.copytree(paths.AGENT.parent, tmp_path / "agent", symlinks=True)


IS_LOADED = "-c", "import sys; print('vmtally' in sys.modules)"


def test_a_folder_that_only_the_effective_user_can_read(plain, agent_copy):
    agent_copy.chmod(0o700)
    assert run("setpriv", "--ruid", 65534, plain, *IS_LOADED,
               env={"PYTHONPATH": agent_copy}).stdout == "True\n"


def test_the_program_writes_nothing_into_the_folder(plain, too_old, agent_copy):
    before = set(agent_copy.rglob("*"))
    for python in plain, too_old:
        run(python, "-c", "", env={"PYTHONPATH": agent_copy, "PYTHONDONTWRITEBYTECODE": ""})
    assert set(agent_copy.rglob("*")) == before
    assert not list(agent_copy.glob("__pycache__/*"))


def test_the_programs_own_encodings_is_not_taken_for_ours(plain, agent_copy, script):
    own = script("""
        import sys
        this, path = sys.modules.pop(__name__), sys.path[:]
        sys.path[:] = [entry for entry in path if entry + "/encodings.py" != __file__]
        import encodings
        sys.path[:], encodings.is_own = path, True
    """, "own/encodings.py").parent
    program = "-c", "import encodings, sys; print(encodings.is_own, sys.path)"
    assert (run(plain, *program, env={"PYTHONPATH": f"{agent_copy}:{own}"}).stdout ==
            run(plain, *program, env={"PYTHONPATH": own}).stdout)


@pytest.mark.parametrize("path", ["$0:$PYTHONPATH", "$0:${PYTHONPATH%:*}"], ids=["middle", "last"])
def test_the_patched_vm_ignores_the_folder_anywhere(new_python, tmp_path, path):
    python = new_python()

    def count(path):
        return exact(stat("-e", "py_start", "--python", python, "--", "sh", "-c",
                          f'PYTHONPATH={path} exec "$1" -c pass', tmp_path, python)).counts
    assert count(path) == count("$0" if "%" in path else f"$0:{paths.TESTS}")


def test_no_audit_hook_is_added(plain):
    """CPython builds an event's arguments only if there is a hook, and these cannot be built."""
    program = "import ctypes; print(ctypes.pythonapi.PySys_Audit(b'x', b'O', None))"
    assert stat("--", plain, "-c", program).stdout == "0\n"
    run(plain, "-c", "import sys; sys.addaudithook(slice)\n" + program, status=1)


@pytest.fixture
def too_old():
    return stock.too_old()


@pytest.mark.parametrize("own", OWN)
def test_a_python_that_is_too_old_runs_untouched(too_old, script, own):
    refusal = compare_surroundings(too_old, script, OWN[own], status=125).stderr
    assert "nothing was counted" in refusal and "CPython 3.12 to 3.15" in refusal


@pytest.mark.parametrize("flag", ["-I", "-E", "-S"])
def test_the_result_names_what_went_without_the_agent(too_old, flag):
    counted, other = stock.find("3.13"), stock.find("3.14")
    result = stat(*BY_FUNCTION, "--", "sh", "-c", f"""
        {other} -c 'from agent.guest import *; ticks(1)'; {too_old} -c pass
        {other} {flag} -c 'print(7)'; {counted} -c 'from agent.guest import *; ticks(10)'""")
    assert result.stdout == "7\n" and not result["exact"]
    assert result.rows("event.py_start", "function")["tick"] == 11
    named = {str(python.path.resolve()): remedy for python, remedy in (
        (too_old, "use a release of CPython 3.12"), (other, "drop -I, -E and -S"))}
    assert len(result["warnings"]) == 2
    assert all(named[warning.split()[0]] in warning for warning in result["warnings"])


def test_sets_of_the_patched_vm_are_unavailable():
    result = stat("-e", "vm", "--", stock.find("3.13"), *doing("rare(3)"))
    assert result.counts["rare.set_bases"] == 3
    assert not [name for name in result.counts if not name.startswith(("rare.", "gc."))]
    assert "rare.set_eval_frame_func" not in result.counts
    assert {name.partition(".")[0] for name in result["unavailable"]} == {
        "opcode", "pair", "spec", "miss", "frame", "object", "rare", "gc"}
    assert any("patched" in warning and "3.13" in warning for warning in result["warnings"])


@pytest.fixture(params=["stripped", "shared", "venv"])
def other_build(request, tmp_path):
    python = stock.find("3.14")
    prefix = python.path.resolve().parents[1]
    if request.param == "venv":
        return stock.new_venv(python, tmp_path)
    for folder in "bin", "lib":
        (tmp_path / folder).mkdir()
    for entry in (prefix / "lib").iterdir():
        (tmp_path / "lib" / entry.name).symlink_to(entry)
    program = tmp_path / "bin/python3"
    if request.param == "stripped":
        run("strip", "-o", program, shutil.which(python))
    else:
        run("cc", "-x", "c", "-", "-o", program, f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib",
            "-Wl,--allow-shlib-undefined", "-lpython3.14", input="""
            int Py_BytesMain(int, char **);
            int main(int argc, char **argv) { return Py_BytesMain(argc, argv); }""")
    return program


def test_other_builds(other_build, guest, attach):
    assert ticks_in(stat(*BY_FUNCTION, "--", other_build, *doing("ticks(5)"))) == 5
    target = guest(other_build)
    collector = attach("-p", target.pid, *BY_FUNCTION)
    target.do("ticks(7)")
    assert ticks_in(collector.stop()) == 7


def test_trace(plain, script):
    program = script("""
        import gc
        class Old: pass
        def inner():
            Old().__class__ = Old
            gc.collect(2)
            raise KeyError
        try: inner()
        except KeyError: pass
    """)
    done = vmtally("trace", "-e", "set_class,exception.origin,gc_pause", "--stack", "1",
                   "-f", "json", "--", plain, program)
    hits = [json.loads(line) for line in done.stderr.splitlines() if str(program) in line]
    assert [(hit["line"], hit["detail"], hit["stack"][0]["line"]) for hit in hits
            if hit["function"] == "inner"] == [
        (4, "Old", 7), (5, "generation 2", 7), (6, "KeyError", 7)]


def test_top(cleanup):
    top = Terminal(cleanup, paths.COLLECTOR, "top", "-e", "set_bases", "-I", "100", "--",
                   stock.find("3.13"), *doing("rare(321); signal.pause()"))
    top.shows(r"321 +rare.set_bases")
