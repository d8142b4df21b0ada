"""Programs at the edge of something, which counting must not push over it."""

import json

from support.paths import STOCK_PYTHON
from support.process import run, run_json


def test_recursion_through_a_decorator_needs_no_c_stack(python, script):
    program = script("""
        import sys, vmtally
        sys.setrecursionlimit(100_000)
        def wrapper(*args, **kwargs): return down(*args, **kwargs)
        def down(n): return n and 1 + wrapper(n - 1)
        vmtally.start("call")
        depth = wrapper(20_000)
        vmtally.stop()
        print([depth, vmtally.counts()["event.call"]])
    """)
    # Two calls a level, the last level included, and stop().
    assert run_json(python, program) == [20_000, 2 * 20_001 + 1]


def test_a_generator_closes_at_the_recursion_limit(python, script):
    program = script("""
        def numbers(): yield 1
        def down(close):
            try: return down(close)
            except RecursionError:
                try: close()
                except RecursionError: return 0
                return 1
        started = numbers(); next(started)
        print(down(started.close))
    """)
    assert run_json(python, "-Xvmtally=py_unwind", program) == run_json(STOCK_PYTHON, program) == 1


def test_a_long_chain_of_generators_is_cleaned_up_from_a_deep_stack(python, script):
    program = script("""
        import json
        log = []
        def source():
            try: yield
            finally: at(50, lambda: log.append("cleaned"))
        def stage(more):
            for item in stage(more - 1) if more else source(): yield item
        def at(depth, work): return at(depth - 1, work) if depth else work()
        chain = stage(600); next(chain)
        at(500, chain.close)
        print(json.dumps(log))
    """)
    assert run_json(STOCK_PYTHON, program) == ["cleaned"]
    assert run_json(python, "-Xvmtally=py_unwind", program) == ["cleaned"]


def test_limited_address_space_stays_the_programs(python, script):
    program = script("""
        import resource, vmtally
        with open("/proc/self/statm") as statm:
            used = int(statm.read().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (used + (70 << 20),) * 2)
        vmtally.start("vm")
        print(len(bytearray(60 << 20)))
    """)
    assert run_json(python, program) == 60 << 20


def test_tracebacks_of_generated_code_keep_their_lines(python, script):
    program = script("""
        import ast
        tree = ast.parse("def f():\\n    x = 1\\n    raise ValueError")
        tree.body[0].lineno = tree.body[0].end_lineno = 50
        exec(compile(tree, "generated", "exec"))
        try:
            f()
        except ValueError as error:
            print(error.__traceback__.tb_next.tb_lineno)
    """)
    assert run_json(python, "-Xvmtally=line", program) == run_json(STOCK_PYTHON, program) == 3


def test_a_generators_return_value_is_no_exception_origin(python, script):
    program = script("""
        import vmtally
        def numbers():
            yield 1
            return 5
        vmtally.start("events,exceptions")
        for _ in range(100):
            for _ in numbers(): pass
        print(vmtally.counts()["exception.origin"])
    """)
    assert run_json(python, program) == 0


def test_a_child_forgets_what_earlier_selections_counted(python, script):
    program = script("""
        import os, vmtally
        def f(): pass
        vmtally.start("py_start")
        for _ in range(1000): f()
        vmtally.start("py_start,rare")
        if os.fork() == 0:
            for _ in range(7): f()
            print(vmtally.counts()["event.py_start"], flush=True)
            os._exit(0)
        os.wait()
    """)
    assert run_json(python, program) == 7


def test_searching_the_path_for_an_exec_saves_one_result(python, script, tmp_path):
    program = script("""
        import os
        class A: pass
        for _ in range(10): A().__class__ = A
        os.execvpe("true", ["true"], {"PATH": "/nowhere:/nor/here:/usr/bin:/bin"})
    """)
    folder = tmp_path / "results"
    folder.mkdir()
    run(python, "-Xvmtally=rare", program, env={"VMTALLY_DIR": folder})
    saved = [json.loads(path.read_text()) for path in folder.iterdir()]
    assert [result["counts"]["rare.set_class"] for result in saved] == [10]
