"""pystats dumps, in both directions, against CPython's own summarize_stats.py."""

import re
import tarfile
from collections import Counter

import pytest
from samples import VERSION1, report, table

from support.collector import vmtally
from support.paths import STOCK_PYTHON, TARBALL
from support.process import run

SUMMARIZE = "Tools/scripts/summarize_stats.py"
ITS_FILES = (SUMMARIZE, "Python/specialize.c", "Include/cpython/pystats.h")


@pytest.fixture(scope="module")
def summarize(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cpython")
    with tarfile.open(TARBALL, "r|xz") as tar:
        for member in tar:
            name = member.name.partition("/")[2]
            if name in ITS_FILES:
                (folder / name).parent.mkdir(parents=True)
                (folder / name).write_bytes(tar.extractfile(member).read())

    def markdown(*arguments):
        done = run(STOCK_PYTHON, folder / SUMMARIZE, *arguments)
        assert done.stderr == ""
        return done.stdout

    return markdown


def lines_of(*texts):
    sums = Counter()
    for line in "".join(texts).splitlines():
        key, value = line.split(":")
        sums[key.strip()] += int(value)
    return sums


def test_real_dumps_add_up_under_our_names(dumps):
    theirs = lines_of(*(path.read_text() for path in dumps.iterdir()))
    ours = report(dumps)
    assert (ours["processes"], ours["selected"], ours["warnings"]) == (2, ["vm"], [])
    for counter, key in {
        "opcode.LOAD_FAST": "opcode[LOAD_FAST].execution_count",
        "pair.LOAD_FAST.LOAD_ATTR_SLOT": "opcode[LOAD_FAST].pair_count[LOAD_ATTR_SLOT]",
        "spec.LOAD_ATTR.miss": "opcode[LOAD_ATTR].specialization.miss",
        "miss.LOAD_ATTR_PROPERTY": "opcode[LOAD_ATTR_PROPERTY].specialization.miss",
        "frame.eval_calls_total": "Calls via PyEval_EvalFrame[0]",
        "object.frees": "Object frees",
    }.items():
        assert ours["counts"][counter] == theirs[key] > 0
    assert "gc.0.pause_ns" in ours["unavailable"] and "gc.0.pause_ns" not in ours["counts"]


def test_a_dump_comes_back_whole(dumps):
    original = dumps / "shapes.txt"
    ours = vmtally("report", original, "-f", "pystats").stdout
    expected = [*original.read_text().splitlines(), "Written by vmtally: 1"]
    assert sorted(ours.splitlines()) == sorted(expected)


def test_summarize_stats_says_the_same_of_our_dump(dumps, summarize, tmp_path):
    def rows(markdown):
        cells = re.findall(r'<td align="left">(.*?)</td>\n<td align="right">(.*?)</td>', markdown)
        return {row for row in cells if "data files" not in row[0]}

    vmtally("report", dumps, "-o", tmp_path / "sum.pystats")
    ours, theirs = (rows(summarize(one).split("## Pair counts")[0]) for one in (tmp_path, dumps))
    assert ours == theirs and len(ours) > 50


def test_hit_rates_and_failure_names_are_those_of_summarize_stats(dumps, summarize):
    section = summarize(dumps).split("specialization stats for LOAD_ATTR family")[1]
    section = section.split("specialization stats for")[0]
    rate = re.search(r"\nhit\n.*?([\d.]+%)</td>", section, re.S)[1]
    text = vmtally("report", dumps, "--top", 100).stdout
    assert ["LOAD_ATTR", rate] in [row[:2] for row in table(text, "Specialization")]

    reasons = [row for row in table(text, "Why specialization failed") if row[2] == "LOAD_ATTR"]
    assert reasons
    for count, _, _, name in reasons:
        assert f'{name.replace("_", " ")}</td>\n<td align="right">{count}<' in section


@pytest.mark.parametrize("selected", ["all", "opcodes", "pairs", "spec", "gc", "rare", "py_start"])
def test_a_partial_dump_is_readable_and_claims_no_more(selected, summarize, tmp_path):
    dump = tmp_path / "part.pystats"
    vmtally("report", VERSION1, "-e", selected, "-o", dump)
    assert "Execution counts" in summarize(tmp_path)

    assert not re.search("Object|Calls|builtin_dict", dump.read_text())
    saved = report(VERSION1, "-e", selected)["counts"]
    assert report(dump)["counts"] == {
        name: count for name, count in saved.items()
        if not re.search(r"^event|pause|miss_reason", name)}


def test_a_dump_of_an_inexact_result_stays_inexact(summarize, save, tmp_path):
    dump = tmp_path / "dumps/short.pystats"
    dump.parent.mkdir()
    vmtally("report", save(report(VERSION1) | {"exact": False}), "-o", dump)
    assert "Execution counts" in summarize(dump.parent)
    result = report(dump)
    assert not result["exact"] and "not exact" in result["warnings"][0]


def test_its_json_output_reads_like_the_dumps(dumps, summarize, tmp_path):
    summarize(dumps, "--json-output", tmp_path / "summary.json")
    assert report(tmp_path / "summary.json") == report(dumps)


def test_a_dump_of_another_version_is_matched_by_name_and_flagged(dumps, save):
    original = dumps / "shapes.txt"
    other = save(original.read_bytes().replace(b"[LOAD_CONST]", b"[LOAD_SMALL_INT]"))
    alone, total = report(original)["counts"], report(original, other)
    assert total["counts"]["opcode.LOAD_FAST"] == 2 * alone["opcode.LOAD_FAST"]
    assert total["counts"]["opcode.LOAD_SMALL_INT"] == alone["opcode.LOAD_CONST"]
    assert "different CPython version" in total["warnings"][0]
    reasons = report(other, "-e", "spec.*.failure_reason.*")["counts"]
    assert reasons and all(re.search(r"\.kind_\d+$", name) for name in reasons)
