"""bytecode.executed, and its rows."""

import collections

import pytest
import workloads

from support.collector import stat
from support.paths import STOCK_PYTHON
from support.process import run_json
from vm.references import count_window, on_pystats, on_stock
from vm.stacks import stack_rows, walked

pytestmark = pytest.mark.bpf

EXECUTED = "bytecode.executed"
CONTEXTS = "vm.guests.contexts"
MODULES = ",".join([CONTEXTS, *(f"workloads.{name}" for name in workloads.REPEATABLE)])


def named(counts, prefix):
    return {name.removeprefix(prefix): count for name, count in counts.items()
            if name.startswith(prefix) and count}


def test_rows_add_up_to_the_opcodes_and_change_no_specialization(python):
    plain, _ = count_window(python, MODULES, "-e", "opcodes,spec")
    opcodes = named(plain.counts, "opcode.")
    total = sum(count for key, count in on_pystats(MODULES).items() if "execution_count" in key)
    assert sum(opcodes.values()) == total > 1_000_000

    results = {}
    for keys in "function", "line", "stack", "thread", "stack,detail":
        result = results[keys] = count_window(
            python, MODULES, "-e", "bytecodes,opcodes,spec", "--by", keys)[0]
        assert result.counts == plain.counts | {EXECUTED: total}, keys
        assert sum(row["counts"].get(EXECUTED, 0) for row in result["rows"]) == total, keys
    # A detail is counted without the cursor, so each of these compares two ways of counting.
    detailed = results["stack,detail"]
    assert detailed.rows(EXECUTED, "detail") == opcodes
    assert stack_rows(results["stack"], EXECUTED) == stack_rows(detailed, EXECUTED)
    lines, functions = collections.Counter(), collections.Counter()
    for stack, count in stack_rows(detailed, EXECUTED).items():
        lines[stack[-1]] += count
        functions[stack[-1][0]] += count
    assert results["line"].rows(EXECUTED, "function", "line") == lines
    assert results["function"].rows(EXECUTED, "function") == functions


def test_without_rows_or_opcodes(python):
    total = sum(count for key, count in on_pystats(CONTEXTS).items() if "execution_count" in key)
    assert count_window(python, CONTEXTS, "-e", "bytecodes")[0].counts == {EXECUTED: total}


def test_each_call_has_its_bytecodes_under_the_stack_that_a_tool_walks(python):
    """leaf() has no branch, and nothing that specializing would run twice."""
    lines = run_json(STOCK_PYTHON, "-c", "import dis, json\n"
                     f"from {CONTEXTS} import leaf\n"
                     "print(json.dumps([each.line_number for each in dis.get_instructions(leaf)]))")
    expected = collections.Counter()
    for stack, calls in walked(on_stock("walk", CONTEXTS, ("py_start",)), "py_start").items():
        for line in lines if stack[-1][0] == "leaf" else ():
            expected[*stack[:-1], ("leaf", line)] += calls
    result, _ = count_window(python, CONTEXTS, "-e", "bytecodes", "--by", "stack")
    rows = stack_rows(result, EXECUTED, under="window")
    assert len(expected) > 400
    assert {stack: count for stack, count in rows.items() if stack[-1][0] == "leaf"} == expected


@pytest.mark.parametrize("length", [10, 5000], ids=["short", "longer than a cursor covers"])
def test_threads_and_regions_keep_their_own(python, script, length):
    result = stat("-e", "bytecodes", "--by", "region,thread,line", "--", python, script(f"""
        import sys, threading, vmtally
        exec("def straight():\\n" + "    x = None\\n" * {length})
        def work(name, times):
            straight()
            with vmtally.region(name):
                for _ in range(times): straight()
        sys.setswitchinterval(1e-5)
        for name, times in ("a", 30), ("b", 50):
            threading.Thread(target=work, args=(name, times), name=name.upper()).start()
    """))
    rows = result.rows(EXECUTED, "function", "line", "region", "thread")
    # LOAD_CONST and STORE_FAST.
    assert {key[1:]: count for key, count in rows.items()
            if key[0] == "straight" and 1 < key[1] <= length} == {
        (line, name, name.upper()): 2 * times
        for line in range(2, length + 1) for name, times in (("a", 30), ("b", 50))}


def test_code_that_is_compiled_again_and_again_shares_its_rows(python, script):
    result = stat("-e", "bytecodes", "--by", "stack", "--", python, script("""
        code = compile("x = None\\n" * 80, "<made>", "exec")
        for _ in range(70_000): exec(code.replace())
    """))
    assert stack_rows(result, EXECUTED)[("<module>", 2), ("<module>", 20)] == 2 * 70_000
    assert not result["warnings"]
