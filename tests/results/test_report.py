"""report: adding up, filtering and regrouping."""

import json
import random
from collections import Counter

import pytest
from samples import VERSION1, function, made_up, refusal, report, table

from support.collector import vmtally

COUNTERS = ["event.py_start", "event.raise", "rare.set_class", "spec.CALL.miss",
            "miss.CALL_LEN", "opcode.NOP", "pair.NOP.NOP", "gc.0.pause_ns", "future.thing"]


def random_key(chance, by):
    place = {"file": chance.choice(["a.py", "lib/é.py"]), "function": chance.choice("fg")}
    fields = {
        "process": {"pid": chance.randint(1, 3)},
        "script": {"script": chance.choice(["one.py", "-c"])},
        "function": place | {"first_line": chance.randint(1, 2)},
        "line": place | {"line": chance.randint(0, 3)},
        "detail": {"detail": chance.choice(["", "KeyError", "\udc80"])},
    }
    return {name: value for key in by for name, value in fields[key].items()}


def random_result(chance):
    by = chance.sample(["process", "script", "function", "line", "detail"], chance.randint(0, 3))
    counts = Counter({name: chance.randrange(1 << 56) for name in chance.sample(COUNTERS, 5)})
    rows = []
    for _ in range(chance.randint(1, 8) if by else 0):
        cells = {name: chance.randint(1, 3) for name in chance.sample(COUNTERS, 2)}
        counts.update(cells)
        rows.append((random_key(chance, by), cells))
    result = made_up(
        counts, rows, host=chance.choice("xyz"), seconds=chance.randrange(10**7) / 1e6,
        selected=chance.choice([["all"], ["vm", "events"], ["events", "vm"]]),
        labels={"suite": "a", "run": chance.choice("12")}, command=[chance.choice("pq")],
        started=f"2026-01-0{chance.randint(1, 9)}T00:00:00Z", exact=chance.random() < 0.8,
        warnings=chance.sample(["w1", "w2"], chance.randint(0, 2)))
    result["interpreters"][0]["version"] = chance.choice(["3.13.5", "3.13.5", "3.14.0"])
    for row in result["rows"]:
        if "function" not in by and "line" in by:
            row["first_line"] = chance.randint(1, 3)
    return result


def printed(*arguments):
    return vmtally("report", *arguments).stdout


@pytest.mark.parametrize("seed", range(20))
def test_sums_are_exact_whatever_the_order_and_grouping(seed, save):
    chance = random.Random(seed)
    results = [random_result(chance) for _ in range(chance.randint(2, 6))]
    paths = [save(result) for result in results]
    whole = printed("-f", "json", *paths)

    total = json.loads(whole)
    assert Counter(total["counts"]) == sum((result["counts"] for result in results), Counter())
    assert total["seconds"] == pytest.approx(sum(result["seconds"] for result in results))
    alike = len({frozenset(result["selected"]) for result in results}) == 1
    assert total["exact"] == (alike and all(result["exact"] for result in results))
    if total["by"]:
        rows = sum((Counter(row["counts"]) for row in total["rows"]), Counter())
        assert rows + Counter(total["unattributed"]) == Counter(total["counts"])

    shuffled = chance.sample(paths, len(paths))
    part = save(printed("-f", "json", *shuffled[1:]).encode())
    assert printed("-f", "json", *shuffled) == whole
    assert printed("-f", "json", part, shuffled[0]) == whole
    assert printed("-f", "json", save(whole.encode())) == whole

    view = ["-f", chance.choice(["text", "csv", "markdown", "html", "pystats", "prometheus"]),
            "--by", chance.choice(["function", "script,detail"]), "--top", 3]
    assert printed(*view, *shuffled) == printed(*view, save(whole.encode()))


def test_a_version_1_result_reads_with_nothing_lost():
    kept = json.loads(VERSION1.read_bytes())
    read = report(VERSION1)
    for result in (kept, read):
        result["rows"].sort(key=lambda row: row["key"]["line"])
    assert read == kept | {"problems": []}


def test_folders_and_stdin_add_up(save, tmp_path):
    one = made_up({"event.call": 1})
    for name in ("all/a.json", "all/deeper/b.json"):
        save(one, name)
    save(b"\0", "all/.DS_Store")
    total = report(tmp_path / "all", "-", input=json.dumps(one))
    assert (total["counts"], total["processes"], total["seconds"]) == ({"event.call": 3}, 3, 3.0)


def test_descriptions_keep_only_what_is_true_of_all(save):
    total = report(
        save(made_up({}, host="b", labels={"os": "x", "n": "1"}, command=["p"],
                     started="2026-01-02T03:00:00+02:00")),
        save(made_up({}, host="a", labels={"os": "x", "n": "2"}, command=["q"],
                     started="2026-01-02T02:00:00Z")))
    assert (total["host"], total["labels"], total["command"]) == ("a,b", {"os": "x"}, [])
    assert total["started"] == "2026-01-02T01:00:00Z"
    assert total["warnings"] == []


def test_different_selections_and_versions_are_flagged(save):
    newer = made_up({"opcode.NOP": 2, "opcode.LOAD_SMALL_INT": 5}, selected=["opcodes"])
    newer["interpreters"][0]["version"] = "3.14.0"
    inputs = save(made_up({"opcode.NOP": 1})), save(newer)
    done = vmtally("report", "-f", "json", *inputs)
    assert json.loads(done.stdout)["counts"] == {"opcode.LOAD_SMALL_INT": 5, "opcode.NOP": 3}
    assert "different CPython versions" in done.stderr and "different selections" in done.stderr
    assert report(*inputs, "-e", "opcode.LOAD_SMALL_INT")["counts"] == {"opcode.LOAD_SMALL_INT": 5}


def test_a_sum_of_different_selections_is_not_exact(save):
    rare = save(made_up({"rare.set_class": 3}, selected=["rare"]))
    both = save(made_up({"rare.set_class": 4, "object.frees": 5}, selected=["rare", "objects"]))
    same = save(made_up({"rare.set_class": 1}, selected=["objects", "rare"]))
    assert not report(rare, both)["exact"] and not report(both, rare)["exact"]
    assert report(both, same)["exact"]


def test_a_counter_that_some_inputs_lack_is_not_exact(save):
    lacking = save(made_up({}, unavailable=["object.frees"]))
    assert report(lacking)["exact"]
    total = report(lacking, save(made_up({"object.frees": 4})))
    assert (total["exact"], total["unavailable"]) == (False, ["object.frees"])
    assert total["warnings"]


def test_counts_use_all_64_bits_and_never_wrap(save):
    most = save(made_up({"event.line": 2**64 - 1}))
    assert report(most)["counts"] == {"event.line": 2**64 - 1}
    assert "18,446,744,073,709,551,615" in printed(most)
    one_more = save(made_up({"event.line": 1}))
    assert f"{one_more}: overflow" in refusal("report", most, one_more)
    assert "overflow" in refusal("report", save(made_up({"opcode.A": 2**63, "opcode.B": 2**63})))


def test_lines_regroup_to_functions():
    rows = report(VERSION1, "--by", "function", "-e", "py_start,spec.*.miss")["rows"]
    assert rows == [{"key": function("Tree.walk", 12, "/src/tree.py"),
                     "counts": {"event.py_start": 400, "spec.LOAD_ATTR.miss": 40}}]


@pytest.mark.parametrize("view, kept, rest", [
    (["--file", "tree.py"], "Tree.walk", {"event.py_start": 1, "rare.set_class": 3}),
    (["--file", "lib/*"], "prune", {"event.py_start": 401}),
    (["--file", "/src/l*.py"], "prune", {"event.py_start": 401}),
    (["--top", "1"], "Tree.walk", {"event.py_start": 1, "rare.set_class": 3}),
])
def test_dropped_rows_become_unattributed(view, kept, rest):
    result = report(VERSION1, "-e", "py_start,set_class", *view)
    assert [row["key"]["function"] for row in result["rows"]] == [kept]
    assert result["counts"] == {"event.py_start": 401, "rare.set_class": 3}
    assert result["unattributed"] == rest


def test_a_file_that_matches_no_row_is_pointed_out():
    assert "rows: none in a file that matches 'tere.py'" in printed(VERSION1, "--file", "tere.py")
    assert "rows: none" not in printed(VERSION1, "--file", "tree.py")


def test_a_view_does_not_claim_what_was_not_counted():
    result = report(VERSION1, "-e", "rare,objects,opcode.LOAD_*", "--by", "region")
    assert sorted(result["selected"]) == ["opcode.LOAD_*", "set_bases", "set_class"]
    assert (result["by"], result["rows"]) == ([], [])
    assert "'objects' was not counted" in result["warnings"]
    assert any("no rows by region" in warning for warning in result["warnings"])


def test_text_gives_shares_neighbours_hit_rates_and_causes():
    text = printed(VERSION1)
    assert table(text, "Opcodes (1,000 in all)") == [
        ["600", "60.0%", "60.0%", "LOAD_FAST"],
        ["300", "30.0%", "90.0%", "LOAD_ATTR_SLOT"],
        ["100", "10.0%", "100.0%", "LOAD_ATTR"]]
    assert table(text, "Opcode pairs (1,000 in all)")[1] == [
        "300", "30.0%", "75.0%", "LOAD_FAST", "LOAD_ATTR_SLOT"]
    assert table(text, "Predecessors and successors")[:2] == [
        ["LOAD_FAST", "75.0%", "LOAD_ATTR_SLOT", "75.0%", "LOAD_ATTR_SLOT"],
        ["LOAD_FAST", "25.0%", "LOAD_ATTR", "25.0%", "LOAD_ATTR"]]
    assert table(text, "Specialization") == [
        ["LOAD_ATTR", "65.0%", "260", "40", "130", "1", "6", "4"], "misses in all: 40".split()]
    assert table(text, "Why specialization failed") == [["4", "100.0%", "LOAD_ATTR", "overridden"]]
    assert table(text, "Garbage collection") == ["0 3 7 90 1.500 ms 0.500 ms".split()]


@pytest.mark.parametrize("selected", ["spec", "spec.*.miss", "miss.*", "spec.*.miss_reason.*"])
def test_each_miss_counts_once_at_its_line(selected):
    row = table(printed(VERSION1, "-e", selected, "--by", "line"), "Misses by line")[0]
    assert (row[:2], row[-1]) == (["40", "100.0%"], "/src/tree.py:14")


def test_each_miss_reason_comes_with_its_advice():
    text = printed(VERSION1, "-e", "spec", "--by", "line,detail")
    row, *advice = [" ".join(words) for words in table(text, "Misses by line, detail")]
    assert "another_type (30)" in row and "class_changed (10)" in row and "Leaf" in row
    assert [line.split(":")[0] for line in advice] == ["another_type", "class_changed"]
    assert "Give each type its own copy" in advice[0]


def test_what_was_not_counted_is_a_dash():
    text = printed(VERSION1, "-e", "spec.*.hit")
    assert table(text, "Specialization") == [["LOAD_ATTR", "-", "260"] + ["-"] * 5]


def test_a_table_by_benchmark():
    text = printed(VERSION1, "-e", "py_start,set_class", "--by", "script")
    assert ["script", "py_start", "set_class"] in [line.split() for line in text.splitlines()]
    assert table(text, "By script") == [
        ["tree.py", "400", "0"], ["prune.py", "0", "3"], ["(unattributed)", "1", "0"]]
    text = printed(VERSION1, "-e", "py_start,set_class", "--by", "script", "--file", "tree.py")
    assert table(text, "By script") == [["tree.py", "400", "0"], ["(elsewhere)", "1", "3"]]


@pytest.mark.parametrize("arguments, told", [
    ([], "needs a result"),
    ([VERSION1, "-e", "py_strat"], "py_start"),
    ([VERSION1, "-e", "pair.LOAD_FTS.*A"], "did you mean 'pair.LOAD_"),
    ([VERSION1, "-e", ""], "-e needs"),
    ([VERSION1, "--by", "function,colour"], "'colour'"),
    ([VERSION1, "--top", "0"], "--top"),
    ([VERSION1, "--top", "-3"], "--top"),
    ([VERSION1, "-f", "yaml"], "'yaml'"),
])
def test_wrong_usage(arguments, told):
    assert told in refusal("report", *arguments, status=2)
