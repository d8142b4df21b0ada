"""Waking the agent disturbs nothing that the program does, and reaches whichever thread runs."""

import json
import signal
from pathlib import Path

import pytest

from agent.driving import exact, ticks_in
from support import paths, stock
from support.collector import stat, vmtally
from support.process import run, wait_until

pytestmark = pytest.mark.bpf
BY_FUNCTION = "-e", "py_start", "--by", "function"
HERE = Path(__file__).parent
MEGABYTE = 1 << 20
NO_MORE_FILES = "(limits := __import__('resource')).setrlimit(limits.RLIMIT_NOFILE, (3, 3))"


@pytest.fixture(params=[*stock.VERSIONS, *(f"{each} unprepared" for each in stock.ATTACHABLE)])
def reachable(request, tmp_path):
    version, _, unprepared = request.param.partition(" ")
    found = stock.find(version)
    return found if unprepared else stock.new_venv(found, tmp_path / "venv", preload=True)


def test_blocked_calls_go_on_and_their_threads_never_run(reachable, spawn):
    target = spawn(reachable, HERE / "blocked.py")
    target.paused()
    for _ in range(2):
        exact(stat("-p", target.pid, "-d", 0.01))
    assert json.loads(target.finish()) == {
        "write": MEGABYTE, "send": MEGABYTE, "recv_all": 8, "recv_with_timeout": 4,
        "accept_with_timeout": True, "epoll_wait": 1, "poll": 1, "sigtimedwait": True,
        "semaphore": 0, "undisturbed": True}
    assert target.stderr.rest() == ""


def test_a_command_that_outlasts_the_count_delivers_all_its_output(plain, spawn, tmp_path):
    result = tmp_path / "result.json"
    collector = spawn(paths.COLLECTOR, "stat", "-d", 1, "-o", result, "--", plain, "-u", "-c",
                      f"print('x' * {MEGABYTE})")
    wait_until(result.exists, "counting has ended")
    wait_until(lambda: "bpf" not in run("ls", "-l", f"/proc/{collector.pid}/fd", status=None).stdout
               and len(Path(f"/proc/{collector.pid}/task/{collector.pid}/children").read_text()
                       .split()) == 1, "the agent has been woken, and the cleanup process has gone")
    assert len(collector.finish()) == MEGABYTE + 1


def test_streams_signals_calls_and_contention(reachable, spawn, attach):
    target = spawn(reachable, HERE / "streams.py")
    target.step()
    for _ in range(4):
        collector = attach("-p", target.pid, *BY_FUNCTION)
        target.step()
        assert collector.stop().rows("event.py_start", "function")["block"]
    assert min(count for name, count in target.step().items() if name != "answer") > 1
    assert target.finish() == target.stderr.rest() == ""


def test_a_lone_worker_that_never_lets_go_of_the_gil(reachable, script, spawn, attach):
    target = spawn(reachable, script("""
        from agent.guest import *
        def spin():
            os.write(1, b"null\\n")
            while not sys.monitoring.get_tool(4):
                pass
            serve()
        in_threads(1, spin)
    """))
    target.stdout.read()
    collector = attach("-p", target.pid, *BY_FUNCTION)
    target.stdout.read()
    target.process.stdin.write(b"ticks(5)\n")
    target.stdout.read()
    assert collector.stop().rows("event.py_start", "function")["tick"] == 5


def test_threads_that_all_wake_at_once_count_no_script(unprepared, script, spawn, attach):
    target = spawn(unprepared, script("""
        from agent.guest import *
        def wait():
            os.read(0, 1)
            tick()
        threading.Timer(0.2, os.write, [1, b"null\\n"]).start()
        in_threads(8, wait)
    """))
    target.paused()
    collector = attach("-p", target.pid, *BY_FUNCTION)
    assert target.finish() == target.stderr.rest() == ""
    result = collector.result()
    assert ticks_in(result) == 8 and "<string>" not in result.rows("event.py_start", "file")


def test_an_exception_from_another_thread_is_not_lost_in_the_script(unprepared, script, spawn):
    target = spawn(unprepared, script("""
        import ctypes, sys, threading, time
        def hook(event, arguments, once=[]):
            if event == "import" and arguments[0] == "_vmtally_attach" and not once:
                once.append(1)
                ctypes.pythonapi.PyThreadState_SetAsyncExc(
                    ctypes.c_ulong(threading.get_ident()), ctypes.py_object(ZeroDivisionError))
        def work():
            try:
                time.sleep(0.1)
                print(flush=True)
                while True:
                    time.sleep(0.01)
            except ZeroDivisionError:
                print("raised")
        sys.addaudithook(hook)
        (thread := threading.Thread(target=work)).start()
        thread.join()
    """))
    target.stdout.read()
    vmtally("wake", target.pid, status=None)
    assert (target.finish(), target.stderr.rest()) == ("raised\n", "")


NAMED_TUPLES = """
    import collections, select, sys
    Point = collections.namedtuple("Point", "x y")
    print(flush=True)
    while True:
        for number in range(int(sys.argv[1])):
            Point(number, number)
        select.select([], [], [], 0.002)
"""


def wait_past_print(target):
    def cpu_ns():
        return int(Path(f"/proc/{target.pid}/schedstat").read_text().split()[0])
    target.stdout.read()
    began_ns = cpu_ns()
    wait_until(lambda: cpu_ns() > began_ns + 20e6, "it has left print(), where it may be asked")


@pytest.mark.parametrize("between_waits", [5000, 10**12], ids=["service", "loop"])
def test_code_without_builtins_prints_nothing(unprepared, between_waits, script, spawn):
    target = spawn("nice", "-n", -20, unprepared, script(NAMED_TUPLES), between_waits)
    wait_past_print(target)
    done = vmtally("wake", target.pid, status=None)
    assert ("no builtins" in done.stderr) == (between_waits > 5000), done.stderr
    target.signal(signal.SIGTERM)
    assert target.stderr.rest() == ""


@pytest.mark.parametrize("work", [
    # Where C calls Python, a frame of CPython's own has whatever was on the stack before.
    """sorted(range(9), key=same), json.loads('{"a": {}}', object_hook=same)""",
    # A frame that lies one word further on has its globals where the last had its builtins.
    "small(), large()",
], ids=["from-c", "shifted"])
def test_frames_that_come_and_go_are_not_taken_for_such_code(unprepared, work, script, spawn):
    program = script(f"""
        import json
        def same(value): return value
        def spin(): sum(range(50))
        def small(): spin()
        def large(extra=None): spin()
        print("null", flush=True)
        while True: {work}
    """)
    for _ in range(5):
        with spawn("nice", "-n", -20, unprepared, program) as target:
            wait_past_print(target)
            vmtally("wake", target.pid)


def test_a_slow_load_is_no_failure(unprepared, script, spawn):
    target = spawn(unprepared, script("""
        import sys, time
        sys.addaudithook(lambda name, _: "remote_debugger_script" in name and time.sleep(1.5))
        print("null", flush=True)
        while True: time.sleep(0.01)
    """))
    target.stdout.read()
    vmtally("wake", target.pid)
    wait_until(lambda: "vmtally.so" in Path(f"/proc/{target.pid}/maps").read_text(), "it is in")


def test_a_full_queue_of_pending_calls_loses_none(python, script, spawn):
    """The producer holds no GIL, so it fills each slot as soon as that is free."""
    library = script("""
        int _PyEval_AddPendingCall(void *, int (*)(void *), void *, int);
        long made;
        static int make(void *unused) { made++; return 0; }
        long produce(void *interpreter, volatile char *stop) {
            long added = 0;
            while (!*stop)
                added += !_PyEval_AddPendingCall(interpreter, make, 0, 0);
            return added;
        }
    """, "producer.c")
    run("cc", "-shared", "-fPIC", library, "-o", library.with_suffix(".so"))
    target = spawn(python, script("""
        import ctypes, select, sys, threading, time
        producer, stop, added = ctypes.CDLL(sys.argv[1]), ctypes.c_char(), []
        get = ctypes.pythonapi.PyInterpreterState_Get
        get.restype, producer.produce.restype = ctypes.c_void_p, ctypes.c_long
        here = ctypes.c_void_p(get())
        thread = threading.Thread(
            target=lambda: added.append(producer.produce(here, ctypes.byref(stop))))
        thread.start()
        print(flush=True)
        while not select.select([0], [], [], 0)[0]:
            pass
        stop.value = 1
        thread.join()
        for _ in range(10):
            time.sleep(0.001)
        print(added[0] > 1000, ctypes.c_long.in_dll(producer, "made").value - added[0])
    """), library.with_suffix(".so"))
    target.stdout.read()
    for _ in range(3):
        stat("-p", target.pid, *BY_FUNCTION, "-d", 0.02)
    assert target.finish() == "True 0\n"


# The main thread goes on just as a daemon thread, in the middle of waking, has given up the GIL.
MID_WAKE = """
    import ctypes, os, sys, threading, time, warnings
    warnings.simplefilter("ignore")
    go, once = threading.Lock(), []
    def hook(event, _):
        if event.startswith("sys.monitoring") and not once:
            once.append(go.release())
            time.sleep(0.2)
    def work():
        time.sleep(0.1)
        print(flush=True)
        while True:
            time.sleep(0.001)
    sys.addaudithook(hook)
    go.acquire()
    threading.Thread(target=work, daemon=True).start()
    go.acquire()
"""


def test_the_program_exits_in_the_middle_of_waking(reachable, script, spawn):
    target = spawn(reachable, script(MID_WAKE))
    target.stdout.read()
    spawn(paths.COLLECTOR, "stat", "-p", target.pid, *BY_FUNCTION)
    assert target.finish() == target.stderr.rest() == ""


def test_a_child_that_is_forked_in_the_middle_of_waking(reachable, script, spawn):
    target = spawn(reachable, script(MID_WAKE + """
    if os.fork():
        sys.exit(os.wait()[1])
    made = []
    call = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p)(lambda _: made.append(1) or 0)
    ctypes.pythonapi.Py_AddPendingCall(call, None)
    time.sleep(0.01)
    print(made)
    """))
    target.stdout.read()
    spawn(paths.COLLECTOR, "stat", "-p", target.pid, *BY_FUNCTION)
    assert (target.finish(), target.stderr.rest()) == ("[1]\n", "")


def test_the_program_exits_during_a_pending_call_of_its_own(python, script):
    run(python, script("""
        import _testinternalcapi, threading, time
        (go := threading.Lock()).acquire()
        def work():
            time.sleep(0.1)
            _testinternalcapi.pending_threadfunc(lambda: (go.release(), time.sleep(0.2)))
            time.sleep(60)
        threading.Thread(target=work, daemon=True).start()
        go.acquire()
    """))


def test_collections_stay_off(reachable, guest, attach):
    target = guest(reachable)
    target.do("gc.set_threshold(0), globals().update(junk=[[] for _ in range(50000)])")
    before = target.do("[each['collections'] for each in gc.get_stats()]")
    collector = attach("-p", target.pid, *BY_FUNCTION)
    target.do("ticks(1)")
    collector.stop()
    assert target.do("[each['collections'] for each in gc.get_stats()]") == before


def test_a_process_without_a_free_descriptor(unprepared, guest):
    target = guest(unprepared)
    target.do("os.fork() and os.wait() and os._exit(0)")
    pid = target.do("os.getpid()")
    target.do(NO_MORE_FILES)
    for command in ("stat", "-p"), ("wake",):
        assert "limit of open files" in vmtally(*command, pid, status=1).stderr
    family = stat("-p", target.pid, "--children", "-d", 0.01)
    assert not family["exact"] and "limit of open files" in " ".join(family["warnings"])
    assert target.do("1 + 1") == 2
    assert target.finish() == target.stderr.rest() == ""


def test_the_agent_is_woken_without_a_free_descriptor(python, guest, attach):
    target = guest(python)
    target.do(NO_MORE_FILES)
    collector = attach("-p", target.pid, *BY_FUNCTION)
    target.do("ticks(3)")
    assert ticks_in(collector.stop()) == 3
    assert target.finish() == target.stderr.rest() == ""
