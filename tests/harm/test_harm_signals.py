"""fork() from a C signal handler, which can interrupt counting at any instruction."""

from pathlib import Path

import pytest

from support.collector import stat
from support.process import run
from vm.stacks import stack_rows

pytestmark = pytest.mark.bpf

PROGRAM = """
    import ctypes, os, sys, vmtally
    from support import large
    library = ctypes.CDLL(sys.argv[1])
    left, failures, is_child = (ctypes.c_int.in_dll(library, name)
                                for name in ("forks_left", "failures", "is_child"))
    def work(number):
        with vmtally.region(str(number % 50)):
            large.call_each(large.functions(3, str(number)))
    rounds = 0
    library.start_forking(300, int(sys.argv[2]))
    while left.value and not is_child.value:
        work(rounds := rounds + 1)
    if is_child.value:
        work(0)
        os._exit(0)
    print(os.getpid(), rounds, failures.value)
"""


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    path = tmp_path_factory.mktemp("library") / "fork_in_handler.so"
    run("gcc", "-shared", "-fPIC", "-o", path, Path(__file__).with_name("fork_in_handler.c"))
    return path


@pytest.mark.parametrize("children_return", [0, 1], ids=["children exit", "children go on"])
@pytest.mark.parametrize("words", ["-e call --by process,detail",
                                   "-e call,opcodes --by process,region,line,detail",
                                   "-e call,bytecodes --by process,thread,stack,detail"])
def test_a_handler_forks_under_a_fast_timer(words, children_return, library, python, script):
    result = stat(*words.split(), "--", python, script(PROGRAM), library, children_return)
    pid, rounds, failures = map(int, result.stdout.split())
    assert failures == 0
    assert result.rows("event.call", "pid", "detail")[pid, "abs"] == 3 * rounds


def test_a_handler_forks_while_bytecodes_are_counted_by_stack(library, python, script):
    result = stat("-e", "bytecodes,py_start", "--by", "process,stack",
                  "--", python, script(PROGRAM), library, 1)
    pid, rounds, failures = map(int, result.stdout.split())
    assert failures == 0
    assert sum(count for (process, stack), count
               in stack_rows(result, "event.py_start", "pid").items()
               if process == pid and stack[-1][0] == "work") == rounds
