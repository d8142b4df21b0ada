"""Finding the file that holds the probes."""

import os
import shutil

import pytest
from support import interpreter, paths, stock
from support.collector import Result, stat, vmtally
from support.process import run, wait_until
from watching import (OBEY, SET_CLASS, WITH_WORK, exact, inner_pid, only_child, refusal,
                      setting_class, warned)

pytestmark = pytest.mark.bpf


@pytest.fixture(params=["static", "shared", "venv"])
def any_python(request, new_python, tmp_path):
    python = new_python(paths.SHARED_INSTALL if request.param == "shared" else paths.PROBED_INSTALL)
    if request.param != "venv":
        return python
    run(python, "-m", "venv", "--without-pip", tmp_path / "venv")
    return interpreter.Interpreter(tmp_path / "venv/bin/python", python.probes)


def test_probes_are_found_from_a_pid_and_from_a_command(any_python, puppet, attach):
    assert exact(stat("--", *setting_class(any_python, 3), env=WITH_WORK)) == 3
    target = puppet(any_python)
    collector = attach("-p", target.pid)
    target.do("set_class(40)")
    result = collector.stop()
    assert exact(result) == 40
    assert [found["path"] for found in result["interpreters"]] == [str(any_python.probes)]


@pytest.mark.parametrize(
    "line", ["#!{}", "#! /usr/bin/env python3", "#!/usr/bin/env -S python3 -B"])
def test_a_script_leads_to_its_interpreter(python, script, line):
    program = script(line.format(python) + "\nimport work; work.set_class(6)\n", "bin/program")
    program.chmod(0o755)
    search = f"{program.parent}:{python.path.parent}:/usr/bin"
    assert exact(stat("--", "program", env=WITH_WORK | {"PATH": search})) == 6


@pytest.mark.parametrize("place", ["build/python", "lib/vmtally/python"])
def test_the_bundled_interpreter_is_found_beside_the_collector(tmp_path, place):
    python = interpreter.copy_interpreter(paths.PROBED_INSTALL, tmp_path / place)
    (tmp_path / "build").mkdir(exist_ok=True)
    collector = shutil.copy(paths.COLLECTOR, tmp_path / "build")
    run(collector, "stat", "-o", tmp_path / "out.json", "--", "env", *setting_class(python, 2),
        env=WITH_WORK)
    assert exact(Result(tmp_path / "out.json")) == 2


def test_an_interpreter_that_is_running_is_known_to_a_command(python, puppet):
    puppet(python)
    assert exact(stat("--", "env", *setting_class(python, 2), env=WITH_WORK)) == 2


@pytest.mark.parametrize("replace", [False, True], ids=["deleted", "replaced"])
@pytest.mark.parametrize("kind", ["python", "shared_python"])
def test_the_file_that_runs_is_counted_after_an_upgrade(request, puppet, attach, kind, replace):
    python = request.getfixturevalue(kind)
    target = puppet(python)
    python.probes.unlink()
    if replace:
        shutil.copy(paths.STOCK_PYTHON, python.probes)
    collector = attach("-p", target.pid)
    target.do("set_class(17)")
    assert exact(collector.stop()) == 17


def test_a_container_is_counted_from_outside_and_inside(python, puppet, attach, box, tmp_path):
    """Its interpreter is on a mount of its own; outside, that path holds a stock one."""
    install = tmp_path / "install"
    (install / "bin").mkdir(parents=True)
    shutil.copy(paths.STOCK_PYTHON, install / "bin/python3.13")
    box(run, "mount", "-t", "tmpfs", "none", install)
    box(run, "cp", "-a", f"{python.path.parents[1]}/.", install)
    target = box(puppet, install / "bin/python3.13")

    outside = attach("-p", target.pid, "--by", "process")
    target.do("set_class(100)")
    own_pid = inner_pid(target.pid)
    inside = box(attach, "-p", own_pid, "--by", "process")
    target.order("set_class(5) or os.kill(os.getpid(), 9)")
    for collector, pid, count in (outside, target.pid, 105), (inside, own_pid, 5):
        result = collector.result()
        assert (exact(result), result.rows(SET_CLASS, "pid")) == (count, {pid: count})


def test_a_container_started_by_the_command(python):
    result = stat("--python", python, "--", "unshare", "--pid", "--fork", "--mount-proc",
                  *setting_class(python, 4), env=WITH_WORK)
    assert exact(result) == 4


def test_an_unknown_interpreter_is_picked_up_late(unknown_command, puppet, tmp_path):
    probes, command = unknown_command
    wrapped = puppet(paths.COLLECTOR, "stat", "-o", tmp_path / "out.json", "--", *command)
    wait_until(lambda: wrapped.do("is_instrumented()"), "the interpreter is picked up")
    wrapped.do("set_class(19)")
    wrapped.finish()
    result = Result(tmp_path / "out.json")
    assert (result.counts[SET_CLASS], result["exact"]) == (19, False)
    assert any(str(probes) in text and "start was missed" in text for text in result["warnings"])


def test_an_unknown_interpreter_that_has_already_gone_is_reported(python, new_python):
    result = stat("--", python, "-c", "import os, sys; os.spawnv(0, sys.argv[1], sys.argv[1:])",
                  new_python(), "--version")
    assert not result["exact"] and "--python" in result["warnings"][0]


def test_a_process_that_cannot_be_counted_gets_one_message(puppet, spawn, python):
    gone = spawn("true")
    gone.wait()
    threaded = puppet(python)
    thread = threaded.do("(t := __import__('threading').Timer(999, id)).start() or t.native_id")
    shell = spawn("sh", "-c", "sleep 999; true")
    for pid, words in [
        (puppet(paths.STOCK_PYTHON).pid, "run `vmtally preload`"),
        (puppet(stock.too_old()).pid, "without vmtally's probes"),
        (only_child(shell.pid), "is not CPython"),
        (gone.pid, f"no process {gone.pid}"),
        (thread, f"give its process, {threaded.pid}"),
    ]:
        assert words in refusal(vmtally("stat", "-p", pid, status=1))


def damaged(python, old, new):
    image = python.probes.read_bytes()
    assert old in image and len(old) == len(new)
    python.probes.write_bytes(image.replace(old, new))
    return python


@pytest.mark.parametrize("old, new, words", [
    (b"vmtally\0\2\0\0\0" b"8\0", b"vmtally\0\3\0\0\0" b"8\0", "another vmtally release"),
    (b"\0LOAD_FAST" + bytes(35), b"\0" + b"X" * 44, "damaged"),
    (b"vmtally_batch\0flush\0" b"8@", b"vmtally_batch\0flush\0" b"4@", "damaged"),
    (b"vmtally_batch\0flush\0", b"vmtally_batch\0flash\0", "damaged"),
], ids=["version", "schema", "arguments", "no-flush"])
def test_a_file_that_we_cannot_trust_is_refused(python, old, new, words):
    done = vmtally("stat", "--", damaged(python, old, new), "-c", "print(1)", status=125)
    assert words in refusal(done)


def test_python_must_name_a_probed_interpreter(python, tmp_path):
    os.mkfifo(tmp_path / "fifo")
    (tmp_path / "cut").write_bytes(python.probes.read_bytes()[:100000])
    for path, words in [
        (stock.too_old(), "without vmtally's probes"),
        (tmp_path / "none", "does not exist"),
        (tmp_path / "fifo", "is not CPython"),
        (tmp_path / "cut", "is not CPython"),
        (tmp_path, "is not CPython"),
        (OBEY, "is not CPython"),
    ]:
        assert words in refusal(vmtally("stat", "--python", path, "--", "true", status=125))


@pytest.mark.parametrize("initialized", [True, False], ids=["running", "only loaded"])
def test_a_second_cpython_in_a_process(initialized, python, shared_python, puppet, attach):
    target = puppet(python, env={"PYTHONHOME": shared_python.path.parents[1]})
    library = f"__import__('ctypes').CDLL({str(shared_python.probes)!r}, os.RTLD_DEEPBIND)"
    target.do(f"{library}.{'Py_InitializeEx' if initialized else 'Py_IsInitialized'}(0)")
    collector = attach("-p", target.pid)
    target.do("set_class(3)")
    result = collector.stop()
    assert warned(result, "more than one copy of CPython") if initialized else exact(result) == 3
