"""Processes that change at the worst moment for a reading. Each test chooses that moment."""

import signal

import pytest
from support.collector import stat
from support.process import run
from watching import PROGRAMS, WITH_WORK, exact

pytestmark = pytest.mark.bpf


def library(name, folder):
    run("cc", "-shared", "-fPIC", "-o", folder / f"{name}.so", PROGRAMS / f"{name}.c")
    return folder / f"{name}.so"


@pytest.mark.parametrize("moment", [3, 6, 8, 10])
def test_a_region_that_is_left_during_the_reading_counts(python, puppet, attach, tmp_path, moment):
    """Another interpreter changes its region before each read, so the reading is repeated."""
    gate = tmp_path / "gate"
    switch = r"_interpreters.exec(other, 'import vmtally\nwith vmtally.region(\'brief\'): pass')"
    target = puppet(python)
    collector = attach("-p", target.pid, "-e", "set_class", "--regions",
                       env={"LD_PRELOAD": library("gated_reads", tmp_path), "GATE": gate})
    target.do("exec('import _interpreters, vmtally; other = _interpreters.create()', globals())")
    target.do(f"{switch} or call(10_000)")
    target.do("[(long := vmtally.region('long')).__enter__()] and set_class(1000)")
    gate.touch()
    collector.signal(signal.SIGINT)
    reads = 0
    while collector.stdout.read() is not None:
        reads += 1
        target.do(switch)
        if reads == moment:
            target.do("long.__exit__(None, None, None)")
        collector.resume()
    assert reads >= moment and exact(collector.result()) == 1000


def test_threads_count_until_exit_has_ended_them(python, script, tmp_path):
    program = script(f"""
        import ctypes, threading, work
        go, done = threading.Event(), threading.Event()
        threading.Thread(target=lambda: (
            go.wait(), work.set_class(20), done.set(), threading.Event().wait())).start()
        callback = ctypes.CFUNCTYPE(None)(lambda: (go.set(), done.wait()))
        library = ctypes.CDLL({str(library("last_words", tmp_path))!r})
        ctypes.c_void_p.in_dll(library, "last_words").value = ctypes.cast(
            callback, ctypes.c_void_p).value
        work.set_class(1)
        ctypes.CDLL(None).exit(0)
        """)
    assert exact(stat("-e", "set_class", "--", python, program, env=WITH_WORK)) == 21
