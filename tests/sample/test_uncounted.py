"""A CPython that cannot take the agent: explain goes by samples alone, and says so."""

import pytest

from sample.c_frames import KERNEL, time_in
from sample.sampling import is_near
from support import stock
from support.collector import Result, stat, vmtally

pytestmark = pytest.mark.bpf

PROGRAM = """\
import os, time
def computes():
    while time.thread_time() < until: sum(range(10_000))
def asks_the_kernel():
    while time.thread_time() < until: os.urandom(1 << 20)
def sleeps():
    time.sleep(0.3)
for part in computes, asks_the_kernel, sleeps:
    until, began = time.thread_time() + 0.3, time.monotonic()
    part()
print(time.monotonic() - began)
"""


@pytest.fixture(params=[each for each in stock.SAMPLED if stock.minor_of(each) < 12])
def version(request):
    return request.param


def test_explain_finds_time_and_waits_and_says_why_it_counts_nothing(plain, script, tmp_path):
    saved = tmp_path / "out.json"
    done = vmtally("explain", "--rate", 997, "-o", saved, "--", plain, script(PROGRAM))
    result = Result(saved)
    found = {(one["kind"], one["function"], one["line"]): one for one in result["findings"]}
    in_kernel = "hot_line", "asks_the_kernel", 5
    for place in ("hot_line", "computes", 3), in_kernel:
        assert found[place]["seconds"] == pytest.approx(0.3, rel=0.25)
    assert 0.25 < found["wait", "sleeps", 7]["seconds"] < float(done.stdout) + 0.05
    assert "the kernel's work, above all for getrandom" in found[in_kernel]["text"]
    assert "gc.0.collections" in result["unavailable"]
    assert "agent" in {each["code"]: each["text"] for each in result["problems"]}["left_out"]


def test_the_kernel_is_beneath_the_line_that_calls_it(plain, script):
    result = stat("-e", "time", "--native", "--rate", 997, "--", plain, script(PROGRAM))
    assert is_near(time_in(result, "<module>", "asks_the_kernel", KERNEL), 3e8, 10**9 // 997)


@pytest.mark.parametrize("version", ["3.11"])
def test_the_exit_is_no_finding_of_the_c_library(plain, tmp_path):
    vmtally("explain", "--rate", 997, "-o", tmp_path / "out.json", "--", plain, "-c",
            "kept = [bytes(2000) + b'x' for _ in range(100_000)]")
    kinds = {one["kind"] for one in Result(tmp_path / "out.json")["findings"]}
    assert "hot_line" in kinds and "library" not in kinds
