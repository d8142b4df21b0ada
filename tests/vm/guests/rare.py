"""Each rare event that a default build has, more often than CPython's own counters can hold."""

import builtins

import _testcapi
import _testinternalcapi


class Caterpillar:
    pass


class Butterfly:
    pass


class Insect(Caterpillar):
    pass


def feed(leaves=1, *, quickly=False):
    pass


def set_class():
    creature = Caterpillar()
    creature.__class__ = Butterfly
    try:
        creature.__class__ = int
    except TypeError:
        pass


def set_bases():
    Insect.__bases__ = (Butterfly,)
    try:
        Insect.__bases__ = (Butterfly, Butterfly)
    except TypeError:
        pass


def set_eval_frame_func():
    _testinternalcapi.set_eval_frame_record([])
    _testinternalcapi.set_eval_frame_default()
    _testinternalcapi.set_eval_frame_default()


def builtin_dict():
    builtins.nectar = 1
    del builtins.nectar
    vars(builtins)[42] = None
    del vars(builtins)[42]


def func_modification():
    feed.__defaults__ = (2,)
    feed.__kwdefaults__ = {"quickly": True}
    feed.__code__ = feed.__code__


def watched_dict_modification():
    watcher, garden = _testcapi.add_dict_watcher(0), {}
    _testcapi.watch_dict(watcher, garden)
    garden["roses"] = 1
    garden.clear()
    _testcapi.unwatch_dict(watcher, garden)
    _testcapi.clear_dict_watcher(watcher)


def run(scale, turns=300):
    for _ in range(turns * scale):
        set_class()
        set_bases()
        set_eval_frame_func()
        builtin_dict()
        func_modification()
        watched_dict_modification()
