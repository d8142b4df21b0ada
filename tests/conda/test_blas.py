"""C frames in a program with numpy, beside its own clock and beside perf."""

import json
import re
from collections import Counter

import pytest

from sample.c_frames import (IN_C, KERNEL, build_library, has_in_order, shares, time_in, times,
                             true_shares)
from support.collector import stat, vmtally
from support.paths import BUILD
from support.process import run

pytestmark = pytest.mark.bpf
PYTHON = BUILD / "conda/extensions/bin/python3"
THREADS = {"OPENBLAS_NUM_THREADS": "2"}


@pytest.fixture
def command(tmp_path):
    return PYTHON, IN_C, build_library(tmp_path / "libown.so"), 2, "numpy"


def test_each_part_has_its_time_and_its_frames_in_order(command):
    result = stat("-e", "time", "--native", "--", *command, env=THREADS)
    workers = sum(ns for stack, ns in times(result).items()
                  if has_in_order(stack, ["libopenblas"]) and stack[0][2] == "native")
    found = {
        "compress": time_in(result, "<module>", "compress", "zlib", "deflate"),
        "match": time_in(result, "<module>", "match", "sre_search"),
        "call_c": time_in(result, "call_c", "ffi_call", "call_back", "libown", "called_back"),
        "multiply": time_in(result, "<module>", "multiply", "libopenblas") + workers,
    }
    print(shares(found), true_shares(result))
    assert shares(found) == pytest.approx(true_shares(result), abs=0.03)
    assert workers > found["multiply"] / 4
    assert time_in(result, "blas_thread_server")


def test_perf_agrees_on_the_innermost_symbols(command, tmp_path):
    """Both sample one run. perf gives the kernel's own functions, and keeps compilers' suffixes."""
    data = tmp_path / "perf.data"
    result = stat("-e", "time", "--native", "--rate", 1999, "--", *command, env=THREADS,
                  under=("perf", "record", "-N", "-q", "-e", "cpu-clock", "-F", 1777, "-o", data))
    ours, theirs = Counter(), Counter()
    for stack, ns in times(result).items():
        function, file, kind = stack[-1] if stack else ("", "", "")
        ours[KERNEL if file == KERNEL else function if kind == "native" else "Python"] += ns
    listing = run("perf", "script", "-i", data, "-c", "python3", "-F", "ip,sym").stdout
    for line in listing.splitlines():
        address, symbol = line.split(maxsplit=1)
        symbol = re.sub(r"^_PyEval_EvalFrameDefault", "Python", symbol.partition(".")[0])
        theirs[KERNEL if int(address, 16) >> 63 else symbol] += 1
    ours, theirs = shares(ours), shares(theirs)
    large = {name for each in (ours, theirs) for name, share in each.items() if share > 0.01}
    print({name: (round(ours.get(name, 0), 3), round(theirs.get(name, 0), 3)) for name in large})
    assert len(large) > 5
    for name in large:
        assert name in ours and name in theirs
        assert ours[name] == pytest.approx(theirs[name], abs=0.02), name


def test_explain_names_the_library_whose_threads_do_the_work(script, tmp_path):
    program = script("""
        import numpy, time
        matrix = numpy.ones((900, 900))
        while time.process_time() < 4:
            matrix @ matrix
    """)
    vmtally("explain", "-o", tmp_path / "out.json", "--", PYTHON, program, env=THREADS)
    findings = json.loads((tmp_path / "out.json").read_text())["findings"]
    by_kind = {finding["kind"]: json.dumps(finding) for finding in reversed(findings)}
    for kind in "library", "hot_line":
        assert "libopenblas" in by_kind[kind] and "dgemm_kernel" in by_kind[kind]
