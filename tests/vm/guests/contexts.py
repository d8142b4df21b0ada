"""Reaches leaf() in every way that could make a remembered stack wrong."""

import contextlib
import functools
import itertools
import types


def leaf():
    result = None
    return result


def numbers():
    while True:
        yield leaf()


def relay(inner):
    yield from inner


def catcher():
    while True:
        try:
            yield leaf()
        except KeyError:
            leaf()


class Thrown:
    """Not a generator, so throw() reaches it as a call."""

    def __iter__(self):
        return self

    def __next__(self):
        return leaf()

    def throw(self, *_):
        return leaf()


@types.coroutine
def suspend():
    yield leaf()


async def waits(depth):
    await (waits(depth - 1) if depth else suspend())
    leaf()


def resume(generator):
    """The second time round, the generator has the callers that it had."""
    for _ in range(2):
        next(generator)


def resumed_from_many_places():
    for generator in numbers(), relay(relay(numbers())):
        next(generator)
        generator.send(None)
        for _ in generator:
            break
        list(itertools.islice(generator, 2))
        resume(generator)
        resume(generator)
    coroutine = waits(3)
    coroutine.send(None)
    with contextlib.suppress(StopIteration):
        coroutine.send(None)


def thrown_into():
    for generator in catcher(), relay(relay(catcher())), relay(Thrown()):
        next(generator)
        generator.throw(KeyError)
        generator.throw(KeyError)
        generator.close()
    with contextlib.suppress(KeyError):
        numbers().throw(KeyError)


def passes_on(depth):
    try:
        yield from passes_on(depth - 1) if depth else catcher()
    except (IndexError, ValueError) as error:
        if depth == 2 and isinstance(error, IndexError):
            yield leaf()
        elif depth != 3:
            raise
    finally:
        leaf()


def thrown_through_from_many_places():
    """Generators that a throw passes through are callers, and have other callers each time."""
    generator = passes_on(5)
    next(generator)
    generator.throw(KeyError)
    (lambda: generator.throw(KeyError))()
    generator.throw(IndexError)
    with contextlib.suppress(StopIteration):
        (lambda: generator.throw(ValueError))()
    next(generator := passes_on(4))
    generator.throw(KeyError)
    next(generator)
    (lambda: generator.throw(KeyError))()
    generator.close()


class Magic:
    def __init__(self):
        leaf()

    @property
    def missing(self):
        leaf()
        raise AttributeError

    def __getattr__(self, name):
        """C code calls this where the frame of `missing` has just been."""
        return leaf()

    def __getitem__(self, index):
        return leaf()

    def __del__(self):
        leaf()


def closure():
    captured = leaf()
    return lambda: leaf() or captured


def fails(depth):
    try:
        return fails(depth - 1) if depth else 1 / 0
    finally:
        leaf()


def one_after_another():
    """The same frames at the same addresses, but for the line that calls them."""
    first = functools.partial(relay, ())
    list(first())
    closure()()
    closure()()
    list(map(lambda call: call(), [leaf, closure, leaf]))
    Magic().missing
    Magic()[0]
    with contextlib.suppress(ZeroDivisionError):
        fails(5)
    for number in range(3):
        exec(compile("\n" * number + "leaf()", "<made>", "exec"))

    class Body:
        leaf()


def recurse(depth):
    if depth % 2:
        recurse(depth - 1)
    elif depth:
        recurse(depth - 1)
    leaf()


def run(scale):
    for _ in range(20 * scale):
        resumed_from_many_places()
        thrown_into()
        thrown_through_from_many_places()
        one_after_another()
    recurse(100)
