"""Each source and format once, under ASan and UBSan. What they find is an exit status."""

import json
from pathlib import Path

import pytest

from support import stock
from support.collector import Result
from support.paths import BUILD
from support.process import run

pytestmark = pytest.mark.bpf

BUSY = Path(__file__).with_name("busy.py")
FORMATS = "text json csv markdown html pystats prometheus folded pprof timeline".split()


def vmtally(*arguments):
    return run(BUILD / "vmtally-sanitized", *arguments).stdout


def test_explain_and_then_every_format(python, tmp_path):
    saved = tmp_path / "saved.json"
    vmtally("explain", "--native", "-o", saved, "--", python, BUSY, 5)
    assert Result(saved)["findings"]
    for form in FORMATS:
        vmtally("report", saved, "-f", form, "-o", tmp_path / form)
        assert (tmp_path / form).stat().st_size
    assert "busy.py" in vmtally("explain", saved, "--thread", "MainThread")
    assert json.loads(vmtally("diff", "-f", "json", saved, saved))["format"] == "vmtally-diff"


@pytest.mark.parametrize("mode", [["-e", "all,memory", "--by", "process,function"],
                                  ["-e", "vm,py_start", "--by", "line", "--no-bpf"]], ids=" ".join)
def test_counting(python, tmp_path, mode):
    vmtally("stat", *mode, "-o", tmp_path / "saved.json", "--", python, BUSY, 1)
    assert Result(tmp_path / "saved.json").rows("event.py_start", "function")["compute"] == 4


def test_tracing(python):
    assert "KeyError" in vmtally("trace", "-e", "raise", "-o", "/dev/stdout", "--", python, BUSY, 0)


def test_a_running_stock_python(spawn, tmp_path):
    python = stock.new_venv(stock.find("3.13"), tmp_path / "venv", preload=True)
    child = spawn(python, BUSY, 10**6)
    child.stdout.read()
    assert "answering" in vmtally("dump", "--native", child.pid)
    vmtally("stat", "-p", child.pid, "-d", 1, "-I", 300, "-e", "py_start,time,waits,tasks",
            "--by", "thread,stack", "-o", tmp_path / "intervals.json")
    counts = json.loads(vmtally("report", tmp_path / "intervals.json", "-f", "json"))["counts"]
    assert counts["event.py_start"] and counts["wait.ns"]
