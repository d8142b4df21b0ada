"""Deopts, the reasons for misses, and leaving specialized code alone.

The VM remembers the class of 4,096 changed versions. If thousands of other classes change before an
instruction runs again, its misses read as another_type instead of class_changed.
"""

import pytest

from support.collector import stat
from support.paths import STOCK_PYTHON
from support.process import run_json

pytestmark = pytest.mark.bpf

FORMS = """
    import dis, sys, types
    import workloads
    from support.guest import pause

    def forms(code):
        yield from (each.opname for each in dis.get_instructions(code, adaptive=True))
        for constant in code.co_consts:
            if isinstance(constant, types.CodeType):
                yield from forms(constant)

    def turn():
        listing = {}
        for name in workloads.REPEATABLE:
            workloads.load(name)(1)
            for key, value in vars(sys.modules[f"workloads.{name}"]).items():
                for each in vars(value).values() if isinstance(value, type) else [value]:
                    if isinstance(each, types.FunctionType):
                        listing[f"{name} {each.__qualname__}"] = list(forms(each.__code__))
        pause(listing)

    for _ in range(3):
        turn()
"""


def test_counting_the_vm_changes_no_specialized_bytecode(python, script, spawn, attach):
    stock, ours = spawn(STOCK_PYTHON, script(FORMS)), spawn(python, script(FORMS))
    hot = ours.paused()
    assert hot == stock.paused()
    assert "BINARY_OP_MULTIPLY_FLOAT" in hot["orbits advance"]
    collector = attach("-p", ours.pid, "-e", "vm", "--by", "line")
    assert ours.step() == stock.step()
    assert collector.stop().counts["opcode.BINARY_OP_MULTIPLY_FLOAT"] > 10_000
    assert ours.step() == stock.step()


def test_code_specializes_again_after_a_detach(python, script, spawn, attach):
    child = spawn(python, script("""
        import dis
        from support.guest import pause
        def measure(words):
            return [len(word) + 1 for word in words]
        while True:
            for _ in range(1000):
                measure(["a", "b"])
            pause([each.opname for each in dis.get_instructions(measure, adaptive=True)])
    """))
    specialized = child.paused()
    assert {"CALL_LEN", "FOR_ITER_LIST", "RESUME_CHECK"} <= set(specialized)
    collector = attach("-p", child.pid, "-e", "all")
    assert "CALL_LEN" not in child.step()
    collector.stop()
    assert child.step() == specialized


def test_deopts_equal_the_changes_of_form_seen_on_stock(python, script):
    """Each run of one type outlasts the misses that a form is allowed, so it deopts once."""
    program = script("""
        import dis, json
        def add(x):
            return x + x
        forms = []
        for value in [1, 1.5] * 50:
            for _ in range(100):
                add(value)
            forms += [each.opname for each in dis.get_instructions(add, adaptive=True)
                      if each.opname.startswith("BINARY_OP")]
        print(json.dumps(forms))
    """)
    assert run_json(STOCK_PYTHON, program) == ["BINARY_OP_ADD_INT", "BINARY_OP_ADD_FLOAT"] * 50
    result = stat("-e", "spec", "--by", "line", "--file", program, "--", python, program)
    assert result.rows("spec.BINARY_OP.deopt", "line")[3] == 99
    assert result.rows("spec.BINARY_OP.miss", "line")[3] == 99 * 53


TWO_CAUSES = """
    class Idle:
        def __init__(self): self.state = 0
    class Busy:
        def __init__(self): self.state = 1
    class Square:
        def __init__(self): self.colour = 0
        def grow(self):
            self.a = self.b = self.c = self.d = self.e = self.f = self.g = self.h = 0
    def states(tasks):
        return [task.state for task in tasks]
    def colours(board):
        return [square.colour for square in board]
    states([Idle(), Busy()] * 500)
    board = [Square() for _ in range(1000)]
    for square in board[101::2]:
        square.grow()
    colours(board)
"""


def test_one_command_tells_two_causes_of_attribute_misses_apart(python, script):
    program = script(TWO_CAUSES)
    result = stat("-e", "spec", "--by", "line,detail", "--file", program, "--", python, program)

    misses = result.rows("spec.LOAD_ATTR.miss", "line")
    for reason, line, types in (("another_type", 10, {"Idle", "Busy"}),
                                ("lost_inline_values", 12, {"Square"})):
        counter = f"spec.LOAD_ATTR.miss_reason.{reason}"
        assert result.rows(counter, "line") == {line: misses[line]}
        assert {detail.split()[1] for detail in result.rows(counter, "detail")} == types

    text = result.formatted("text")
    for words in "another_type", "lost_inline_values", "Square", ":12", "__init__":
        assert words in text


@pytest.mark.parametrize("reason, change", [
    ("class_changed", "Box.colour = 'red'"),
    ("attribute_unset", "del box.size"),
    ("lost_inline_values", "box.__dict__ = {'size': 2}"),
])
def test_a_change_is_named_as_the_reason(python, script, reason, change):
    program = script(f"""
        class Box:
            def __init__(self): self.size = 1
        def size(box):
            try: return box.size
            except AttributeError: pass
        box = Box()
        for _ in range(100): size(box)
        {change}
        for _ in range(10): size(box)
    """)
    result = stat("-e", "spec", "--by", "line", "--file", program, "--", python, program)
    assert result.rows("spec.LOAD_ATTR.miss", "line") == {4: 10}
    assert result.rows(f"spec.LOAD_ATTR.miss_reason.{reason}", "line") == {4: 10}
