"""trace --cgroup. The other tests of trace are in tests/live; this one needs a box."""

import signal

import pytest
from support.collector import wait_until_counting
from support.paths import COLLECTOR
from support.process import run
from watching import WITH_WORK, setting_class

pytestmark = pytest.mark.bpf


def test_only_the_cgroup_is_traced(box, spawn, python, new_cgroup):
    folder, _ = new_cgroup("service")
    tracer = box(spawn, COLLECTOR, "trace", "--cgroup", folder, "--python", python,
                 "-e", "set_class", "-f", "json")
    wait_until_counting(tracer)
    box(run, *setting_class(python, 3), env=WITH_WORK)
    box(run, "sh", "-c", 'echo 0 >"$0/cgroup.procs" && exec "$@"', folder,
        *setting_class(python, 5), env=WITH_WORK)
    tracer.signal(signal.SIGINT)
    assert len(tracer.finish().splitlines()) == 5
