"""From a real count to the answer that a report gives."""

import shutil
import signal

import pytest
from samples import report, table

from support.collector import vmtally
from support.paths import COLLECTOR, PYSTATS_PYTHON, TESTS
from support.process import run, wait_until

pytestmark = pytest.mark.bpf

TWO_CAUSES = """
class Cat:
    def __init__(self): self.legs = 4
class Bird:
    def __init__(self): self.legs = 2
class Square:
    def __init__(self): self.colour = 0

def mixed(animals):
    for animal in animals:
        animal.legs

def grown(squares):
    for square in squares:
        square.colour

mixed([Cat(), Bird()] * 5000)
plain, outgrown = Square(), Square()
for number in range(40):
    setattr(outgrown, f"extra{number}", number)
grown([plain, outgrown] * 5000)
"""


def test_one_command_tells_two_causes_of_misses_apart(python, script):
    program = script(TWO_CAUSES, "causes.py")
    text = vmtally("stat", "-e", "spec", "--by", "line,detail", "--file", "causes.py", "--",
                   python, program).stderr
    rows = [" ".join(words) for words in table(text, "Misses by line, detail")]
    for cause, kind, line in (("another_type", "Bird", "animal.legs"),
                              ("lost_inline_values", "Square", "square.colour")):
        number = [one.strip() for one in program.read_text().splitlines()].index(line) + 1
        assert any(cause in row and kind in row and row.endswith(f":{number}") for row in rows)
        assert any(row.startswith(f"{cause}: ") for row in rows)


@pytest.mark.parametrize("selected", ["vm", "events,rare"])
def test_two_runs_pass_the_gate_and_more_work_fails_it(selected, python, tmp_path):
    # An import lists a folder again if it has changed, so sys.path holds only quiet ones.
    home = tmp_path / "program"
    shutil.copytree(TESTS / "workloads", home / "workloads")

    def count(name, scale):
        vmtally("stat", "-e", selected, "--by", "function", "-o", tmp_path / name, "-f", "json",
                "--", python, "-m", "workloads", "shapes", scale,
                cwd=home, env={"PYTHONPATH": home})
        return tmp_path / name

    first, second, heavier = count("first", 1), count("second", 1), count("heavier", 2)
    vmtally("diff", first, second, "--fail-over", 1, "--by", "function")
    vmtally("diff", first, heavier, "--fail-over", 10, status=3)
    assert vmtally("report", first, "-f", "json").stdout == first.read_text("utf-8")


def test_what_the_interpreter_saves_by_itself_is_read(python, script, tmp_path):
    program = script("""
        import sys
        class A: pass
        class B: pass
        sys._stats_on()
        for _ in range(300):
            A().__class__ = B
        sys._stats_off()
        sys._stats_dump()
    """)
    folder = tmp_path / "saved"
    folder.mkdir()
    run(python, "-X", "vmtally=rare", program, env={"VMTALLY_DIR": folder})
    assert sorted(path.suffix for path in folder.iterdir()) == [".json", ".txt"]
    for path in folder.iterdir():
        alone = report(path)
        assert alone["exact"] and alone["counts"]["rare.set_class"] == 300
    for both in report(folder), report(*folder.iterdir()):
        assert not both["exact"] and any("*.txt overlap" in line for line in both["warnings"])

    next(folder.glob("*.txt")).rename(folder / f"vmtally-0-{0:016}.txt")
    assert "overlap" not in str(report(folder)["warnings"]), "those are two processes"


def test_counters_without_a_place_say_so(python):
    def stderr(selected):
        return vmtally("stat", "-e", selected, "--by", "line", "--", python, "-S", "-c",
                       "import gc; gc.collect()").stderr

    assert "these counters have no place" in stderr("objects")
    mixed = stderr("rare,objects")
    assert "counters with no place: object.*" in mixed and "warning" not in mixed


def test_workers_that_are_left_out_are_pointed_out(python, script, spawn):
    parent = spawn(python, script("""
        import os
        from support.guest import pause
        reading, writing = os.pipe()
        for _ in range(2):
            if not os.fork():
                os.close(writing)
                os.read(reading, 1)
                os._exit(0)
        pause()
    """))
    parent.paused()
    alone = vmtally("stat", "-p", parent.pid, "-d", 0.01).stderr
    assert alone.count("leaves out 2 Python child processes; try --children") == 1
    assert "leaves out" not in vmtally("stat", "-p", parent.pid, "--children", "-d", 0.01).stderr


SLOTS = """
import sys
class Point:
    __slots__ = ("x",)
    def __init__(self): self.x = 1
def work():
    for _ in range(1000):
        Point()
        Exception()
sys._stats_on()
work()
sys._stats_off()
"""


def test_reasons_that_outnumber_the_failures_share_100_percent(python, script, save, tmp_path):
    program = script(SLOTS + "sys._stats_dump()")
    theirs = report(save(run(PYSTATS_PYTHON, program).stderr.encode()))["counts"]
    reasons = {name.rpartition(".")[2]: count for name, count in theirs.items()
               if name.startswith("spec.CALL.failure_reason.")}
    extra = sum(reasons.values()) - theirs.get("spec.CALL.failure", 0)
    assert extra > 0

    vmtally("stat", "-e", "spec", "--regions", "-o", tmp_path / "run.json", "--",
            python, script(SLOTS))
    text = vmtally("report", tmp_path / "run.json", "-e", "spec.CALL.*").stdout
    *rows, note = table(text, "Why specialization failed")
    assert {row[3]: row[:2] for row in rows} == {
        name: [str(count), f"{count / sum(reasons.values()):.1%}"]
        for name, count in reasons.items()}
    assert " ".join(note).startswith(f"reasons without a failure: {extra}.")


def test_prometheus_sees_every_count_as_an_increase(python, script, spawn, tmp_path):
    def samples():
        lines = output.read_text().splitlines() if output.exists() else []
        return dict(line.rsplit(" ", 1) for line in lines if not line.startswith("#"))

    child = spawn(python, script("""
        import gc
        from support.guest import pause
        pause()
        for _ in range(500):
            gc.collect(1)
        pause()
    """))
    child.paused()
    output = tmp_path / "python.prom"
    collector = spawn(COLLECTOR, "stat", "-e", "gc", "-p", child.pid, "-I", 3_600_000, "-o", output)
    first = wait_until(samples, "the first file is written")
    child.step()
    collector.signal(signal.SIGINT)
    collector.wait()
    for name in ("collections_total", "pause_length_seconds_count"):
        series = f'vmtally_gc_{name}{{generation="1"}}'
        assert (first[series], samples()[series]) == ("0", "500")
    assert first.keys() == samples().keys()
