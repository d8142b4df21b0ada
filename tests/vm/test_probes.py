"""Each probe three ways: its ELF note, untraced, and traced by plain bpftrace."""

import collections
import re

import pytest

from support import bpftrace
from support.collector import vmtally
from support.paths import STOCK_PYTHON
from support.process import run
from vm.references import (ALL_EVENTS, GUESTS, RARE_EVENTS, WINDOW, on_pystats, on_stock,
                           watch_window)

SPECIALIZATION = ("specialize_failure", "miss", "deopt")
PROBES = (*ALL_EVENTS, *RARE_EVENTS, *SPECIALIZATION, "exception_origin", "gc_pause")
OF_THE_PROGRAM = ("gil_wait", "alloc_object", "import_load", "class_created", "lost_inline_values")
FIRING = [name for name in PROBES if name != "watched_globals_modification"]  # needs tier 2
GROUPS = {name: [name] for name in FIRING} | {
    # INSTRUCTION turns specialization off, so it cannot fire beside the specializer's probes.
    "all-but-instruction": [name for name in FIRING if name != "instruction"],
    "all-but-specialization": [name for name in FIRING if name not in SPECIALIZATION],
}
NOTE = re.compile(r"Provider: (\w+)\s+Name: (\w+)\s+Location: .*Semaphore: (\w+)\s+Arguments:(.*)")
SAMPLER = "vm.guests.sampler"
SPUN = "{(300, 6000)} None None\n"  # what spin.py prints: see test_untraced

Note = collections.namedtuple("Note", "provider name semaphore arguments")


def each_probe(python, names, action):
    """A bpftrace program; NAME in the action stands for each probe's name."""
    return "\n".join(f"usdt:{python.probes}:vmtally:{name} {action.replace('NAME', name)}"
                     for name in names)


def trace_window(python, modules, names, action, strlen=48, warmth="hot"):
    program = each_probe(python, names, action)
    output, _ = watch_window(
        python, modules, lambda pid: bpftrace.Tracer(program, pid, strlen), warmth)
    return output.maps


@pytest.fixture(params=["python", "shared_python"])
def notes(request):
    text = run("readelf", "--notes", request.getfixturevalue(request.param).probes).stdout
    return [Note(provider, name, int(semaphore, 16), arguments.split())
            for provider, name, semaphore, arguments in NOTE.findall(text)]


def test_each_probe_has_one_site_and_its_own_semaphore(notes):
    ours = [note for note in notes if note.provider.startswith("vmtally")]
    assert sorted(note.name for note in ours if note.provider == "vmtally") == sorted(
        PROBES + OF_THE_PROGRAM)
    assert len({note.semaphore for note in ours} - {0}) == len(ours)


def test_each_probe_has_six_wide_arguments(notes):
    widths = {note.name: [argument.lstrip("-")[0] for argument in note.arguments]
              for note in notes if note.provider == "vmtally"}
    assert widths == dict.fromkeys(PROBES + OF_THE_PROGRAM, ["8"] * 6)


def test_every_argument_has_a_form_that_libbpf_parses(notes):
    register_or_constant = re.compile(r"-?\d@(%\w+|\$-?\d+|x\d+|-?\d+)")
    assert notes
    assert [note for note in notes
            if not all(map(register_or_constant.fullmatch, note.arguments))] == []


def test_the_python_provider_is_whole(notes):
    arities = {(note.name, len(note.arguments)) for note in notes if note.provider == "python"}
    assert arities == {
        ("function__entry", 3), ("function__return", 3), ("line", 3), ("gc__start", 1),
        ("gc__done", 1), ("import__find__load__start", 1), ("import__find__load__done", 2),
        ("audit", 2)}


def test_untraced(python, spawn):
    for interpreter in STOCK_PYTHON, python:
        child = spawn(interpreter, GUESTS / "spin.py")
        assert child.stdout.read() == "hot"
        assert child.finish() == SPUN
        assert child.stderr.rest() == ""


@pytest.mark.bpf
@pytest.mark.parametrize("group", GROUPS)
def test_probes_fire_in_a_loop_that_is_already_hot(python, spawn, group):
    names = GROUPS[group]
    child = spawn(python, GUESTS / "spin.py")
    assert child.stdout.read() == "hot"
    # More than a few hits, so that they come from the loop and not from switching on.
    action = "{ @NAME++; if (@NAME == 20) { @done++; } if (@done == %d) { exit(); } }" % len(names)
    done = run(*bpftrace.COMMAND, "-p", child.pid, "-e", each_probe(python, names, action))
    assert bpftrace.Output(done.stdout).maps["@done"] == len(names)
    assert child.finish() == SPUN


@pytest.mark.bpf
def test_event_arguments_equal_what_a_tool_is_given(python):
    expected = collections.defaultdict(collections.Counter)
    for (event, _, *arguments), count in on_stock("record", SAMPLER, ALL_EVENTS)["hits"]:
        expected[f"@{event}"][",".join(map(str, arguments))] += count
    action = "{ @NAME[str(arg1), arg2, arg3, str(arg4), arg5] = count(); }"
    assert trace_window(python, SAMPLER, ALL_EVENTS, action) == expected


@pytest.mark.bpf
def test_a_command_is_traced_from_its_start(python):
    """The same run as on stock, counted by file from bpftrace -c."""
    sampler = str(GUESTS / "sampler.py")
    expected = collections.Counter()
    for (event, file, *_), count in on_stock("record", SAMPLER, ALL_EVENTS, "cold")["hits"]:
        expected[f"@{event}"] += count * (file == sampler)
    # The module's and the class's bodies run before the window opens.
    in_functions = '/str(arg1) != "<module>" && str(arg1) != "Gauge"/'
    action = in_functions + "{ @NAME[str(arg0)] = count(); }"
    maps = bpftrace.trace_command(each_probe(python, ALL_EVENTS, action),
                                  python, "-S", WINDOW, "monitor", "cold", SAMPLER, strlen=100).maps
    assert {name: files[sampler] for name, files in maps.items()} == expected
    assert "<frozen importlib._bootstrap>" in maps["@py_start"]


@pytest.mark.bpf
def test_rare_event_arguments(python):
    dump = on_pystats("vm.guests.rare")
    maps = trace_window(python, "vm.guests.rare", RARE_EVENTS,
                        "{ @NAME[str(arg1), str(arg4), arg5] = count(); }")
    for event in RARE_EVENTS:
        assert sum(maps.get(f"@{event}", {}).values()) == dump[f"Rare event ({event})"]
    assert maps["@set_class"] == {"set_class,Butterfly,0": 300}
    assert maps["@set_bases"] == {"set_bases,Insect,0": 300}
    assert maps["@set_eval_frame_func"] == {"set_eval_frame_func,,0": 600}
    assert maps["@func_modification"] == {"func_modification,feed,0": 900}
    assert maps["@builtin_dict"]["builtin_dict,nectar,0"] == 600


@pytest.mark.bpf
def test_specialization_probe_arguments(python):
    module = "vm.guests.polymorphic"
    dump = on_pystats(module, "cold")
    maps = trace_window(python, module, SPECIALIZATION,
                        "{ @NAME[str(arg1), arg2, str(arg4)] = count(); }", warmth="cold")
    either_class = {f"count_legs,22,LOAD_ATTR_INSTANCE_VALUE {name}" for name in ("Cat", "Hen")}
    assert maps["@miss"].keys() <= either_class
    assert sum(maps["@miss"].values()) == dump["opcode[LOAD_ATTR].specialization.miss"]
    assert maps["@deopt"].keys() <= either_class
    failures = {key: count for key, count in maps["@specialize_failure"].items()
                if re.fullmatch(r"ask,27,LOAD_ATTR\.[a-z_]+", key)}
    assert sum(failures.values()) == dump["opcode[LOAD_ATTR].specialization.failure"] > 0


@pytest.mark.bpf
def test_exception_origin_arguments(python):
    maps = trace_window(python, SAMPLER, ["exception_origin"],
                        "{ @[str(arg1), arg2, str(arg4), arg5] = count(); }")
    assert maps["@"] == {"Gauge.read,20,ValueError,0": 20, "countdown,7,KeyError,0": 20}


@pytest.mark.bpf
def test_valgrind_can_run_an_interpreter_that_is_being_traced(python):
    """valgrind would take a probe's breakpoint for the program's own, and deliver SIGTRAP."""
    command = "valgrind", "-q", "--tool=none", python, "-S", "-c", "print(6 * 7)"
    done = vmtally("stat", "-e", "events", "--python", python, "--", *command, status=125)
    assert done.stdout == "42\n" and "nothing was counted" in done.stderr


@pytest.mark.bpf
def test_a_tight_loop_notices_bpftrace_by_itself(python, script, spawn, attach_bpftrace, tmp_path):
    """The loop calls nothing and keeps the GIL, so the test talks to it through shared memory."""
    flag = tmp_path / "flag"
    flag.write_bytes(b"\0")
    child = spawn(python, script("""
        import mmap, opcode, os, sys
        from support.guest import pause
        def counted(): pass
        def spin(flag, instrumented):
            print("hot", flush=True)
            while not flag[0] or spin.__code__._co_code_adaptive[0] != instrumented:
                pass
        spin(mmap.mmap(os.open(sys.argv[1], os.O_RDWR), 1), opcode.opmap["INSTRUMENTED_RESUME"])
        for _ in range(1234):
            counted()
        pause()
    """), flag)
    assert child.stdout.read() == "hot"
    tracer = attach_bpftrace(each_probe(python, ["py_start"], "{ @[str(arg1)] = count(); }"),
                             child.pid)
    with flag.open("r+b") as shared:
        shared.write(b"\1")
    child.paused()
    assert tracer.stop().maps["@"]["counted"] == 1234


@pytest.mark.bpf
def test_probes_for_waits_objects_loads_classes_and_losses(python, script):
    script("", "empty.py")
    program = script("""
        import ctypes, os, threading, time
        def work(wake, libc):
            import empty
            class Small: pass
            for _ in range(50): Small().__dict__ = {}
            os.read(wake[0], 1)
        wake, libc = os.pipe(), ctypes.PyDLL(None)
        (thread := threading.Thread(target=work, args=(wake, libc))).start()
        time.sleep(0.5)
        libc.write(wake[1], b"x", 1); libc.usleep(300_000)
        thread.join()
    """)
    action = '/str(arg1) == "work"/ {@NAME[arg2, str(arg4)] = count(); @NAME_n[arg2] = max(arg5);}'
    maps = bpftrace.trace_command(each_probe(python, OF_THE_PROGRAM, action), python, program).maps
    assert maps["@import_load"] == {"3,empty": 1} and maps["@import_load_n"]["3"] > 0
    assert maps["@class_created"] == {"4,Small": 1}
    assert maps["@alloc_object"]["5,Small"] == 50
    assert maps["@lost_inline_values"] == {"5,Small.__dict__": 50}
    assert maps["@gil_wait"]["6,MainThread"] == 1 and maps["@gil_wait_n"]["6"] > 1e8
