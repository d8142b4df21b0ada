"""New classes, and instances that lose their inline values."""

import pytest

from support.collector import stat
from support.process import run_json

pytestmark = pytest.mark.bpf

MAKES = """
    import abc, collections
    def work():
        for _ in range(200):
            class Plain: pass
            type("Made", (), {})
            class Abstract(abc.ABC): pass
        for _ in range(30): collections.namedtuple("Row", "a b")
    work()
"""


def count_classes(python, program):
    return stat("-e", "classes", "--by", "line,detail", "--charge-to", program, "--", python,
                program)


def test_classes_by_the_line_that_makes_them(python, script):
    result = count_classes(python, script(MAKES))
    if result["interpreters"][0]["version"].startswith("3.12"):
        assert result["unavailable"] == ["class.created"]
        return
    lines = result.rows("class.created", "function", "line")
    assert result["exact"]
    assert {line: count for (function, line), count in lines.items() if function == "work"} == {
        4: 200, 5: 200, 6: 200, 7: 30}


def test_classes_have_their_names(python, script):
    names = count_classes(python, script(MAKES)).rows("class.created", "function", "detail")
    assert {name: count for (function, name), count in names.items() if function == "work"} == {
        "Plain": 200, "Made": 200, "Abstract": 200, "Row": 30}


def test_each_loss_of_inline_values_has_its_line_and_attribute(python, script):
    program = script("""
        import _testinternalcapi, json
        class Node:
            def __init__(self): self.a = 1
        class Other: pass
        def late(node):
            node.b = node.c = 1
            node.late = 1
        def replace(node): node.__dict__ = {}
        def through_dict(node): vars(node).update({1: 2})
        def change(node): node.__class__ = Other
        def harmless(node): vars(node)["a"] = 2
        nodes = [Node() for _ in range(1000)][500:]
        lost = {}
        for index, action in enumerate((late, replace, through_dict, change, harmless)):
            some = nodes[100 * index:100 * index + 100]
            for node in some * 2: action(node)
            lost[action.__name__] = sum(not _testinternalcapi.has_inline_values(n) for n in some)
        print(json.dumps(lost))
    """)
    expected = run_json(python.reference, program)
    result = stat("-e", "instance.*", "--by", "line,detail", "--", python, program)
    rows = result.rows("instance.lost_inline_values", "function", "detail")
    ours = {key: count for key, count in rows.items() if key[0] in expected}
    assert ours == {("late", "Node.c"): 100, ("replace", "Node.__dict__"): 100,
                    ("through_dict", "Node.__dict__"): 100, ("change", "Node.__class__"): 100}
    assert {name: count for (name, _), count in ours.items()} | {"harmless": 0} == expected
