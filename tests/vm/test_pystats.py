"""Every key of a pystats dump against the pystats build.

We keep its conventions. The previous opcode is CACHE at each entry to the eval function. An attempt
to specialize dispatches twice, a miss is no execution of the generic form, and INSTRUMENTED_LINE is
not counted. CALL_PY_GENERAL has no hits, and CALL_BOUND_METHOD_EXACT_ARGS has two. A calloc is
classed by the size of one element. A class that cannot have CALL_ALLOC_AND_ENTER_INIT gets a
failure reason, and then succeeds with CALL_NON_PY_GENERAL.

Its deopts are wrong, as it reads the counter after the instruction pointer has moved past it. It
tracks the previous opcode while it is off, where we read it from the bytecode as counting starts.
Our full collections visit one more function, sys.getdxp.
"""

import re
import tarfile

import pytest

import workloads
from support.collector import vmtally
from support.paths import STOCK_PYTHON, TARBALL
from support.process import run
from vm.dumps import DEOPT, OUT_OF_SCOPE, assert_same, parse_dump
from vm.references import WINDOW, count_window, on_pystats


def dump_from_python(python, modules, folder):
    folder.mkdir()
    run(python, WINDOW, "stats", "cold", modules, env={"VMTALLY_DIR": folder})
    dump, = folder.iterdir()
    return parse_dump(dump.read_text())


def dump_from_collector(python, modules, folder):
    folder.mkdir()
    vmtally("stat", "-e", "vm", "--regions", "-f", "pystats", "-o", folder / "dump.txt",
            "--", python, WINDOW, "stats", "cold", modules)
    return parse_dump((folder / "dump.txt").read_text())


JOBS = [*(f"workloads.{name}" for name in workloads.REPEATABLE),
        "vm.guests.polymorphic", "vm.guests.rare", "vm.guests.misses"]
EVERY_JOB = ",".join(JOBS)
both_routes = pytest.mark.parametrize(
    "dump_from", [dump_from_python, pytest.param(dump_from_collector, marks=pytest.mark.bpf)])


@both_routes
@pytest.mark.parametrize("job", JOBS)
def test_a_region_equals_pystats(python, tmp_path, job, dump_from):
    assert_same(dump_from(python, job, tmp_path / "dumps"), on_pystats(job, "cold"))


@pytest.mark.bpf
def test_attaching_to_hot_code_equals_pystats(python):
    result, _ = count_window(python, EVERY_JOB, "-e", "vm")
    assert_same(parse_dump(result.formatted("pystats")), on_pystats(EVERY_JOB))


@both_routes
def test_every_key_is_produced_or_out_of_scope(python, tmp_path, dump_from):
    theirs = on_pystats(EVERY_JOB, "cold")
    ours = dump_from(python, EVERY_JOB, tmp_path / "dumps")
    missing = [key for key in theirs.keys() - ours.keys()
               if not OUT_OF_SCOPE.fullmatch(key) and not DEOPT.fullmatch(key)]
    assert missing == []
    families = {key for key in theirs if key.endswith(".specialization.success")}
    assert len(families) == 14, "the jobs should exercise every family"


@pytest.mark.bpf
def test_a_miss_is_in_a_total_once(python):
    dump = on_pystats("vm.guests.polymorphic")
    misses = dump["opcode[LOAD_ATTR].specialization.miss"]
    result, _ = count_window(python, "vm.guests.polymorphic", "-e", "spec")

    def total(pattern):
        return sum(count for name, count in result.counts.items() if re.fullmatch(pattern, name))
    assert misses > 900
    assert total(r"spec\.LOAD_ATTR\.miss") == misses
    assert total(r"miss\.LOAD_ATTR_\w+") == misses
    assert total(r"spec\.LOAD_ATTR\.miss_reason\.\w+") == misses


def unpack_summarize_stats(folder):
    """CPython's script, with the sources in which it looks up names."""
    wanted = ("Tools/scripts/summarize_stats.py", "Include/cpython/pystats.h",
              "Python/specialize.c", "Include/internal/pycore_uop_metadata.h")
    with tarfile.open(TARBALL, "r|xz") as tar:
        for member in tar:
            if (name := member.name.partition("/")[2]) in wanted:
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                (folder / name).write_bytes(tar.extractfile(member).read())
    return folder / wanted[0]


@pytest.mark.bpf
def test_summarize_stats_reads_our_dump(python, tmp_path):
    dump_from_collector(python, "workloads.shapes", tmp_path / "dumps")
    summary = run(STOCK_PYTHON, unpack_summarize_stats(tmp_path), tmp_path / "dumps")
    loads = on_pystats("workloads.shapes", "cold")["opcode[LOAD_ATTR_SLOT].execution_count"]
    assert re.search(rf">LOAD_ATTR_SLOT</td>\s*<td[^>]*>{loads:,}<", summary.stdout)
    assert summary.stderr == ""
