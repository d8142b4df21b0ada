"""usage: origins.py CASE...

Each case is a function that ends in an exception, or handles one. It is called 100 times, in a
region of its name.
"""

import asyncio
import concurrent.futures
import contextlib
import pyexpat
import sys
import types
import weakref

import vmtally


class Failure(Exception):
    pass


def fail(*_):
    raise Failure


def caught():
    try:
        fail()
    except Failure as error:
        return error


def parse(handler):
    parser = pyexpat.ParserCreate()
    parser.StartElementHandler = handler
    parser.Parse("<a/>")


def c_handler_under_c_that_adds_an_entry():
    parse(divmod)


def python_handler_under_c_that_adds_an_entry():
    parse(fail)


def c_that_adds_two_entries():
    inner = pyexpat.ParserCreate()
    inner.CharacterDataHandler = int
    outer = pyexpat.ParserCreate()
    outer.CharacterDataHandler = inner.Parse
    outer.Parse("<a><![CDATA[<b>x</b>]]></a>")


def callback_whose_exception_c_swallows():
    weakref.ref(set(), fail)


def swallowed_and_then_another_at_its_address():
    class Missing:
        failing = property(lambda self: self.absent)
    hasattr(Missing(), "failing")
    Missing().absent


def finalizer_that_raises_while_c_unwinds():
    class Noisy:
        def __del__(self):
            caught()

    def key(noisy):
        del noisy
        fail()
    sorted((Noisy() for _ in "a"), key=key)


def from_a_generator_while_many_are_closed():
    def guarded():
        try:
            yield
        finally:
            with contextlib.suppress(KeyError):
                next({}[key] for key in "a")

    list(zip(*[guarded() for _ in range(30)], (fail() for _ in "a")))


def from_a_generator_while_many_fail():
    def failing():
        try:
            yield
        finally:
            raise KeyError

    kept = []
    sys.unraisablehook = kept.append
    list(zip(*[failing() for _ in range(30)], (fail() for _ in "a")))


def named_while_it_is_handled():
    try:
        fail()
    except Failure as error:
        raise error


def stripped_of_its_traceback():
    try:
        fail()
    except Failure as error:
        error.__traceback__ = None
        raise


def through_a_context_manager():
    @contextlib.contextmanager
    def manager():
        yield
    with manager():
        fail()


def thrown_through_delegates():
    class Delegate:
        def __init__(self, inner):
            self.throw, self.inner = inner.throw, inner

        def __iter__(self):
            return self

        def __next__(self):
            return next(self.inner)

    def inner():
        yield

    def middle():
        yield from Delegate(inner())

    def outer():
        yield from middle()
    next(generator := outer())
    generator.throw(Failure)


def stored_and_thrown():
    def generator():
        yield
    next(running := generator())
    running.throw(caught())


def stored_and_raised():
    raise caught()


def stored_and_raised_by_c(loop=asyncio.new_event_loop()):
    future = loop.create_future()
    future.set_exception(caught())
    future.result()


def from_another_thread():
    with concurrent.futures.ThreadPoolExecutor(1) as pool:
        pool.submit(fail).result()


def awaited_twice(task_type, loop=asyncio.new_event_loop()):
    @types.coroutine
    def turn():
        yield

    async def failing():
        await turn()
        fail()

    async def waiting():
        task = task_type(failing(), loop=loop)
        for _ in range(2):
            with contextlib.suppress(Failure):
                await task
    loop.run_until_complete(waiting())


def from_a_c_task():
    awaited_twice(asyncio.tasks._CTask)


def from_a_python_task():
    awaited_twice(asyncio.tasks._PyTask)


class Finder:
    def find_spec(name, path, target):
        if name == "failing":
            return type(sys.__spec__)(name, Finder)

    def create_module(spec):
        return None

    def exec_module(module):
        sys.modules["_frozen_importlib"]._call_with_frames_removed(divmod, 1, 0)


def import_statement():
    import failing  # noqa: F401


def import_function():
    __import__("failing")


sys.unraisablehook = id
sys.meta_path.insert(0, Finder)
for name in sys.argv[1:]:
    for _ in range(100):
        with vmtally.region(name), contextlib.suppress(Exception):
            globals()[name]()
        sys.unraisablehook = id
