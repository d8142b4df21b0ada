"""Interpreters that declare other names than ours, as those of another release would."""

import struct

import pytest
from support.collector import stat, vmtally
from support.paths import COLLECTOR
from support.process import run, wait_until
from watching import WITH_WORK, block_address, exact, only_child, refusal, setting_class

pytestmark = pytest.mark.bpf


def redeclare(python, *changes):
    """Replaces bytes in the interpreter's declaration, and the names of its selectors."""
    image = python.probes.read_bytes()
    sections = run("readelf", "-SW", python.probes).stdout
    start, size = (int(word, 16) for word in sections.split(".vmtally.schema")[1].split()[2:4])
    declaration = image[start:start + size]
    for old, new in changes:
        assert old in declaration and len(old) == len(new)
        declaration = declaration.replace(old, new)
        image = image.replace(b"\0want_" + old, b"\0want_" + new)
    python.probes.write_bytes(image[:start] + declaration + image[start + size:])


@pytest.fixture
def later(python):
    """It has zzzz.set_class for rare.set_class, with a want that no mark has a bit for."""
    redeclare(python, (b"rare\0", b"zzzz\0"))
    return python


def test_a_command_is_asked_for_a_want_that_only_it_declares(later):
    result = stat("-e", "zzzz.set_class", "--by", "function", "--", *setting_class(later, 30),
                  env=WITH_WORK)
    assert exact(result, "zzzz.set_class") == 30
    assert result.rows("zzzz.set_class", "function") == {"set_class": 30}


def test_such_a_want_spares_bystanders(later, puppet, tmp_path):
    bystander = puppet(later)
    command = puppet(COLLECTOR, "stat", "-e", "zzzz.*", "-o", tmp_path / "out.json", "--", later)
    assert bystander.do("call(2000)") is None
    assert block_address(bystander.pid, later) == 0
    assert block_address(only_child(command.pid), later) != 0


def test_a_running_process_is_asked_for_it_too(later, puppet, attach):
    target = puppet(later)
    collector = attach("-p", target.pid, "-e", "zzzz.*")
    target.do("set_class(12)")
    assert exact(collector.stop(), "zzzz.set_class") == 12


def test_a_name_that_no_interpreter_declares_is_still_refused(later):
    assert "zzzz.set_clas" in refusal(vmtally("stat", "-e", "zzzz.set_clas", "--", later, status=2))
    assert vmtally("list", later, "-e", "zzzz.set_b*").stdout == "zzzz.set_bases\n"


def test_a_counter_that_it_lacks_is_unavailable_beside_one_that_has_it(later, new_python):
    other = new_python()
    shell = f'"{later}" -Sc "$0"; "{other}" -Sc "$0"'
    result = stat("-e", "set_class,py_throw", "--python", later, "--python", other, "--",
                  "sh", "-c", shell, "import work; work.set_class(9)", env=WITH_WORK)
    assert (result.counts["rare.set_class"], result["unavailable"]) == (9, ["rare.set_class"])
    assert not result["exact"]
    assert f"{later.probes} cannot count rare.set_class" in result["warnings"][0]


def test_prometheus_has_no_zero_for_a_counter_that_is_unavailable(later, spawn, tmp_path):
    output = tmp_path / "python.prom"
    command = spawn(COLLECTOR, "stat", "-e", "set_class,py_throw", "-I", 60_000, "-o", output,
                    "--python", later, "--", "sh", "-c", 'read -r _; exec "$@"', "sh",
                    *setting_class(later, 9), env=WITH_WORK)
    wait_until(lambda: output.exists() and "set_class" in output.read_text(), "there are zeros")
    command.finish()
    assert "py_throw" in output.read_text() and "set_class" not in output.read_text()


def test_prometheus_totals_are_short_if_a_later_interval_lacks_a_counter(later, new_python, puppet,
                                                                         tmp_path):
    output = tmp_path / "python.prom"
    command = puppet(COLLECTOR, "stat", "-e", "set_class,py_throw", "-I", 10, "-o", output,
                     "--python", later, "--", new_python())
    command.do("set_class(9)")
    wait_until(lambda: 'set_class"} 9\n' in output.read_text(), "they are published")
    command.do(f"os.execv('{later}', sys.orig_argv)")
    command.do("set_class(1000)")
    command.finish()
    assert 'set_class"} 9\n' in output.read_text() and "vmtally_exact 0" in output.read_text()


def test_a_want_that_it_does_not_serve_is_unavailable_and_no_error(python):
    served, unserved = (struct.pack("<36sI", b"opcodes", flags) for flags in (1, 0))
    redeclare(python, (served, unserved))
    result = stat("-e", "set_class,opcodes,pairs,frame.frames_pushed", "--",
                  *setting_class(python, 4), env=WITH_WORK)
    assert exact(result) == 4
    assert result["unavailable"] == ["frame.frames_pushed", "opcode.*", "pair.*"]
    assert list(result.counts) == ["rare.set_class"]


def test_the_opcodes_of_its_own_cpython_can_be_selected(python, script):
    redeclare(python, (b"\0UNARY_INVERT\0", b"\0UNARY_TWIDDL\0"))
    program = script("x = 1\nfor _ in range(500): x = ~x")
    once = stat("-e", "opcode.UNARY_TWIDDL", "--", python, "-Sc", "pass").counts
    result = stat("-e", "opcode.UNARY_TWIDDL", "--", python, "-S", program)
    assert exact(result, "opcode.UNARY_TWIDDL") - once.get("opcode.UNARY_TWIDDL", 0) == 500
