"""Work that a test has others do for it: threads, processes and fixtures."""

from suites import TICKS, failing, ticks_by_test

SERVED = TICKS + """
    import os, subprocess, sys
    from concurrent.futures import ThreadPoolExecutor
    WORK = 10

    @pytest.fixture(scope="module")
    def server():
        with ThreadPoolExecutor(1) as pool:
            pool.submit(ticks, 3).result()
            yield pool
        ticks(4)
    def test_thread(server): server.submit(ticks, WORK).result()
    def test_same_thread(server): server.submit(ticks, 2 * WORK).result()

    def test_exec():
        subprocess.run([sys.executable, "-c", f"def tick(): pass\\nfor _ in range({WORK}): tick()"])

    @pytest.fixture(scope="module")
    def forked():
        if not os.fork():
            ticks(5 * WORK)
            os._exit(0)
        os.wait()
    @pytest.fixture
    def answer(): return ticks(6 * WORK)
    def test_fixtures(forked, answer): pass
"""


def test_each_is_counted_and_can_fail_the_gate(count, gate):
    base = count(SERVED)
    assert ticks_by_test(base) == {
        "test_thread": 10, "test_same_thread": 20, "server (fixtures)": 7, "test_exec": 10,
        "forked for 4 tests (fixtures)": 50, "test_fixtures (fixtures)": 60}
    answer = gate(base, count(SERVED.replace("WORK = 10", "WORK = 10000")), status=3, percent=100)
    assert failing(answer) == set(ticks_by_test(base)) - {"server (fixtures)"}


def test_a_pytest_that_a_test_runs_is_that_tests_work(count, script):
    script("def tick(): pass\ndef test_inner(): tick(); assert False", "inner.py")
    result = count("""
        import subprocess, sys
        def test_outer():
            subprocess.run([sys.executable, "-m", "pytest", "-p", "pytest_vmtally", "inner.py"])
    """)
    assert ticks_by_test(result) == {"test_outer": 1}
    assert not [name for name in result.rows("event.line", "region") if "inner" in name]


def test_a_new_test_does_not_change_the_others(count, gate):
    source = TICKS + """
    @pytest.fixture
    def folder(tmp_path_factory): return tmp_path_factory.mktemp("folder")
    @pytest.fixture(scope="module", params=[1, 2])
    def wide(request): ticks(request.param)
    # more
    def test_old(folder, tmp_path, wide): pass
    """
    more = source.replace("# more", "def test_new(folder, tmp_path, wide): pass")
    assert gate(count(source), count(more))["gate"]["tests_compared"] == 2
