"""Rare events against the pystats build."""

import pytest

from support.collector import stat
from vm.references import LANES, RARE_EVENTS, count_window, on_pystats

pytestmark = pytest.mark.bpf


@pytest.mark.parametrize("lane", LANES)
def test_counts_equal_pystats_and_pass_255(python, lane):
    dump = on_pystats("vm.guests.rare")
    result, _ = count_window(python, "vm.guests.rare", "-e", "rare", *LANES[lane])
    assert result.counts == {f"rare.{name}": dump[f"Rare event ({name})"] for name in RARE_EVENTS}
    del result.counts["rare.watched_globals_modification"]  # needs tier 2
    assert min(result.counts.values()) > 255


def test_each_has_its_line_and_the_name_of_what_changed(python, script):
    program = script("""
        import builtins
        class Old: pass
        class New: pass
        class Child(Old): pass
        def greet(name="you"): pass
        Old().__class__ = New
        Child.__bases__ = (New,)
        greet.__defaults__ = ("all",)
        builtins.shout = print
    """)
    result = stat("-e", "rare", "--by", "line,detail", "--file", program, "--", python, program)
    for event, line, name in (("set_class", 6, "New"), ("set_bases", 7, "Child"),
                              ("func_modification", 8, "greet"), ("builtin_dict", 9, "shout")):
        assert result.rows(f"rare.{event}", "line", "detail") == {(line, name): 1}
