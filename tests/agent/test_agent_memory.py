"""The set `memory` in programs that are linked in unusual ways. test_shared.py has the rest."""

import pytest

from support import stock
from support.process import run
from vm.test_allocs import at
from vm.test_memory import KEEP, LIVE, about, sample

pytestmark = pytest.mark.bpf

# It takes their addresses, so for every library they are its stubs, which are bound at first use.
HOST = """
    #include <stdlib.h>
    int Py_BytesMain(int argc, char **argv);
    int main(int argc, char **argv)
    {
        void *volatile taken[] = {malloc, calloc, realloc, free, aligned_alloc};
        return Py_BytesMain(argc, argv);
    }
"""


def test_a_program_that_is_not_position_independent(script, tmp_path):
    home, host = stock.find("3.14").path.parents[1], tmp_path / "python"
    run("cc", "-fno-pie", "-no-pie", f"-Wl,-z,lazy,-rpath,{home}/lib", "-o", host,
        script(HOST, "host.c"), home / "lib/libpython3.14.so")
    program = script(KEEP)
    live = at(sample(host, program, env={"PYTHONHOME": home}), LIVE, program, "line")
    assert (live[2], live[8]) == (about(8e6), about(9.3e6))
