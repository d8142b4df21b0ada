import itertools
import json
from pathlib import Path

import pytest

from support.paths import PYSTATS_PYTHON
from support.process import run


@pytest.fixture
def save(tmp_path):
    """save(result or bytes) writes a new file and returns its path."""
    numbers = itertools.count()

    def write(content, name=None):
        path = tmp_path / (name or f"input-{next(numbers)}.json")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
        return path

    return write


@pytest.fixture(scope="session")
def dumps(tmp_path_factory):
    """A folder with two dumps of the unpatched pystats build."""
    folder = tmp_path_factory.mktemp("dumps")
    program = ("import sys, workloads; work = workloads.load(sys.argv[1]); sys._stats_on(); "
               "work(1); sys._stats_off(); sys._stats_dump()")
    for name in ("shapes", "inheritance"):
        dump = run(PYSTATS_PYTHON, "-c", program, name).stderr
        assert "Rare event" in dump, "CPython dumps to /tmp/py_stats if that exists: remove it"
        (folder / f"{name}.txt").write_text(dump)
    return folder


@pytest.fixture(scope="session")
def preloaded(tmp_path_factory):
    """preloaded(name) builds programs/NAME.c, and gives the environment that preloads it."""
    folder = tmp_path_factory.mktemp("preloaded")

    def build(name):
        library = folder / f"{name}.so"
        if not library.exists():
            run("cc", "-shared", "-fPIC", "-fno-builtin", "-o", library,
                Path(__file__).parent / "programs" / f"{name}.c")
        return {"LD_PRELOAD": library}

    return build
