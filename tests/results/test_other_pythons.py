"""pystats files and results of other CPython versions. The samples imitate real ones."""

import json
import re

import pytest
from samples import made_up, refusal, report

from support.collector import vmtally
from support.paths import TESTS

DUMP = TESTS / "results/pystats/newer-dump.txt"
SUMMARY = TESTS / "results/pystats/published-summary.json"
REASON = "spec.BINARY_OP.failure_reason."


def as_dump(path, *view):
    return vmtally("report", path, "-f", "pystats", *view).stdout


def opcode_lines(dump):
    return sorted(line for line in dump.splitlines() if "opcode[" in line and "_opcode" not in line)


def diff(*arguments, **options):
    return json.loads(vmtally("diff", "-f", "json", *arguments, **options).stdout)


@pytest.mark.parametrize("sort_keys", [False, True])
def test_a_published_summary_is_read_with_its_metadata(sort_keys, save):
    result = report(save(json.dumps(json.loads(SUMMARY.read_text()), sort_keys=sort_keys).encode()))
    assert result["labels"] == {
        "commit_id": "abc1234", "commit_fork": "python", "cpu_count": "2", "publish": "true"}
    assert result["processes"] == 4
    assert result["counts"].items() >= {
        "opcode.LOAD_SMALL_INT": 100, "spec.CALL_KW.miss": 4, "miss.CALL_KW_PY": 4,
        REASON + "add_other": 2, REASON + "subscr_oddity": 7, "rare.set_class": 3}.items()


def test_a_summary_names_failure_kinds_even_if_its_opcodes_are_ours(save):
    result = report(save({"opcode[LOAD_ATTR].specialization.failure_kinds[12]": 5, "__nfiles__": 1,
                          "_defines": {"12": ["CALL_CMETHOD", "ATTR_RENUMBERED"]}}))
    assert result["counts"] == {"spec.LOAD_ATTR.failure_reason.renumbered": 5}


def test_a_count_that_is_no_number_is_still_refused(save):
    path = save(json.loads(SUMMARY.read_text()) | {"Object frees": "30"})
    assert "expected a number" in refusal("report", path)


def test_a_summary_with_numbered_opcodes_is_refused_for_that(save):
    path = save({"opcode[26].specializable": 9, "Frames pushed": 5, "__nfiles__": 9,
                 "opcode[1].execution_count": 7, "metadata": {"commit_id": "abc1234"}})
    assert "3.12 or older have opcodes by number" in refusal("report", path)


def test_tier_2_lines_are_passed_over_and_others_are_named(save):
    (warning,) = report(DUMP)["warnings"]
    assert "different CPython version" in warning
    assert "tier 2: on" in vmtally("report", DUMP).stdout

    newer = save(DUMP.read_bytes().replace(b"JIT code size", b"World stops"))
    assert "left out, such as 'World stops'" in report(newer)["warnings"][1]


@pytest.mark.parametrize("path", [DUMP, SUMMARY])
def test_opcodes_families_and_kinds_come_back_through_json(path, save):
    assert opcode_lines(as_dump(save(report(path)))) == opcode_lines(DUMP.read_text())


def test_reasons_whose_numbers_are_unknown_come_back_by_name(save):
    counts = {REASON + "add_other": 2, "spec.CALL_KW.failure_reason.pep_523": 3,
              "spec.CALL_KW.miss": 4, "miss.CALL_KW_PY": 4}
    result = made_up(counts, selected=["spec"])
    result["interpreters"][0]["version"] = "3.14.0"
    assert report(save(as_dump(save(result)).encode()))["counts"] == counts


@pytest.mark.parametrize("term, counts", [
    ("opcode.LOAD_SMALL_INT", {"opcode.LOAD_SMALL_INT": 100}),
    ("spec.CALL_KW.hit", {"spec.CALL_KW.hit": 46}),
    (REASON + "kind_59", {REASON + "kind_59": 7}),
    ("spec.CALL_KW.deopt", {}),
    (REASON + "kind_58", {}),
    ("pair.LOAD_SMALL_INT.CALL_KW_PY", {}),
])
def test_a_term_may_name_what_the_inputs_cpython_has(term, counts):
    result = report(DUMP, "-e", term)
    assert (result["counts"], result["selected"]) == (counts, [term])
    assert [change["counter"] for change in diff(DUMP, DUMP, "-e", term)["changes"]
            if change["counter"] != "opcode.*"] == list(counts)


@pytest.mark.parametrize("term", ["opcode.LOAD_SMALL_ITN", "spec.CALL_KW.hti", "pair.CALL_KW.X"])
def test_a_misspelling_is_still_refused(term):
    assert "did you mean" in refusal("report", DUMP, "-e", term, status=2)


def test_per_takes_such_a_counter():
    (change,) = diff(DUMP, DUMP, "--per", "opcode.LOAD_SMALL_INT", "-e", "set_class")["changes"]
    assert change["base_rate"] == 3 / 100


def test_work_that_moved_to_tier_2_is_not_called_better(save):
    tier_1 = re.sub(r"(Optimization .*: )\d+", r"\g<1>0", DUMP.read_text())
    base = save(tier_1.replace("count : 100", "count : 500").replace(": 91", ": 491").encode())
    assert not [text for text in diff(base, base)["warnings"] if "tier 2" in text]

    for head in (DUMP, save(report(DUMP))):
        result = diff(base, head)
        assert any("head ran code in tier 2, and uops are not" in one for one in result["warnings"])
        assert {change["verdict"] for change in result["changes"]} == {"neutral"}
        assert result["changes"][0]["change"] == -800


def test_the_deopts_of_a_pystats_build_are_not_compared_with_real_ones(dumps, save):
    def deopts(*sides):
        result = diff(*sides, "-e", "spec")
        return ([change for change in result["changes"] if change["counter"].endswith("deopt")],
                [text for text in result["warnings"] if "deopts" in text])

    theirs = report(dumps)
    ours = save(made_up(theirs["counts"] | {"spec.LOAD_ATTR.deopt": 10**9}, selected=["vm"]))
    for base in (dumps, save(theirs)):
        compared, warnings = deopts(base, ours)
        assert not compared and len(warnings) == 1

    compared, warnings = deopts(save(as_dump(ours).encode()), ours)
    assert compared and not warnings
