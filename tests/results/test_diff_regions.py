"""diff as a gate on tests: regions that come and go, the functions to blame, and CPU time."""

import json

import pytest
from samples import function, made_up, table

from support.collector import vmtally

LINE, CPU = "event.line", "region.cpu_ns"
MS = 1_000_000


def suite(tests, notes=(), counter=LINE, **times):
    """`tests` has each region's counts by function, and `times` the CPU time of some regions."""
    rows = [({"region": region, **function(name)}, {counter: count})
            for region, counts in tests.items() for name, count in counts.items()]
    rows += [({"region": f"vmtally: {note}", **function("note")}, {counter: 1}) for note in notes]
    totals = {counter: sum(cells[counter] for _, cells in rows)}
    rows += [({"region": region}, {CPU: time}) for region, time in times.items()]
    return made_up(totals | ({CPU: sum(times.values())} if times else {}), rows)


@pytest.fixture
def gate(save):
    def run(base, head, *options, status=0, form="json"):
        output = vmtally("diff", save(base), save(head), "--by", "region", "--fail-over", 0,
                         "-f", form, *options, status=status).stdout
        return json.loads(output) if form == "json" else output
    return run


def verdicts(result):
    return {change.get("key", {}).get("region"): change["verdict"]
            for change in result["changes"] + result["rows"] if change["counter"] == LINE}


def test_added_removed_and_renamed_tests_are_listed_and_pass(gate):
    base = suite({"a.py::same": {"f": 5}, "a.py::old": {"f": 7}, "a.py::gone": {"f": 1},
                  "a.py::moves": {"f": 9}})
    head = suite({"a.py::same": {"f": 5}, "a.py::new": {"f": 7}, "a.py::added": {"f": 900},
                  "b.py::moves": {"f": 10}})
    result = gate(base, head)
    assert result["unpaired"] == [
        {"change": "renamed", "base": "a.py::moves", "head": "b.py::moves"},
        {"change": "renamed", "base": "a.py::old", "head": "a.py::new"},
        {"change": "removed", "base": "a.py::gone"}, {"change": "added", "head": "a.py::added"}]
    assert [(change["base"], change["head"]) for change in result["changes"]] == [(5, 5)]
    assert gate(base, head, "--by", "function")["failures"] == 0
    text = gate(base, head, form="text")
    assert "regions: 1 compared, 1 added, 1 removed, 2 renamed" in text
    assert ["added", "-", "a.py::added"] in table(text, "Regions that are not compared")


def test_a_removed_test_does_not_hide_a_rise_in_the_total(gate):
    result = gate(suite({"a": {"f": 5}, "b": {"f": 99}}), suite({"a": {"f": 6}}), status=3)
    assert verdicts(result) == {None: "worse", "a": "worse"}


def test_a_region_without_rare_events_in_the_base_is_not_taken_for_a_new_one(gate):
    base, head = (suite(tests, counter="rare.set_class")
                  for tests in ({"a": {"f": 1}}, {"a": {"f": 1}, "b": {"f": 1}}))
    assert gate(base, head, status=3)["unpaired"] == []


def test_a_gate_with_no_test_in_common_does_not_pass(gate):
    text = gate(suite({"a": {"f": 1}}), suite({"b": {"f": 2}}), status=1, form="text")
    assert "gate: passed" not in text


def test_a_head_without_any_test_does_not_pass(gate):
    result = gate(suite({"a": {"f": 1}}), suite({}) | {"by": ["region", "function"]}, status=1)
    assert result["unpaired"] == [{"change": "removed", "base": "a"}]


@pytest.mark.parametrize("base, head, options", [
    (suite({}), suite({}), []),
    (suite({"a": {"f": 1}}), suite({"a": {"f": 1}}, ["began=7"]), []),
    (suite({"a": {"f": 1}}), suite({"a": {"f": 9}}), ["--min-count", 10]),
    (suite({"a": {"f": 1}}), suite({"a": {"f": 9}}), ["--file", "other.py"]),
], ids=["no region", "cut short", "all too small", "no such file"])
def test_a_gate_that_saw_too_little_has_no_verdict(base, head, options, gate):
    sides = [side | {"by": ["region", "function"]} for side in (base, head)]
    assert gate(*sides, *options, status=1)["gate"]["verdict"] == "none"
    assert gate(*sides, *options, status=1, form="markdown").startswith(
        "## vmtally diff: the gate has no verdict: ")


@pytest.mark.parametrize("base, head, status", [(0, 0, 1), (5, 0, 1), (0, 5, 1), (5, 5, 0)])
def test_totals_from_no_region_have_no_verdict(base, head, status, save):
    warning = {"warnings": ["none"], "problems": [{"code": "no_region", "text": "none"}]}
    sides = [save(made_up({LINE: count}, **warning)) for count in (base, head)]
    text = vmtally("diff", *sides, "--fail-over", 0, status=status).stdout
    assert ("has no verdict: a side entered no region" in text) == bool(status)


@pytest.mark.parametrize("form, told", [
    ("text", "gate: passed at 0%: 2 tests compared"), ("markdown", "2 tests compared"),
    ("html", "The gate passed at 0%: 2 tests compared"),
    ("csv", "\ngate,,tests_compared,2,2,,,passed,false\n")])
def test_a_pass_says_how_many_tests_were_compared(form, told, gate):
    tests = dict.fromkeys(["a.py::x", "a.py::x (fixtures)", "a.py::y", "handler"], {"f": 1})
    sides = suite(tests, ["pytest=9"]), suite(tests | {"a.py::new": {"f": 1}}, ["pytest=9"])
    assert told in gate(*sides, form=form)
    assert gate(*sides)["gate"]["tests_compared"] == 2


def runs(counts, notes=(), steady=100):
    """A suite in which the test `a` has these counts in its runs."""
    labels = ["", "vmtally: run 2: ", "vmtally: run 3: "]
    return suite({label + name: {"f": value} for label, count in zip(labels, counts)
                  for name, value in (("a", count), ("steady", steady))}, notes)


@pytest.mark.parametrize("base, head, status, unsteady", [
    ((100, 100, 100), (101, 101, 101), 3, []),
    ((100, 100, 100), (900, 100, 100), 0, ["a"]),
    ((100, 110, 105), (140, 140, 140), 0, ["a"]),
    ((100, 110, 105), (141, 141, 141), 3, ["a"]),
    ((100,), (100, 100, 100), 0, []),
])
def test_a_rise_must_be_over_three_times_the_spread_of_the_runs(base, head, status, unsteady, gate):
    assert gate(runs(base), runs(head), status=status)["unsteady"] == unsteady
    gate(runs(base), runs(head), "--by", "function", status=status)


def test_an_unsteady_test_is_named_and_hides_no_other(gate):
    text = gate(runs([9000, 10, 10]), runs([10, 20, 10], steady=101), status=3, form="text")
    assert "2 regions compared, 1 unsteady" in text
    assert table(text, "Unsteady regions")[0] == ["10", "to", "9,000", "10", "to", "20", LINE, "a"]


@pytest.mark.parametrize("wait, work, status", [(20, 100, 0), (900, 100, 3), (20, 101, 3)])
def test_a_function_that_varies_in_one_test_may_vary_in_another(wait, work, status, gate):
    def side(first, then, lucky):
        return suite({label + name: {"wait": count} for name in "abcd"
                      for label, count in (("", first), ("vmtally: run 2: ", then))}
                     | dict.fromkeys(["lucky", "vmtally: run 2: lucky"], lucky))
    result = gate(side(30, 10, {"work": 100}), side(10, 30, {"work": work, "wait": wait}),
                  status=status)
    assert result["unsteady"] == list("abcd") + ["lucky"] * (not status)


@pytest.mark.parametrize("own, now, status", [(50, 150, 0), (50, 151, 3), (0, 101, 3)])
def test_a_tests_own_threshold_takes_the_place_of_the_gates(own, now, status, gate):
    gate(runs([100]), runs([now], [f"fail over={own} a"]), "--fail-over", 5, status=status)


def test_a_test_that_ended_early_in_the_base_is_not_compared(gate):
    result = gate(runs([1], ["void=a", "failed=a"]), runs([100]))
    assert result["unpaired"] == [{"change": "failed or skipped", "head": "a"}]


def test_a_test_that_fails_only_at_times_in_the_head_leaves_a_verdict(gate):
    gate(runs([9] * 3), runs([1, 9, 9], ["void=a", "failed=a"]))
    gate(runs([9]), runs([1], ["void=a", "failed=a"]), status=1)


def test_a_region_that_top_may_have_dropped_gets_a_warning(gate):
    whole = suite({"a": {"f": 9}, "b": {"f": 2}})
    cut = whole | {"rows": whole["rows"][:1]}
    assert any("a region that it lacks may have run" in warning
               for warning in gate(cut, whole)["warnings"])


def test_a_failure_names_the_functions_of_that_test_which_did_more(gate):
    base = suite({"a": {"f": 100, "g": 50, "h": 9}, "b": {"f": 10, "g": 10}})
    head = suite({"a": {"f": 105, "g": 50, "h": 8}, "b": {"f": 11, "g": 9}})
    assert table(gate(base, head, status=3, form="text"),
                 "Functions that did more in those regions") == [
        ["+5", "+5.0%", "100", "105", LINE, "a", "f", "app.py"]]


@pytest.mark.parametrize("order, moved", [("1", None), ("2", True)])
def test_work_that_another_order_has_moved_is_named(order, moved, gate):
    base = suite({"a": {"f": 1, "fill": 50}, "b": {"f": 1}}, ["order=1"])
    head = suite({"a": {"f": 1}, "b": {"f": 2, "fill": 50}}, [f"order={order}"])
    result = gate(base, head, status=3)
    assert [(each["key"]["function"], each.get("moved")) for each in result["culprits"]] == [
        ("fill", moved), ("f", None)]
    assert ["their order" in warning for warning in result["warnings"]] == [True] * bool(moved)


def test_the_work_of_a_removed_test_that_filled_a_cache_fails_no_other(gate):
    base = suite({"a": {"f": 9, "fill": 50}, "b": {"f": 1}, "c": {"f": 5}}, ["order=1"])
    head = suite({"b": {"f": 1, "fill": 50}, "c": {"f": 5}}, ["order=2"])
    text = gate(base, head, form="text")
    assert table(text, "Not judged, since another test did this work in base") == [
        ["1", "51", LINE, "b"]]
    gate(base, suite({"b": {"f": 1, "fill": 50}, "c": {"f": 6}}, ["order=2"]), status=3)


@pytest.mark.parametrize("was, now, told", [
    ("hash seed=0", "hash seed=0", None),
    ("order=1", "order=2", None),
    ("hash seed=0", "hash seed=1", "base ran with hash seed 0 and head with 1"),
    ("hash seed=random", "hash seed=random", "head had a random hash seed"),
    ("pytest=8.0", "pytest=9.0", "base ran with pytest 8.0 and head with 9.0"),
])
def test_runs_that_were_not_alike_say_how(was, now, told, gate):
    result = gate(suite({"a::": {"f": 1}}, [was]), suite({"a::": {"f": 1}}, [now, "imports"]))
    assert told in " ".join(result["warnings"]) if told else result["warnings"] == []
    assert result["unpaired"] == [] and verdicts(result) == {None: "neutral", "a::": "neutral"}


@pytest.mark.parametrize("options", [[], ["-e", "line"]])
def test_fewer_lines_in_far_more_time_are_not_better(options, gate):
    base = suite({"a": {"f": 9}, "b": {"f": 9}}, a=10 * MS, b=10 * MS)
    head = suite({"a": {"f": 8}, "b": {"f": 8}}, a=90 * MS, b=12 * MS)
    result = gate(base, head, *options)
    assert verdicts(result) == {None: "neutral", "a": "neutral", "b": "better"}
    assert [each["key"]["region"] for each in result["slowdowns"]] == ["a"]
    assert "CPU time rose far beyond noise in a;" in result["warnings"][0]


@pytest.mark.parametrize("was, now", [(10 * MS, 19 * MS), (MS // 100, MS)])
def test_noise_in_cpu_time_is_left_out(was, now, gate):
    sides = suite({"a": {"f": 9}}, a=was), suite({"a": {"f": 8}}, a=now)
    assert verdicts(gate(*sides)) == {None: "better", "a": "better"}
    assert "nanoseconds by region" not in gate(*sides, form="text")


def test_without_cpu_time_the_blind_spot_is_named(gate):
    assert "work inside C: unseen" in gate(*[suite({"a": {"f": 9}})] * 2, form="text")


def test_markdown_starts_with_the_verdict_and_fits_a_comment(gate):
    def run(count, name="*" * 400):
        return suite({f"{name}{number}": {"f": count} for number in range(30)})
    assert gate(run(1), run(1), form="markdown").startswith(
        "## vmtally diff: the gate passed at 0%: 30 regions compared\n")
    short, long = (gate(run(1, name), run(2, name), status=3, form="markdown")
                   for name in ("test", "*" * 400))
    assert short.startswith("## vmtally diff: the gate failed at 0%:") and "Left out" not in short
    assert len(long) < 65536 and "Left out for their length" in long


def test_hit_rates_that_changed_are_shown(save):
    def run(hits, **members):
        return save(made_up({"spec.LOAD_ATTR.hit": hits, "spec.LOAD_ATTR.deferred": 1000 - hits,
                             "spec.CALL.hit": hits, "spec.CALL.deferred": hits}, **members))
    assert table(vmtally("diff", run(900), run(650)).stdout, "Changes in hit rates") == [
        ["-25.0", "90.0%", "65.0%", "1,000", "LOAD_ATTR"]]
    partial = run(650, selected=["spec.*.hit"])
    assert "hit rates" not in vmtally("diff", run(900), partial).stdout
