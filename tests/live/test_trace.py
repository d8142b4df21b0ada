"""vmtally trace."""

import collections
import fcntl
import json
import os
import re
import signal
import sys
import time
from pathlib import Path

import pytest
from support.collector import vmtally, wait_until_counting
from support.paths import STOCK_PYTHON
from support.process import Lines, run, run_json, wait_until

pytestmark = pytest.mark.bpf

CHANGES = """
    from support.guest import pause
    class A: pass
    def change(times):
        for _ in range(times): A().__class__ = A
"""


def parse(text):
    return [json.loads(line) for line in text.split("\n") if line]


@pytest.fixture
def trace(collector, python, tmp_path):
    """trace(program, *options) runs a program to its end, and returns its records."""
    def go(program, *options):
        output = tmp_path / "trace.jsonl"
        done = run(collector, "trace", "-o", output, *options, "--", python, program)
        records = parse(output.read_text())
        assert done.stderr == f"vmtally: {len(records):,} shown, 0 dropped\n"
        return records
    return go


@pytest.fixture
def follow(collector, spawn):
    """follow(*options) starts a trace of running processes."""
    def go(*options):
        tracer = spawn(collector, "trace", *options)
        wait_until_counting(tracer)
        return tracer
    return go


def own(records, program):
    return [record for record in records if record["file"] == str(program)]


def wait_until_blocked(writer):
    wchan = Path(f"/proc/{writer.pid}/wchan")
    wait_until(lambda: "pipe_write" in wchan.read_text(), "its write blocks")


def test_the_default_set_has_rare_events_origins_and_pauses(trace, script):
    program = script("""
        import gc
        gc.disable()
        class A: pass
        def fail(depth):
            return fail(depth - 1) if depth else {}[0]
        A().__class__ = A
        try: fail(5)
        except KeyError: gc.collect(1)
    """)
    before = time.time()
    records = own(trace(program), program)
    assert [(r["event"], r["function"], r["line"], r["detail"]) for r in records] == [
        ("rare.set_class", "<module>", 6, "A"),
        ("exception.origin", "fail", 5, "KeyError"),
        ("gc.1.collections", "<module>", 8, "generation 1"),
    ]
    times = [before, *(record["time"] for record in records), time.time()]
    assert times == sorted(times)
    assert 0 < records[2]["duration_ns"] < (times[3] - times[2]) * 1e9 + 2000
    assert set(records[0]) == {"time", "pid", "tid", "event", "file", "function", "line", "detail"}


def test_any_event_can_be_traced_though_it_has_no_detail(trace, script):
    program = script("""
        def twice(): yield; yield
        list(twice())
    """)
    records = own(trace(program, "-e", "py_yield,py_resume"), program)
    assert [(r["event"], r["function"], r["detail"]) for r in records] == [
        ("event.py_yield", "twice", ""), ("event.py_resume", "twice", "")] * 2


def test_threads_and_descendants_are_told_apart(trace, script, tmp_path):
    program = script(CHANGES + f"""
    import os, threading
    def work(times):
        change(times)
        with open("{tmp_path}/ids", "a") as ids:
            print([os.getpid(), threading.get_native_id(), times], file=ids)
    child = os.fork()
    threading.Thread(target=work, args=[300 if child else 200]).start()
    work(100)
    if child: os.wait()  # the trace ends with the command
    """)
    counts = collections.Counter((r["pid"], r["tid"]) for r in trace(program, "-e", "set_class"))
    expected = {(pid, tid): times for pid, tid, times in parse((tmp_path / "ids").read_text())}
    assert len(expected) == 4 and counts == expected


@pytest.mark.parametrize("depth, wanted", [(0, 4), (2, 3), (9, 3), (31, 32), (50, 32)])
def test_stacks_are_those_of_traceback(trace, script, depth, wanted):
    program = script(f"""
        import json, traceback
        class A: pass
        def down(depth):
            if depth: return down(depth - 1)
            A().__class__ = A
            print(json.dumps([[f.name, f.lineno] for f in traceback.extract_stack()[-2::-1]]))
        exec(compile("down({depth})", "outer", "exec"))
    """)
    callers = run_json(STOCK_PYTHON, program)
    [record] = own(trace(program, "-e", "set_class", "--stack", wanted), program)
    assert [[f["function"], f["line"]] for f in record["stack"]] == callers[:wanted]
    assert record.get("stack_cut", False) == (len(callers) > wanted)


SPECIALIZING = """
    def add(x):
        return x + x
    for value in [1, 1.5] * 5:
        for _ in range(100): add(value)
    def mix(a, b):
        return a - b
    mix(1, 1.5); mix(1, 1.5)
"""


# Each run of one type makes the other's form miss 53 times, and then deopt.
@pytest.mark.parametrize("selection, expected", [
    ("deopt", {("spec.BINARY_OP.deopt", 2): 9}),
    ("spec.BINARY_OP.miss,miss.*", {("spec.BINARY_OP.miss", 2): 9 * 53}),
    ("miss.BINARY_OP_ADD_FLOAT", {("miss.BINARY_OP_ADD_FLOAT", 2): 4 * 53}),
    ("spec.BINARY_OP.failure", {("spec.BINARY_OP.failure", 6): 1}),
    ("spec.BINARY_OP.failure_reason.*",
     {("spec.BINARY_OP.failure_reason.subtract_different_types", 6): 1}),
    ("spec.LOAD_ATTR.miss", {}),
])
def test_specialization_is_selected_by_counter(trace, script, selection, expected):
    program = script(SPECIALIZING)
    records = own(trace(program, "-e", selection), program)
    assert collections.Counter(
        (r["event"], r["line"]) for r in records if r["function"] != "<module>") == expected


def test_pauses_are_selected_by_generation_and_length(trace, script):
    program = script("import gc; gc.disable(); [gc.collect(n) for n in (0, 1, 1, 2)]")
    records = own(trace(program, "-e", "gc.1.pauses_*"), program)
    assert [record["detail"] for record in records] == ["generation 1"] * 2
    for record in records:
        number, unit = re.fullmatch(r"gc.1.pauses_under_(\d+)(\w+)", record["event"]).groups()
        assert record["duration_ns"] < int(number) * {"us": 1e3, "ms": 1e6, "s": 1e9}[unit]


def test_names_of_any_length_and_content_stay_text(trace, collector, python, script):
    files = ["x" * length for length in (*range(155, 165), 1023)] + ['é漢\x1b[2J\n"\\\u202e']
    program = script(f"""
        for file in {files!r}:
            class A: pass
            A.__name__ = A.__qualname__ = file[:255]
            exec(compile("A().__class__ = A", file, "exec"))
    """)
    records = trace(program, "-e", "set_class", "--stack", 1)
    assert [(r["file"], r["detail"]) for r in records] == [(file, file[:255]) for file in files]
    lines = run(collector, "trace", "-e", "set_class", "--", python, program).stderr.split("\n")
    assert len(lines) == 1 + len(files) + 2 and all(line.isprintable() for line in lines)


def test_text_arrives_while_the_process_runs(follow, spawn, python, script):
    program = script(CHANGES + "    pause(); change(1); pause()")
    child, bystander = spawn(python, program), spawn(python, program)
    child.paused(), bystander.paused()
    tracer = follow("-p", child.pid, "-e", "rare", "--stack", 1)
    bystander.step(), child.step()
    assert tracer.stdout.read().split()[:4] == ["TIME", "PID", "TID", "EVENT"]
    assert re.fullmatch(rf"\d\d:\d\d:\d\d\.\d{{6}} +{child.pid} +{child.pid} rare.set_class +"
                        rf"change \({program}:4\): A", tracer.stdout.read())
    assert tracer.stdout.read().strip() == f"from <module> ({program}:5)"
    tracer.signal(signal.SIGINT)
    assert tracer.finish() == "" and tracer.stderr.rest().endswith("1 shown, 0 dropped\n")


@pytest.mark.parametrize("options, processes", [([], 1), (["--children"], 2)])
def test_children_are_traced_on_request(follow, spawn, python, script, options, processes):
    child = spawn(python, script(CHANGES + """
    import os
    pause()
    if os.fork(): os.wait()
    change(10)
    """))
    child.paused()
    tracer = follow("-p", child.pid, *options, "-e", "set_class", "-f", "json")
    child.finish()
    counts = collections.Counter(record["pid"] for record in parse(tracer.finish()))
    assert list(counts.values()) == [10] * processes


def test_the_whole_machine(collector, python, script):
    """In a PID namespace, so that the machine holds only what this test starts."""
    driver = script("""
        import signal, subprocess, sys
        tracer = subprocess.Popen([sys.argv[1], "trace", "-a", "-e", "set_class", "-f", "json"],
                                  stderr=subprocess.PIPE)
        assert b"counting" in tracer.stderr.readline()
        for _ in range(3): subprocess.run(sys.argv[2:], check=True)
        tracer.send_signal(signal.SIGTERM)
        sys.exit(tracer.wait())
    """, "driver.py")
    done = run("unshare", "--pid", "--fork", "--mount-proc", sys.executable, driver, collector,
               python, script(CHANGES + "    change(7)"))
    counts = collections.Counter(record["pid"] for record in parse(done.stdout))
    assert list(counts.values()) == [7] * 3 and max(counts) < 100


def test_shown_and_dropped_add_up(follow, spawn, python, script):
    child = spawn(python, script(CHANGES + "    pause(); change(20000); pause(); change(1)"))
    child.paused()
    tracer = follow("-p", child.pid, "-e", "set_class", "-f", "json", "--buffer", 1)
    tracer.suspend()
    child.step()
    tracer.signal(signal.SIGCONT)
    first = tracer.stdout.read()
    child.finish()
    records = parse(first + "\n" + tracer.finish())
    assert records == sorted(records, key=lambda record: record["time"])
    dropped = 20001 - len(records)
    assert dropped > 0 and sum(record.get("dropped", 0) for record in records) == dropped
    assert f"warning: {len(records):,} shown, {dropped:,} dropped" in tracer.stderr.rest()


@pytest.fixture
def flood(spawn, python, script):
    """A process that makes one hit at its first step, and then hits without end."""
    child = spawn(python, script(CHANGES + "    pause(); change(1); pause(); change(10 ** 12)"))
    child.paused()
    return child


def test_a_flood_ends_at_the_deadline(collector, spawn, flood):
    """A full stderr holds the tracer at "counting" until there has been a hit."""
    reader, writer = os.pipe()
    os.write(writer, bytes(fcntl.fcntl(writer, fcntl.F_GETPIPE_SZ)))
    tracer = spawn(collector, "trace", "-p", flood.pid, "-d", 0.3, "-o", "/dev/null", stderr=writer)
    os.close(writer)
    with open(reader, "rb", buffering=0) as pipe:
        tracer.stderr = Lines(pipe)
        wait_until_blocked(tracer)
        flood.step()
        flood.resume()
        assert re.search(r"[1-9][\d,]* shown", tracer.stderr.rest())
        tracer.wait()
    assert flood.process.poll() is None


def test_a_flood_ends_with_its_reader(follow, flood):
    flood.step()
    flood.resume()
    tracer = follow("-p", flood.pid)
    tracer.process.stdout.close()
    tracer.wait()
    assert flood.process.poll() is None


def test_a_signal_ends_a_trace_that_nobody_reads(follow, flood):
    flood.step()
    flood.resume()
    tracer = follow("-p", flood.pid)
    wait_until_blocked(tracer)
    tracer.signal(signal.SIGTERM)
    tracer.wait(status=1)
    assert flood.process.poll() is None


def test_a_command_keeps_its_output_and_status(collector, python):
    done = run(collector, "trace", "-e", "set_bases", "--", python, "-Sc",
               "print('mine'); raise SystemExit(7)", status=7)
    assert (done.stdout, done.stderr) == ("mine\n", "vmtally: 0 shown, 0 dropped\n")


def test_a_command_without_probes_is_no_quiet_run(collector):
    done = run(collector, "trace", "--", STOCK_PYTHON, "-c", "pass", status=125)
    assert "ran no interpreter with vmtally's probes" in done.stderr


@pytest.mark.parametrize("options, status, message", [
    (["-e", "rare,opcodes"], 2, "'opcodes' has no probe"),
    (["-e", "spec.*.miss_reason.*"], 2, "has no probe"),
    (["-f", "csv"], 2, "text or json"),
    (["--stack", 33], 2, "from 0 to 32"),
    (["--buffer", 3], 2, "power of two"),
    (["-o", "/no/such/folder/trace"], 125, "/no/such/folder"),
])
def test_refusals_come_before_the_command_runs(options, status, message):
    done = vmtally("trace", *options, "--", "echo", "ran", status=status)
    assert done.stdout == "" and message in done.stderr and done.stderr.count("\n") == 1


def test_one_file_behind_two_overlays_is_traced_once(collector, python, script, tmp_path):
    """As when two containers run the same image."""
    (tmp_path / "empty").mkdir()
    done = run("unshare", "--mount", "sh", "-ec", """
        for name in one two; do
            mkdir $name && mount -t overlay -o "lowerdir=$1:empty" overlay $name
        done
        "$0" trace -e set_class -f json --python two/bin/python3 -- one/bin/python3 "$2"
        """, collector, python.path.parents[1], script(CHANGES + "    change(50)"), cwd=tmp_path)
    assert done.stderr.endswith("vmtally: 50 shown, 0 dropped\n")


def test_a_file_keeps_only_its_own_events(trace, script):
    script("def call(function): function()", "lib/helper.py")
    program = script("""
        import os, sys
        sys.path.insert(0, os.path.dirname(__file__))
        from lib.helper import call
        def own(): pass
        for _ in range(3): call(own)
    """)
    for glob, functions in [("lib/help*", ["<module>"] + ["call"] * 3),
                            (program, ["<module>"] + ["own"] * 3), ("elper.py", [])]:
        records = trace(program, "-e", "py_start", "--file", glob)
        assert [record["function"] for record in records] == functions
