"""Where exceptions start, whatever raises them and whatever they pass through."""

from collections import Counter
from pathlib import Path

import pytest

from support.collector import stat
from support.process import run

GUEST = Path(__file__).parent / "guests/origins.py"

# By case of the guest: the exceptions that start in one call.
ORIGINS = {
    "c_handler_under_c_that_adds_an_entry": 1,
    "python_handler_under_c_that_adds_an_entry": 1,
    "c_that_adds_two_entries": 1,
    "callback_whose_exception_c_swallows": 1,
    "swallowed_and_then_another_at_its_address": 2,
    "finalizer_that_raises_while_c_unwinds": 2,
    "from_a_generator_while_many_are_closed": 1,
    "from_a_generator_while_many_fail": 1,
    "named_while_it_is_handled": 1,
    "stripped_of_its_traceback": 1,
    "through_a_context_manager": 1,
    "thrown_through_delegates": 1,
    "import_statement": 1,
    "import_function": 1,
    # Raising a stored exception is a new start, from C as from Python.
    "stored_and_thrown": 2,
    "stored_and_raised": 2,
    "stored_and_raised_by_c": 2,
    "from_another_thread": 2,
    "from_a_c_task": 3,
    "from_a_python_task": 3,
}
# What the standard library raises and handles on the way, and what closes a generator.
INCIDENTAL = "KeyError", "Empty", "StopIteration", "GeneratorExit"


@pytest.mark.bpf
def test_each_start_is_counted_once(python):
    result = stat("-e", "exception.origin", "--by", "region,detail", "--", python, GUEST, *ORIGINS)
    origins = Counter()
    for (case, kind), count in result.rows("exception.origin", "region", "detail").items():
        origins[case] += count * (kind.rpartition(".")[2] not in INCIDENTAL)
    assert origins == {case: 100 * count for case, count in ORIGINS.items()}


def test_a_traceback_with_any_offset_is_harmless(python, script):
    program = script("""
        import sys, types
        def generator(thing, offset):
            thing.x
            try: raise ValueError
            except ValueError as error:
                error.__traceback__ = types.TracebackType(None, sys._getframe(), offset, 1)
                raise
            yield
        for _ in range(600):
            fresh = types.FunctionType(generator.__code__.replace(), globals())
            thing = type("Thing", (), {})(); thing.x = 1
            for offset in 0, 0, 0, -2, 10**6, *range(0, 30, 2):
                try: next(fresh(thing, offset))
                except ValueError: pass
    """)
    assert "exception.origin" in run(python, "-Xvmtally=exceptions", program).stderr
