"""The manual's program. With --serve it answers each line of its input instead of just once."""

import gc
import os
import sys
import time


class Tree:
    def __init__(self, depth: int) -> None:
        self.children = [Tree(depth - 1) for _ in range(2 * bool(depth))]

    def walk(self) -> int:
        return 1 + sum(child.walk() for child in self.children)


class Felled(Tree):
    pass


def work() -> None:
    tree = Tree(4)
    tree.walk()
    tree.__class__ = Felled
    try:
        int("many")
    except ValueError:
        gc.collect()


if "--serve" in sys.argv:
    import vmtally
    print(os.getpid(), flush=True)
    while os.read(0, 1):
        with vmtally.region("request"):
            work()
            until = time.thread_time() + 0.05  # long enough to be sampled
            while time.thread_time() < until:
                pass
        print("served", flush=True)
else:
    work()
