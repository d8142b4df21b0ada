"""From a real count to the answer that a report gives."""

import shutil

import pytest
from samples import report, table

from support.collector import vmtally
from support.paths import TESTS
from support.process import run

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
    assert report(folder)["exact"], "those are two processes"
