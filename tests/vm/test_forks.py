"""A fork counts nothing twice, and no way of ending loses the last batch."""

import signal

import pytest

from support.collector import stat
from vm.references import GUESTS

STATUSES = {"exit": 0, "_exit": 0, "exec": 0, "exec-python": 0, "failed-exec": 0,
            "crash": -signal.SIGSEGV, "sigkill": -signal.SIGKILL, "threads": -signal.SIGKILL}

pytestmark = [pytest.mark.bpf, pytest.mark.parametrize("ending", STATUSES)]


def count_family(python, ending, *options):
    result = stat(*options, "--", python, GUESTS / "family.py", ending)
    assert result.stdout == f"{{{STATUSES[ending]}}}\n"
    assert result["exact"], result["warnings"]
    return result


def test_opcodes(python, ending):
    result = count_family(python, ending, "-e", "vm", "--by", "process")
    assert result.counts["opcode.MATCH_MAPPING"] == 3000
    assert result.counts["pair.LOAD_CONST.MATCH_MAPPING"] == 3000
    assert sorted(result.rows("opcode.MATCH_MAPPING", "pid").values()) == [500] * 4 + [1000]


def test_calls_and_rare_events_by_function(python, ending):
    result = count_family(python, ending, "-e", "py_start,set_class", "--by", "function")
    assert result.rows("event.py_start", "function")["unit"] == 3000
    assert result.rows("rare.set_class", "function")["unit"] == 3000
