"""What a stack switcher adds to an attach. vm/test_suspended.py has the counts."""

import pytest

from support.paths import AGENT
from support.process import run
from vm.test_suspended import build_switcher


@pytest.mark.parametrize("shows_frames", [False, True], ids=["hidden", "shown"])
def test_only_code_that_may_be_suspended_is_updated(plain, shows_frames, script, tmp_path):
    """An update is two calls, and without a GIL each stops the world."""
    build_switcher(plain, tmp_path, shows_frames)
    program = script("""
        import sys, switcher, vmtally
        def updated():
            names, real = [], sys.monitoring.set_local_events
            sys.monitoring.set_local_events = lambda tool, code, events: (
                names.append(code.co_name), real(tool, code, events))
            vmtally.start("line")
            sys.monitoring.set_local_events = real
            vmtally.stop()
            return names
        def make():
            def wait(depth): wait(depth - 1) if depth else stack.switch()
            return wait
        stack, closures = switcher.Stack(), [make() for _ in range(1000)]
        print(len(updated()))
        stack.start(lambda: closures[0](10))
        names = updated()
        print(len(names), names.count("wait"), getattr(sys, "_is_gil_enabled", lambda: True)())
    """)
    done = run(plain, program, env={"PYTHONPATH": AGENT.parent})
    idle, total, waits, has_gil = done.stdout.split()
    if shows_frames:
        assert (idle, total, waits) == ("0", "4", "2")
    elif has_gil == "True":
        assert waits == "2"
    else:
        assert (idle, total) == ("0", "0")
