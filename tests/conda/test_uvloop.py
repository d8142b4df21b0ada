"""The set `tasks` on a loop that is written in C."""

import pytest

from sample.sampling import stacks
from sample.test_tasks import BLOCKING, SUSPENDED, check_blocked
from support.collector import stat
from support.paths import BUILD

pytestmark = pytest.mark.bpf


def test_suspended_tasks_and_a_blocked_loop(script):
    result = stat("-e", "tasks", "--rate", 999, "--by", "stack", "--",
                  BUILD / "conda/service/3.13/bin/python3",
                  script(BLOCKING + "import uvloop; uvloop.run(main())"))
    check_blocked(result)
    assert sum(ns for stack, ns in stacks(result, SUSPENDED).items()
               if stack[-1][0] == "to_thread") == pytest.approx(3e8, abs=2e8)
