"""Small programs that between them do what real ones do.

Each module's run(scale) takes a few milliseconds for each unit of scale, and returns a
value that depends on all of its work. With a fixed hash seed, every one in REPEATABLE
runs the same bytecode each time.
"""

import importlib

REPEATABLE = (
    "orbits", "recursion", "shapes", "generators", "coroutines", "exceptions", "c_calls",
    "inheritance", "operators", "allocation", "text", "library",
)
ALL = (*REPEATABLE, "threads")


def load(name):
    """Imports a workload and returns its run()."""
    return importlib.import_module(f"{__name__}.{name}").run
