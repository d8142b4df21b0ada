"""--native: C frames among the Python frames."""

import json
import os
import random
import re
import shutil
import signal
import socket

import pytest

from sample.c_frames import (IN_C, KERNEL, MORE, build_library, has_in_order, shares, time_in,
                             times, true_shares)
from sample.sampling import CPU, is_near
from support import stock
from support.collector import Result, stat, vmtally
from support.process import run, wait_until

pytestmark = pytest.mark.bpf
RATE = 997
NATIVE = "-e", "time", "--native", "--rate", RATE
LOAD = "import ctypes, os, sys\nfrom support.guest import pause\nload = ctypes.CDLL\n"


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    return build_library(tmp_path_factory.mktemp("native") / "libown.so")


@pytest.fixture
def usual():
    return stock.find("3.13").path


def is_about(ns, ms):
    return is_near(ns, ms * 10**6, 10**9 // RATE)


def problems(result):
    return [problem["code"] for problem in result["problems"]]


def test_each_part_has_its_time_and_its_frames_in_order(plain, library):
    result = stat(*NATIVE, "--", plain, IN_C, library, 0.25)
    found = {
        "compress": time_in(result, "<module>", "compress", "deflate"),
        "match": time_in(result, "<module>", "match", "python"),
        "call_c": time_in(result, "call_c", "ffi_call", "call_back", "libown", "called_back"),
        "in_thread": time_in(result, "libc", "work_alone", "spin"),
        "in_kernel": time_in(result, "in_kernel", "libc", KERNEL),
    }
    # Chance has a deviation of 0.003. But ticks go on through what a hypervisor takes in short
    # spells, which the program's clock leaves out.
    assert shares(found) == pytest.approx(true_shares(result), abs=0.06)
    assert is_about(sum(found.values()), 1000 * sum(json.loads(result.stdout).values()))
    assert "no_symbols" not in problems(result)
    for stack in times(result):
        assert not has_in_order(stack, ["_PyEval_EvalFrameDefault"])
        if has_in_order(stack, ["work_alone"]):
            assert {kind for _, _, kind in stack} == {"native"} and stack[0][0] != MORE


def test_signal_handlers_and_names(usual, library, script):
    result = stat(*NATIVE, "--", usual, script(LOAD + """
own = load(sys.argv[1])
own.be_interrupted()
own._ZNK4shop4Cart5totalEi(100)
"""), library)
    assert is_about(time_in(result, "<module>", "be_interrupted", "on_signal", "spin"), 100)
    assert is_about(time_in(result, "<module>", "shop::Cart::total", "spin"), 100)


def test_a_stack_that_is_too_deep_keeps_its_python_frames(usual, library, script):
    result = stat(*NATIVE, "--", usual, script(LOAD + """
own = load(sys.argv[1])
def descend(depth):
    own.call_back(ctypes.CFUNCTYPE(None)(lambda: descend(depth - 1))) if depth else own.spin(100)
descend(50)
"""), library)
    assert is_about(time_in(result, "<module>", MORE, "call_back", "descend", "spin"), 100)
    assert is_about(time_in(result, *["descend"] * 51, "spin"), 100)


def test_rows_by_line_and_by_function(usual, library, script):
    program = script(LOAD + "def caller(): load(sys.argv[1]).spin(100)\ncaller()")
    result = stat(*NATIVE, "--", usual, program, library)

    def largest(*view):
        key = json.loads(result.formatted("json", *view))["rows"][0]["key"]
        return key["function"], key["file"], key.get("line")

    assert largest("--by", "line") == ("caller", str(program), 4)
    assert largest("--by", "line", "--native") == ("caller", str(program), 4)
    assert largest("--by", "function") == ("caller", str(program), None)
    assert largest("--by", "function", "--native") == ("spin", str(library), None)
    live = stat(*NATIVE, "--by", "function", "--", usual, program, library)
    assert is_about(live.rows(CPU, "function")["spin"], 100)


def test_processes_that_end_before_their_samples_are_read(usual, library, script, spawn, attach):
    """Forks of one that was there already, and new programs. Each loads the library late."""
    target = spawn(usual, script(LOAD + """
pause()
for _ in range(3):
    if not os.fork():
        load(sys.argv[1]).spin(30)
        os.execl(sys.executable, sys.executable, "-c",
                 "import ctypes, sys; ctypes.CDLL(sys.argv[1]).work_alone(30)", sys.argv[1])
    os.wait()
pause()
"""), library)
    target.paused()
    collector = attach(*NATIVE, "-p", target.pid, "--children")
    collector.suspend()
    target.step()
    collector.signal(signal.SIGCONT)
    result = collector.stop()
    assert is_about(time_in(result, "<module>", "ffi_call", "work_alone", "spin"), 90)
    assert is_about(time_in(result, "<module>", "ffi_call", "spin"), 180)


@pytest.mark.parametrize("has_ended", [False, True])
def test_a_file_that_has_been_replaced(has_ended, usual, library, script, spawn, attach, tmp_path):
    own = shutil.copy(library, tmp_path)
    target = spawn(usual, script(LOAD + """
pause()
own = load(sys.argv[1])
os.replace(sys.argv[2], sys.argv[1])
own.spin(100)
pause()
"""), own, build_library(tmp_path / "other.so", "-Dspin=spun"))
    target.paused()
    collector = attach(*NATIVE, "-p", target.pid)
    collector.suspend()
    target.step()
    if has_ended:
        target.finish()
    collector.signal(signal.SIGCONT)
    result = collector.result() if has_ended else collector.stop()
    assert is_about(time_in(result, "<module>", "libown"), 100)
    assert not time_in(result, "spun")
    assert bool(time_in(result, "spin")) != has_ended == ("no_symbols" in problems(result))


def test_a_library_that_only_the_process_can_see(usual, library, script, tmp_path):
    decoy = build_library(tmp_path / "libown.so", "-Dspin=spun")
    result = stat(*NATIVE, "--", "unshare", "--mount", "sh", "-ec",
                  'mount --bind "$0" "$1"; shift; "$@"; sleep 0.5', library, decoy,
                  usual, script(LOAD + "load(sys.argv[1]).spin(100)"), decoy)
    assert is_about(time_in(result, "<module>", "spin"), 100)


def test_a_hostile_library_costs_only_its_own_frames(usual, library, script, tmp_path):
    result = stat(*NATIVE, "--", usual, script(LOAD + """
load(sys.argv[1]).hostile(100)
load(sys.argv[2]).work_alone(100)
"""), build_library(tmp_path / "libhostile.so", "-DHOSTILE"), library)
    assert is_about(time_in(result, "<module>", "libhostile"), 100)
    assert is_about(time_in(result, "<module>", "ffi_call", "work_alone", "spin"), 100)
    assert [text for text in result["warnings"] if "libhostile.so was damaged" in text]


def test_damaged_libraries(usual, library, script, tmp_path):
    """Bytes are changed at random where the dynamic linker does not look."""
    image, paths = library.read_bytes(), []
    listed = re.findall(r"\.eh_frame\w* +\w+ +\w+ (\w+) (\w+)",
                        run("readelf", "-SW", library).stdout)
    parts = [range(int(start, 16), int(start, 16) + int(size, 16)) for start, size in listed]
    parts.append(range(int.from_bytes(image[0x28:0x30], "little"), len(image)))  # section headers
    assert len(parts) == 3
    for seed in range(30):
        damaged, chance = bytearray(image), random.Random(seed)
        for _ in range(30):
            damaged[chance.choice(chance.choice(parts))] = chance.randrange(256)
        paths.append(tmp_path / f"libdamaged{seed}.so")
        paths[-1].write_bytes(damaged)
    result = stat(*NATIVE, "--", usual,
                  script(LOAD + "for path in sys.argv[1:]: load(path).work_alone(10)"), *paths)
    assert is_about(time_in(result, "<module>", "libdamaged"), 300)


def test_explain_takes_the_innermost_frames_by_itself(usual, library, tmp_path):
    vmtally("explain", "--rate", RATE, "-o", tmp_path / "out.json", "--", usual, IN_C, library, 0.3)
    result = Result(tmp_path / "out.json")
    innermost = {stack[-2:] for stack, ns in times(result).items() if ns > 3e7}
    assert {tuple(function for function, _, _ in stack) for stack in innermost} >= {
        ("spin",), ("call_c", "called_back")}
    for names in ["compress", "libz"], ["in_kernel", KERNEL]:
        assert time_in(result, *names) > 0.8 * time_in(result, names[0]) > 1e8
    findings = {finding["function"]: finding for finding in result["findings"]}
    assert (findings["spin"]["kind"], findings["spin"]["file"]) == ("library", str(library))
    assert "libz" in json.dumps(findings["compress"]) and "sre_" in json.dumps(findings["match"])
    assert "the kernel's work, above all for getrandom" in findings["in_kernel"]["text"]


def test_no_debug_server_is_asked(usual, library, script):
    with socket.create_server(("127.0.0.1", 0)) as server:
        result = stat(*NATIVE, "--", usual, script(LOAD + "load(sys.argv[1]).spin(50)"), library,
                      env={"DEBUGINFOD_URLS": f"http://127.0.0.1:{server.getsockname()[1]}"})
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
    assert time_in(result, "spin")


THREADS = LOAD + """
import threading
own = load(sys.argv[1])
def through_c(function): own.call_back(ctypes.CFUNCTYPE(None)(function))
def asleep(): own.block()
def busy(): own.spin(100_000)
for work in lambda: through_c(asleep), lambda: through_c(busy), lambda: own.work_in_thread(100_000):
    threading.Thread(target=work, daemon=True).start()
pause()
"""


def test_dump(plain, library, script, spawn):
    target = spawn(plain, script(THREADS), library)
    target.paused()

    def shows_all():
        dump = json.loads(vmtally("dump", "--native", "-f", "json", target.pid).stdout)
        stacks = [[(frame["function"], os.path.basename(frame["file"]), frame.get("kind"))
                   for frame in thread["stack"]] for thread in dump["processes"][0]["threads"]]
        return all(any(has_in_order(stack, names) for stack in stacks) for names in (
            ["through_c", "call_back", "asleep", "block", "pause"],
            ["through_c", "call_back", "busy", "ffi_call", "spin"],
            ["libc", "work_alone", "spin"]))

    wait_until(shows_all, "each thread's frames")
    assert f"    block ({library})\n" in vmtally("dump", "--native", target.pid).stdout


def test_a_dump_never_has_the_c_frames_of_another_line(usual, script, spawn):
    target = spawn(usual, script(LOAD + """
import zlib
def pack(): zlib.compress(bytes(50_000))
def nap(): load(None).usleep(100)
print(0, flush=True)
while True: pack(), nap()
"""))
    target.stdout.read()
    for _ in range(12):
        text = vmtally("dump", "--native", target.pid).stdout
        assert "<module>" in text
        assert "deflate" not in text or "pack (" in text
        assert "usleep" not in text or "nap (" in text


def test_waits(usual, library, script, spawn, attach):
    """One began before the run, and one in it."""
    target = spawn(usual, script(THREADS.replace("100_000", "1") + "load(None).usleep(100_000)\n"
                                 "pause()"), library)
    target.paused()
    collector = attach("-e", "wait.ns", "--native", "-p", target.pid)
    target.step()
    result = collector.stop()
    assert time_in(result, "<module>", "ffi_call", "usleep", counter="wait.ns") > 0.7e8
    assert time_in(result, "call_back", "asleep", "block", counter="wait.ns") > 0.9e8


def test_it_is_refused_for_counts(usual):
    done = vmtally("stat", "-e", "rare", "--native", "--", usual, "-c", "", status=2)
    assert "--native is for the sets time and waits" in done.stderr
