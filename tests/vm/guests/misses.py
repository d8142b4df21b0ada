"""What the workloads lack: misses in every family, calls that fail, and full collections."""

import collections
import gc
import math


class Plain:
    def __init__(self, value=1):
        self.value = value

    def method(self, _=None):
        return 1

    def __getitem__(self, index):
        return index


class Slotted:
    __slots__ = ("value",)

    def __init__(self):
        self.value = 1

    def method(self):
        return 2


class Computed:
    value = property(lambda self: 1, lambda self, value: None)


class Intercepted:
    def __getattribute__(self, name):
        return 1


class Constant:
    value = 1


class BareConstant:
    __slots__ = ()
    value = 1


class Lazy(list):
    def method(self):
        return 3


class Returning:
    def __init__(self, value):
        return value


class Registry:
    def append(self, _):
        pass


class Derived(Plain):
    pass


def with_dict():
    plain = Plain()
    plain.__dict__ = {"value": 1}
    return plain


def generator():
    yield 1
    yield 2


def optional(_=None, __=None):
    pass


def outgrow_layouts():
    class Name(str):
        pass

    class Crowded:
        pass
    setattr(Plain(), Name("extra"), 1)
    crowded = Crowded()
    for index in range(40):
        setattr(crowded, f"name{index}", index)


def bottomless():
    bottomless()


# A statement, and the values of x for which it specializes differently.
CASES = {
    "x + x": (1, 1.5, "a", [1]),
    "x - x; x * x": (1, 1.5, 1j),
    "y = x; y += x": ("a", 1),
    "x < x": (1, 1.5, 2 ** 70, (1,)),
    "x == x": ("a", 1, None),
    "if x: pass": (True, 1, [], None, "a", Plain(), 1.5, {}),
    "1 in x": ({1}, {1: 1}, frozenset(), [1]),
    "x[0]": ([1], (1,), "a", "é", {0: 1}, Plain(), b"a", collections.deque([1])),
    "[1, 2][x]": (0, -1, slice(1)),
    "x[0] = 1": ([1], {}, bytearray(1)),
    "a, b = x": ((1, 2), [1, 2], "ab"),
    "a, b, c = x": ((1, 2, 3), [1, 2, 3]),
    "for _ in x(): pass": (generator, lambda: [1], lambda: (1,), lambda: range(2), lambda: {1}),
    "list((lambda: (yield from x()))())": (generator, lambda: [1]),
    "x.value": (Plain(), Slotted(), Computed(), Intercepted(), Constant(), BareConstant(), Constant,
                with_dict(), Slotted.__new__(Slotted)),
    "x.value = 1": (Plain(), Slotted(), Computed(), with_dict()),
    "x.method()": (Plain(), Slotted(), Lazy(), with_dict()),
    "x.__name__": (math, collections, Plain),
    "x('1')": (len, str, tuple, type, int, Plain, Plain().method, optional, lambda _: 0, ord,
               sorted, str.upper, str.split, str.strip, "".join, list, Returning, generator),
    "x(_=1); x(*(1,)); x(**{'_': 1})": (optional, Plain().method, dict, generator),
    "x.append(1)": ([], Registry(), bytearray()),
    "x.__add__(1)": (1, 1.5, Plain()),
    "x(1, int)": (isinstance, optional),
    "x([], 1)": (list.append, list.count, optional),
    "globals()[str(len(globals()))] = x and Derived": (0, 1),
    "globals().update(x); super(Derived, Derived()).method(); super(Derived, Derived()).method": (
        {"super": super}, {"super": lambda _, derived: derived}),
}
SITE = """
def site(inputs):
    for x in inputs:
        try:
            {}
        except (TypeError, AttributeError):
            pass
"""


def run(scale):
    for statement, values in CASES.items():
        names = {"Derived": Derived}
        exec(SITE.format(statement), names)
        # Runs of 120 outlast a form's 53 misses and the wait before the next attempt.
        names["site"]([value for value in values * 2 for _ in range(120 * scale)])
    try:
        bottomless()
    except RecursionError:
        pass
    for generation in range(3):
        outgrow_layouts()
        gc.collect(generation)
