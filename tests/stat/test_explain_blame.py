"""Whom explain blames in real programs, and how much it writes."""

import pytest
from test_explain import explain  # noqa: F401

from support import stock
from support.collector import stat

pytestmark = pytest.mark.bpf


def of_cpu(result):
    return [one for one in result["findings"] if one["basis"] == "cpu" and not one["startup"]]


def test_forked_workers_are_not_the_fault_of_the_line_that_made_them(
        python, script, explain):  # noqa: F811
    first, *others = of_cpu(explain("--", python, script("""
        import multiprocessing, tomllib
        text = "".join(f"key{n} = [1, 2.5, 'three']\\n" for n in range(2000))
        with multiprocessing.get_context("fork").Pool(2) as pool:
            pool.map(tomllib.loads, [text] * 40)
    """)))
    assert (first["kind"], first["library"]) == ("library", "tomllib") and first["share"] > 0.5
    assert sum(one["share"] for one in others if "library" not in one) < 0.2


QUERIES = """
    import sqlite3, time
    base = sqlite3.connect(":memory:")
    base.execute("create table items(key integer primary key, price)")
    base.executemany("insert into items values(?, 1)", zip(range(300_000)))
    def many():
        for key in range(100): base.execute("select price from items where key = ?", [key])
    def slow():
        base.execute("select count(*) from items where hex(price + key) like '%99%'")
    for step in many, slow:
        until = time.process_time() + 0.5
        while time.process_time() < until: step()
"""


@pytest.mark.parametrize("deep", [[], ["--deep"]])
def test_many_queries_and_a_slow_one(script, explain, deep):  # noqa: F811
    result = explain(*deep, "--", stock.find("3.13"), script(QUERIES))
    found = {one["function"]: one for one in of_cpu(result)}
    assert "(sqlite3.Connection.execute)" in found["many"]["text"]
    assert "round trips" in found["many"]["text"] and "at once" in found["many"]["advice"]
    assert "libsqlite3" in found["slow"]["text"] and "loop" not in found["slow"]["advice"]
    assert "index" in found["slow"]["advice"] or not deep  # bursts see too few of its calls


def test_the_classes_that_libraries_make_as_they_load_are_start_up(
        python, script, explain):  # noqa: F811
    result = explain("--", python, script("""
        import asyncio, dataclasses, http.server, pstats, ssl, unittest.mock, xmlrpc.server
        import pydoc, tomllib, zoneinfo, mailbox, multiprocessing.managers, pdb, doctest
    """))
    first = next(one for one in result["findings"] if one["basis"] == "cpu")
    assert (first["kind"], first["startup"]) == ("imports", True) and first["share"] > 0.5
    assert {one["kind"] for one in of_cpu(result)} <= {"gc"}


def test_a_result_is_in_proportion_to_what_it_says(python, script, explain, tmp_path):  # noqa: F811
    """Each of 2 ** 13 stacks makes a class, and none of those is lost."""
    explain("--", python, "-c", "pass")
    assert (tmp_path / "found.json").stat().st_size < 500_000
    result = explain("--deep", "--rate", 199, "--", python, script("""
        def descend(depth):
            if not depth:
                return type("Leaf", (), {})
            descend(depth - 1)
            descend(depth - 1)
        descend(13)
    """))
    # Each sample and each wait keeps its stack, and a busy machine gives more of those.
    unsampled = [row for row in result["rows"]
                 if not any(name.startswith(("time.", "wait.")) for name in row["counts"])]
    assert len(unsampled) < 2 ** 12  # start-up has about half as many
    assert result.rows("class.created", "detail")["Leaf"] == 2 ** 13


def test_sampling_alone_tells_the_version():
    result = stat("-e", "time", "--", stock.find("3.13"), "-c", "sum(range(10 ** 7))")
    assert [one["version"][:5] for one in result["interpreters"]] == ["3.13."]
