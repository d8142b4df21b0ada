"""When memory runs out, a command gives all of its output, or fails and keeps the old file.

Each allocation with distinct nearest callers is failed in turn. With NAME_BY_NUMBER=1 in the
environment every single one is, which takes minutes.
"""

import json
import os
import re
import select
import subprocess
import termios

import pytest
from samples import FORMATS, VERSION1, frame, function, made_up, stacked

from support.paths import BUILD, TESTS
from support.process import TIMEOUT, environment, run

# Not a sanitizer's build, which has an allocator of its own.
COLLECTOR = BUILD / "vmtally"
OLD = "the old file\n"
PYSTATS = TESTS / "results/pystats"

# A live run takes a while, so the allocations inside these libraries are not failed there.
SPARED = re.compile("libbpf|libelf|libz|libncurses|libtinfo")


def outcome(arguments, env, folder):
    output = folder / "output"
    output.write_text(OLD)
    words = [output if word == "FILE" else word for word in arguments]
    done = run(COLLECTOR, *words, env=env, status=None)
    assert not list(folder.glob(".vmtally-*")), "a draft of the output is left"
    return done.returncode, output.read_text("utf-8", "surrogateescape"), done.stdout, done.stderr


def is_refusal(status, file, stdout, stderr):
    return status in (1, 125) and (file, stdout) == (OLD, "") and "vmtally: " in stderr


@pytest.fixture(scope="module")
def tried():
    """The call stacks that an earlier test has failed."""
    return set()


@pytest.fixture
def allocations(preloaded, tried, tmp_path):
    """allocations(start) calls start(env) and gives its outcome, and an env for each failure."""
    def find(start, live=False):
        env = preloaded("failing_malloc") | ({"SHALLOW_STACKS": 1} if live else {})
        listing = tmp_path / "allocations"
        listing.write_text("")
        whole = start(env | {"LIST_ALLOCATIONS": listing})
        lines = [line.split(" ", 1) for line in listing.read_text().splitlines()]
        assert lines
        if os.environ.get("NAME_BY_NUMBER"):
            tried.clear()
        names = [name for name, caller in lines
                 if name not in tried and not (live and SPARED.search(caller))]
        tried.update(names)
        return whole, [env | {"FAIL_ALLOCATION": name} for name in names]

    return find


@pytest.fixture
def sweep(allocations, tmp_path):
    """sweep(*arguments) fails each allocation of a command. "FILE" is its output."""
    def go(*arguments):
        whole, failing = allocations(lambda env: outcome(arguments, env, tmp_path))
        assert whole[0] == 0, whole
        outcomes = [outcome(arguments, env, tmp_path) for env in failing]
        assert [one for one in outcomes if one != whole and not is_refusal(*one)] == []
        assert len(outcomes) < 10 or any(one != whole for one in outcomes), "nothing was failed"

    return go


@pytest.fixture
def inputs(save, script):
    """Two results that between them use every member, every table and a source file."""
    def one(folder, count):
        key = {"file": str(script(f"a = {count}\n" + "#" * 300 + "\nb = 2\n", f"{folder}/app.py")),
               "function": "名前", "line": 3, "script": "a.py"}
        counts = {"event.line": count, "comet.tail_ns": 5, "gc.0.pauses_under_1ms": 1}
        return save(made_up(
            counts | {"frame.frames_pushed": 1}, [(key, counts)], warnings=[f"w\x1b{count}"],
            unavailable=["object.*", "gc.1.visits"], labels={"a": "b", "n": 1}, host="x,y"))
    return one("old", 1), one("new", 2)


@pytest.mark.parametrize("form", FORMATS)
def test_report(form, sweep, inputs):
    sweep("report", VERSION1, *inputs, "-f", form, "-o", "FILE")


@pytest.mark.parametrize("form", FORMATS[:5])
def test_diff(form, sweep, inputs):
    sweep("diff", *inputs, "-f", form, "-o", "FILE", "--strip-prefix", "/x", "--per", "line")


@pytest.fixture
def profiles(save):
    """Two results with stacks, threads and an estimate, and rows that lack each."""
    def one(count):
        path = [frame("main"), frame("名;前", count, "lib/\x1b.py"), frame("main")]
        cells = {"event.line": count, "time.cpu_ns": 5, "spec.CALL.miss": 1}
        return save(stacked(
            [(path[:depth], cells, {"tid": depth, "thread": "t", "detail": "d"})
             for depth in range(4)] + [([], {"event.line": 1}, function("flat"))],
            estimated=["time.cpu_ns"], samples=3))
    return one(1), one(2)


@pytest.mark.parametrize("form", FORMATS)
def test_report_of_stacks(form, sweep, profiles):
    sweep("report", *profiles, "-f", form, "-o", "FILE")


@pytest.mark.parametrize("form", ["json", "folded", "pprof"])
def test_a_stack_too_deep_to_write_whole(form, sweep, save):
    sweep("report", save(stacked([([frame("deep")] * 2100, {"event.line": 1})])), "-f", form, "-o",
          "FILE")


@pytest.mark.parametrize("form", FORMATS[:5])
def test_diff_of_stacks(form, sweep, profiles):
    sweep("diff", *profiles, "--by", "thread,stack,line", "-f", form, "-o", "FILE")


@pytest.mark.parametrize("form", ["json", "csv", "pprof"])
def test_views_of_stacks(form, sweep, profiles):
    sweep("report", *profiles, "--by", "line,detail", "--charge-to", "lib/*", "--file", "*.py",
          "-f", form, "-o", "FILE")


@pytest.mark.parametrize("form", ["text", "json", "html"])
def test_explain(form, sweep, save):
    causes = [{"exception.origin": 10**6}, {"class.created": 10**6}, {"gc.0.collections": 9},
              {"spec.CALL.miss": 10**8, "spec.LOAD_ATTR.miss_reason.class_changed": 10**8},
              {"gil.hold_ns": 9, "gil.forced_switches": 9, "gil.wait_ns": 10**9}]
    time = {"time.cpu_ns": 10**8, "time.gc_ns": 10**7}
    rows = [([frame("main"), frame(f"f{number}")], time | cells,
             {"tid": 1, "thread": "t", "detail": "CALL A"}) for number, cells in enumerate(causes)]
    sweep("explain", save(stacked(rows, estimated=["time.cpu_ns"], samples=500)), "-f", form, "-o",
          "FILE")


def test_views(sweep, inputs):
    sweep("report", VERSION1, "-e", "spec.*.miss,rare,objects", "--by", "function", "--top", 2,
          "--file", "*.py", "-f", "json")
    sweep("report", *inputs, "-e", "comet.*", "--by", "line", "-f", "json")
    sweep("diff", VERSION1, VERSION1, "--by", "line", "--fail-over", 1, "-f", "json")


def test_each_kind_of_input(sweep, save):
    utf16 = save(VERSION1.read_text("utf-8").encode("utf-16"))
    sweep("report", PYSTATS, utf16, "-f", "json", "-o", "FILE")


def test_list(sweep):
    sweep("list")
    sweep("list", "-e", "rare", BUILD / "python/bin/python3")


@pytest.mark.parametrize("command", ["report", "diff"])
def test_a_limit_on_address_space(command, save, tmp_path):
    rows = [(function(f"f{number:0150}"), {"event.py_start": 1}) for number in range(20_000)]
    path = save(made_up({"event.py_start": len(rows)}, rows))
    output = tmp_path / "output.csv"
    statuses = set()
    for megabytes in [*range(20, 60, 6), 500]:
        output.write_text(OLD)
        done = run("prlimit", f"--as={megabytes << 20}", COLLECTOR, command, path,
                   *[path] * (command == "diff"), "-o", output, status=None)
        statuses.add(done.returncode)
        if done.returncode:
            assert output.read_text() == OLD and "memory" in done.stderr
        else:
            assert len(re.findall(r"f\d{150}", output.read_text())) == len(rows)
    assert statuses == {0, 1}


SET_CLASS = "class A: pass\nfor _ in range(3): A().__class__ = A"


@pytest.mark.bpf
def test_stat(allocations, python, tmp_path):
    """COMMAND runs to its end, or not at all. If it were left held, its pipes would stay open."""
    program = f"import posix; posix.write(2, b'began')\n{SET_CLASS}\nposix.write(2, b'finished')"

    def start(env):
        return outcome(["stat", "-e", "set_class", "--by", "script,line", "-f", "json", "-o",
                        "FILE", "--", python, "-S", "-c", program], env, tmp_path)

    def is_whole(result):
        rows = [(row["key"]["script"], row["key"]["line"], row["counts"]) for row in result["rows"]]
        return (rows, result["processes"], len(result["interpreters"])) == (
            [("-c", 3, {"rare.set_class": 3})], 1, 1)

    # What stat shares with report has been failed above, where a run is quicker.
    allocations(lambda env: outcome(["report", VERSION1, "-e", "set_class", "--by", "script,line",
                                     "-f", "json", "-o", "FILE"], env, tmp_path), live=True)
    whole, failing = allocations(start, live=True)
    assert is_whole(json.loads(whole[1])) and failing
    refused_after_start = 0
    for env in failing:
        got = start(env)
        assert ("began" in got[3]) == ("finished" in got[3]), (env, got)
        if is_refusal(*got):
            refused_after_start += got[0] == 125 and "began" in got[3]
        else:
            assert got[0] == 0, (env, got)
            result = json.loads(got[1])
            assert is_whole(result) or (result["warnings"] and not result["exact"]), (env, got)
    assert refused_after_start


@pytest.mark.bpf
def test_time(allocations, python, tmp_path):
    """No two runs have the same samples, so this asks only that each is accounted for."""
    def start(env):
        return outcome(["stat", "-e", "time", "--rate", 999, "--by", "script,cgroup,stack", "-f",
                        "json", "-o", "FILE", "--", python, "-S", "-c", "sum(range(2000000))"],
                       env, tmp_path)

    allocations(lambda env: outcome(["report", VERSION1, "--by", "script,line", "-f", "json", "-o",
                                     "FILE"], env, tmp_path), live=True)
    for env in allocations(start, live=True)[1]:
        if not is_refusal(*(got := start(env))):
            assert got[0] == 0, (env, got)
            result = json.loads(got[1])
            assert result["counts"]["time.cpu_ns"] == result["samples"] * (10**9 // 999) > 0


@pytest.mark.bpf
def test_stat_keeps_a_gap_that_it_cannot_describe(preloaded, python, tmp_path):
    def start(*known, **env):
        return outcome(["stat", "-e", "set_class", "-f", "json", "-o", "FILE", *known, "--", "sh",
                        "-c", '"$0" -Sc "$1"; "$2" -Sc "$1"', BUILD / "python/bin/python3",
                        SET_CLASS, python], preloaded("failing_malloc") | env, tmp_path)

    def names(listing, *known):
        start(*known, LIST_ALLOCATIONS=listing)
        return {line.split()[0] for line in listing.read_text().splitlines()
                if not SPARED.search(line)}

    for_the_gap = names(tmp_path / "unknown") - names(tmp_path / "known", "--python", python)
    assert for_the_gap
    for name in for_the_gap:
        if not is_refusal(*(got := start(FAIL_ALLOCATION=name))):
            assert not json.loads(got[1])["exact"], name


@pytest.mark.bpf
def test_trace(allocations, python, tmp_path):
    def start(env):
        return outcome(["trace", "-e", "set_class", "-o", "FILE", "--", python, "-S", "-c",
                        SET_CLASS], env, tmp_path)

    whole, failing = allocations(start, live=True)
    assert whole[1].count("rare.set_class") == 3 and failing
    for env in failing:
        status, file, _, stderr = start(env)
        if status:
            assert status in (1, 125) and re.search("vmtally: (?!counting)", stderr), (env, stderr)
        else:
            assert file.count("rare.set_class") == 3 or "warning" in stderr, (env, file, stderr)


@pytest.mark.bpf
def test_top_gives_the_terminal_back(allocations, python, cleanup):
    # The command ends once top has drawn its counts, or has failed.
    program = f"{SET_CLASS}\nimport os, sys; os.read(int(sys.argv[1]), 1)"

    def start(env):
        screen, terminal = os.openpty()
        waiting, ending = os.pipe()
        modes = termios.tcgetattr(terminal)
        top = subprocess.Popen(
            [COLLECTOR, "top", "-e", "set_class", "-I", "50", "--", python, "-S", "-c", program,
             str(waiting)], env=environment(env | {"TERM": "xterm"}), pass_fds=[waiting],
            stdin=terminal, stdout=terminal, stderr=terminal)
        cleanup.callback(top.kill)
        with open(ending, "wb"):
            seen = b""
            while not re.search(rb"rare.set_class|warning|vmtally: (?!counting)", seen):
                assert select.select([screen], [], [], TIMEOUT)[0], (env, seen)
                seen += os.read(screen, 4096)
        status = top.wait(TIMEOUT)
        assert termios.tcgetattr(terminal) == modes, env
        for descriptor in (screen, terminal, waiting):
            os.close(descriptor)
        return status

    status, failing = allocations(start, live=True)
    assert status == 0
    statuses = {start(env) for env in failing}
    assert 125 in statuses and statuses <= {0, 1, 125}
