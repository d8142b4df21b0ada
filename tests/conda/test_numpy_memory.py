"""numpy takes its arrays from malloc(), where CPython's allocators do not see them."""

import pytest

from agent.driving import exact
from support.collector import stat
from support.paths import BUILD
from vm.test_allocs import at

pytestmark = pytest.mark.bpf

PROGRAM = """
    import numpy
    kept = [numpy.ones(41_250) for _ in range(100)]
    zeros = [numpy.zeros(500) for _ in range(2000)]
    for array in kept: (array * 2 + 1).sum()
"""


def test_arrays_that_are_kept_are_at_their_line(script):
    program = script(PROGRAM)
    result = stat("-e", "memory", "--by", "line", "--charge-to", program, "--",
                  BUILD / "conda/extensions/bin/python3", program)
    live = at(exact(result), "memory.live_bytes", program, "line")
    assert live[2] == pytest.approx(33e6, rel=0.02)
    assert live[3] == pytest.approx(8.2e6, rel=0.2) and live.get(4, 0) < 1e5
