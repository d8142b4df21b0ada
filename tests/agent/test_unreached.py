"""Python code that a request to a running process cannot reach, which the result must admit."""

import signal
import time

import pytest

from agent.driving import ticks_in
from support import stock
from support.collector import stat, vmtally
from support.process import run

pytestmark = pytest.mark.bpf
BY_FUNCTION = "-e", "py_start", "--by", "function"

# A timer of the C library starts a thread for each call, while the main thread is blocked.
CALLBACKS = """
    import ctypes, struct
    from agent.guest import *
    libc, timer, SIGEV_THREAD = ctypes.CDLL(None), ctypes.c_void_p(), 2
    callback = ctypes.CFUNCTYPE(None)(lambda: os.write(1, b"%d\\n" % tick()))
    event = struct.pack("PiiP40x", 0, 0, SIGEV_THREAD, ctypes.cast(callback, ctypes.c_void_p).value)
    libc.timer_create(1, event, ctypes.byref(timer))
    libc.timer_settime(timer, 0, struct.pack("4l", 0, 10**8, 0, 10**8), None)
    os.read(0, 1)
"""


@pytest.mark.parametrize("version, preload", [("3.14", False), ("3.15", False), ("3.14t", True)])
def test_callbacks_from_new_native_threads(version, preload, tmp_path, guest, attach, script):
    python = stock.find(version)
    target = guest(stock.new_venv(python, tmp_path / "venv", preload=preload),
                   program=script(CALLBACKS))
    result = attach("-p", target.pid, "-d", 1.5, *BY_FUNCTION).result()
    assert not result["exact"]
    assert "as callbacks from C do" in " ".join(result["warnings"])


def test_a_subinterpreter_that_was_idle_without_a_gil(tmp_path, guest, attach):
    target = guest(stock.new_venv(stock.find("3.14t"), tmp_path / "venv", preload=True))
    other = target.do("__import__('_interpreters').create()")
    collector = attach("-p", target.pid, *BY_FUNCTION)
    target.do(f"sys.modules['_interpreters'].run_string({other}, 'pass')")
    time.sleep(0.5)  # a process has that long to answer
    result = collector.stop()
    assert not result["exact"]
    assert "were outside it" in " ".join(result["warnings"])


RESTARTING = """
    void Py_Initialize(void), Py_Finalize(void);
    int PyRun_SimpleString(const char *);
    int main(void) {
        for (;; Py_Finalize()) {
            Py_Initialize();
            if (PyRun_SimpleString("from agent.guest import *\\ntry: serve()\\n"
                                   "except ZeroDivisionError: pass\\nelse: os._exit(0)"))
                return 1;
        }
    }
"""


def start_embedded(version, source, tmp_path, guest):
    prefix, program = stock.find(version).path.resolve().parents[1], tmp_path / "restarting"
    run("cc", "-x", "c", "-", "-o", program, f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib",
        "-Wl,--allow-shlib-undefined", f"-lpython{version}", input=source)
    return guest(program, env={"PYTHONHOME": prefix})


@pytest.mark.parametrize("version", ["3.14", "3.14t"])  # which have a shared libpython
@pytest.mark.parametrize("rest", ["", "Py_Initialize();", "Py_Initialize(); Py_Finalize();"])
def test_a_restart_just_before_the_end(version, rest, tmp_path, guest, attach):
    target = start_embedded(version, RESTARTING.partition("for (")[0] + f"""
        Py_Initialize();
        PyRun_SimpleString("from agent.guest import *; serve()");
        Py_Finalize(); {rest} }}""", tmp_path, guest)
    collector = attach("-p", target.pid, *BY_FUNCTION)
    target.do("ticks(2)")
    collector.suspend()
    target.finish()
    result = collector.stop(signal.SIGCONT)
    assert result["exact"] == (not rest), result["warnings"]
    assert result.rows("event.py_start", "function")["tick"] == 2


def test_a_program_that_starts_cpython_again(tmp_path, guest, attach):
    target = start_embedded("3.14", RESTARTING, tmp_path, guest)
    collector = attach("-p", target.pid, *BY_FUNCTION)
    target.do("ticks(2)")
    assert ticks_in(collector.stop()) == 2
    collector = attach("-p", target.pid, *BY_FUNCTION)
    target.do("1 / 0")
    for result in collector.stop(), stat("-p", target.pid, "-d", 0.01):
        assert not result["exact"] and "started it again" in " ".join(result["warnings"])
    assert "started it again" in vmtally("wake", target.pid, status=1).stderr
