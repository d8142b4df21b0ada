"""explain on programs that spend their time in pandas, SQLAlchemy, pydantic, BLAS and docutils."""

import pytest

from support.collector import Result, vmtally
from support.paths import BUILD

pytestmark = pytest.mark.bpf

TAKE_TURNS = """
    import time
    for step in STEPS:
        until = time.thread_time() + 2  # more than between two bursts
        while time.thread_time() < until: step()
"""


@pytest.fixture
def explain(script, tmp_path):
    def go(program, *words):
        vmtally("explain", *words, "-o", tmp_path / "found.json", "--",
                BUILD / "conda-libraries/bin/python3", script(program + TAKE_TURNS))
        return Result(tmp_path / "found.json")
    return go


def steady(result):
    return [one for one in result["findings"] if one["basis"] == "cpu" and not one["startup"]]


def by_function(result):
    return {one["function"]: f"{one['text']} {one['advice']}" for one in reversed(steady(result))}


def test_the_costly_calls_of_pandas(explain):
    found = by_function(explain("""
    import pandas
    table = pandas.DataFrame({"a": range(2000), "b": 1.5})
    def rows():
        for _, row in table.iterrows(): pass
    def score(row):
        return row["a"] * row["b"]
    def apply():
        table.apply(score, axis=1)
    def grow():
        whole = table
        for _ in range(20): whole = pandas.concat([whole, table])
    STEPS = rows, apply, grow
    """))
    assert "in DataFrame.iterrows" in found["rows"] and "itertuples" in found["rows"]
    assert "in DataFrame.apply" in found["apply"] and "whole columns" in found["apply"]
    assert "in concat" in found["grow"] and "concat once" in found["grow"]
    assert " steps of " in found["rows"] and " calls of " in found["apply"]
    assert "score" not in found


def test_many_queries_are_told_from_a_slow_one(explain):
    found = by_function(explain("""
    from sqlalchemy import create_engine, text
    base = create_engine("sqlite://").connect()
    base.execute(text("create table items(key integer primary key)"))
    base.exec_driver_sql("insert into items values(?)", list(zip(range(200_000))))
    def many():
        for key in range(50): base.execute(text("select 1 from items where key = :k"), {"k": key})
    def slow():
        base.execute(text("select count(*) from items where hex(key) like '%99%'"))
    STEPS = many, slow
    """))
    assert "at once" in found["many"]
    assert "in Connection.execute" in found["slow"] and "index" in found["slow"]


def test_validation_by_a_framework_behind_middleware(explain):
    first, *others = steady(explain("""
    import asyncio, fastapi, pydantic
    class Item(pydantic.BaseModel):
        key: int
        tags: list[str]
    class Middleware:
        def __init__(self, app): self.app = app
        async def __call__(self, *request): await self.app(*request)
    ITEMS = [{"key": key, "tags": ["a", "b"]} for key in range(150)]
    app = fastapi.FastAPI()
    app.add_middleware(Middleware)
    @app.get("/", response_model=list[Item])
    async def items(): return ITEMS
    async def ignore(*message): pass
    async def ask():
        for _ in range(100):
            await app({"type": "http", "method": "GET", "path": "/", "query_string": b"",
                       "headers": []}, ignore, ignore)
    STEPS = [lambda: asyncio.run(ask())] * 2
    """))
    assert (first["kind"], first["library"]) == ("library", "pydantic")
    assert sum(one["share"] for one in others if one["function"] == "Middleware.__call__") < 0.05


def test_the_threads_of_blas(explain):
    result = explain("""
    import os
    os.environ["OPENBLAS_NUM_THREADS"] = "2"
    import numpy
    square = numpy.ones((800, 800))
    def multiply(): square @ square
    STEPS = [multiply]
    """)
    assert "libopenblas" in by_function(result)["multiply"]
    assert any(one.get("library", "").startswith("libopenblas") and "dgemm" in one["text"]
               for one in steady(result))


def test_four_seconds_of_docutils_are_under_two_megabytes(explain, tmp_path):
    result = explain("""
    import docutils.core, docutils.parsers.rst.states, docutils.statemachine
    text = docutils.parsers.rst.states.__doc__ + docutils.statemachine.__doc__
    STEPS = [lambda: docutils.core.publish_string(text, writer="html5")] * 4
    """)
    assert "publish_string" in steady(result)[0]["text"]
    assert (tmp_path / "found.json").stat().st_size < 2_000_000
