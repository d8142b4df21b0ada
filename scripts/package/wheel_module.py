"""The wheel's `vmtally/__init__.py`, which puts the agent in its own place.

Probes belong to a file, so there is one copy of the agent: the one that the collector finds.
"""

import importlib.util
import os
import sys


def _load() -> None:
    if sys.hexversion < 0x030C0000:
        raise ImportError("the module vmtally needs CPython 3.12 or later; the command vmtally "
                          "samples this one without it")
    site = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
    # PREFIX/lib/python3.N/site-packages, or the folder of `pip install --target`.
    for prefix in os.path.normpath(f"{site}/../../.."), site:
        path = f"{prefix}/lib/vmtally/agent/vmtally.so"
        spec = importlib.util.spec_from_file_location(__name__, path)
        if spec and spec.loader and os.path.exists(path):
            sys.modules[__name__] = agent = importlib.util.module_from_spec(spec)
            spec.loader.exec_module(agent)
            return
    raise ImportError(f"vmtally's agent is not installed beside {site}; install the wheel again")


_load()
