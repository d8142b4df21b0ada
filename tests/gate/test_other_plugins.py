"""The gate beside the plugins that people use, all at once, in their releases on conda-forge."""

import pytest
from suites import GATE, ONCE, TICKS, TWICE, failing

from support.collector import stat
from support.paths import BUILD, ROOT
from support.privileges import UNPRIVILEGED

PYTHON = BUILD / "pytest-plugins/bin/python3"

SUITE = TICKS + """
    import asyncio, os, random
    from hypothesis import given, settings, strategies
    WORK = 1000
    DRAWN = random.randrange(WORK // 1000 * 500)

    def test_benchmark(benchmark):
        benchmark(ticks, WORK)
        assert benchmark.disabled or benchmark.stats.stats.mean > 0

    failures = [None] * int(os.environ["FAILURES"])
    @pytest.mark.flaky(reruns=3)
    def test_rerun():
        ticks(WORK)
        assert not failures or failures.pop()

    def test_randomly(): ticks(WORK + DRAWN + random.randrange(500))

    @settings(max_examples=20, deadline=None)
    @given(strategies.integers())
    def test_hypothesis(number): ticks(WORK + number % 1000)

    @pytest.mark.asyncio
    async def test_asyncio(): await asyncio.sleep(0); ticks(WORK)

    @pytest.fixture
    def anyio_backend(): return "asyncio"
    @pytest.mark.anyio
    async def test_anyio(): await asyncio.sleep(0); ticks(WORK)
"""


@pytest.fixture
def count(script, tmp_path):
    if not PYTHON.exists():
        pytest.skip("the plugins are left out: installing them takes micromamba")

    def go(source, *options, failures=0):
        script(source, "test_it.py")
        env = {"PYTHONPATH": ROOT / "scripts", "PYTHONHASHSEED": "", "FAILURES": failures}
        return stat(*GATE, "--", PYTHON, "-m", "pytest", "-p", "pytest_vmtally", *options,
                    env=env, cwd=tmp_path, under=UNPRIVILEGED)
    return go


@pytest.mark.parametrize("options", [[], ["-n", "2", "--cov=."]], ids=["alone", "xdist and cov"])
def test_equal_code_passes_and_a_tenth_more_fails(count, gate, options):
    base = count(SUITE, *ONCE, *options)
    same = gate(base, count(SUITE, *ONCE, *options, failures=2), percent=1)
    assert same["gate"]["tests_compared"] == 6
    head = count(SUITE.replace("WORK = 1000", "WORK = 1100"), *ONCE, *options, failures=1)
    assert failing(gate(base, head, status=3, percent=1)) == {
        "test_benchmark", "test_rerun", "test_randomly", "test_hypothesis", "test_asyncio",
        "test_anyio"}


def test_a_handler_behind_fastapis_test_client_is_the_tests_work(count, gate):
    source = TICKS + """
    from fastapi import FastAPI
    from fastapi.testclient import TestClient
    app = FastAPI()
    app.get("/")(lambda: ticks(1000))
    @pytest.fixture(scope="session")
    def client():
        with TestClient(app) as client:
            yield client
    def test_get(client): assert client.get("/").is_success
    """
    answer = gate(count(source, *TWICE), count(source.replace("1000", "100000"), *TWICE), status=3)
    assert "test_get" in failing(answer)
