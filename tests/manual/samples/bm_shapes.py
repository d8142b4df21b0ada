"""A pyperf benchmark, kept short."""

import pyperf


class Egg:
    pass


class Chick:
    pass


def hatch():
    Egg().__class__ = Chick


pyperf.Runner(processes=2, min_time=0.001).bench_func("shapes", hatch)
