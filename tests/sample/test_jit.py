"""The JIT's code does not keep its instruction up to date, so its time is at no line."""

import pytest

from sample.sampling import CPU, is_near, sample

pytestmark = pytest.mark.bpf


@pytest.mark.parametrize("version", ["3.13", "3.14", "3.15"])
def test_compiled_code_has_only_its_function(plain, script):
    program = script("""
        import time
        def inlined(x):
            y = x * 1.5
            return y * y + x / 3.0 - y * 0.5
        def hot(times):
            x = 0.5
            for _ in range(times):
                y = x * 0.25 + x * x
                x = inlined(y) % 1.0
        def interpreted():
            sum(range(5_000_000))
        def main():
            start = time.thread_time_ns()
            hot(2_000_000)
            print(time.thread_time_ns() - start)
            interpreted()
        main()
    """)
    result = sample("line,detail", "--", plain, program, env={"PYTHON_JIT": 1})
    times = result.rows(CPU, "function", "line", "detail")
    compiled = times["hot", 0, "[jit]"] + times["inlined", 0, "[jit]"]
    functions = result.rows(CPU, "function")
    assert is_near(functions["hot"] + functions["inlined"], int(result.stdout))
    assert compiled > 0.95 * (functions["hot"] + functions["inlined"])
    assert result.rows(CPU, "function", "line")["interpreted", 11] > 0.95 * functions["interpreted"]
    assert result["exact"]
