"""Frames that a stack switcher has suspended at the attach. tests/conda has greenlet itself."""

from pathlib import Path

import pytest

from support.process import run

pytestmark = pytest.mark.bpf


def build_switcher(python, folder, shows_frames):
    headers = run(python.reference, "-c", "import sysconfig; print(sysconfig.get_path('include'))")
    run("cc", "-shared", "-fPIC", "-I", headers.stdout.strip(), "-o", folder / "switcher.so",
        *["-DGR_FRAME"] * shows_frames, Path(__file__).parent / "guests/switcher.c")


@pytest.mark.parametrize("shows_frames", [False, True], ids=["hidden", "shown"])
@pytest.mark.parametrize("frozen", [False, True], ids=["tracked", "frozen"])
def test_frames_on_a_suspended_stack_are_counted(frozen, shows_frames, python, script, spawn,
                                                 attach, tmp_path):
    build_switcher(python, tmp_path, shows_frames)
    child = spawn(python, script(f"""
        import gc, switcher
        from support.guest import pause
        stack = switcher.Stack()
        exec("def inner():\\n while True: stack.switch(); abs(0)")  # no constant holds its code
        stack.start(lambda: sorted([0], key=lambda _: inner()))
        if {shows_frames}: inner.__code__ = pause.__code__
        if {frozen}: gc.freeze()
        pause()
        for _ in range(100): stack.switch()
        pause()
    """))
    child.paused()
    collector = attach("-p", child.pid, "-e", "call", "--by", "function,detail")
    child.step()
    result = collector.stop()
    if (frozen or not shows_frames) and result["interpreters"][0]["version"].endswith("t"):
        assert not result["exact"], "without a GIL, nothing can find these frames"
    else:
        assert result["exact"], result["warnings"]
        assert result.rows("event.call", "function", "detail")["inner", "abs"] == 100
