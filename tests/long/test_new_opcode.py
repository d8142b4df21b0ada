"""A CPython developer adds an opcode and a failure kind to a tree that is built already."""

import os
import sys

import pytest

from support.collector import stat
from support.process import run
from vm.checkout import Checkout

PROGRAM = """
import opcode

def idle():
    pass
    return 1

code = bytearray(idle.__code__.co_code)
code[code[::2].index(opcode.opmap["NOP"]) * 2] = opcode.opmap["DO_NOTHING"]
idle.__code__ = idle.__code__.replace(co_code=bytes(code))
for _ in range(1000):
    idle()

def unpack(pair):
    first, second = pair
for _ in range(100):
    unpack(b"ab")
"""


@pytest.mark.bpf
def test_make_renews_the_tables(tmp_path):
    checkout = Checkout(tmp_path)
    checkout.patch()

    def build(*command):
        run(*command, cwd=tmp_path, timeout=3600)
    make = "make", f"-j{os.cpu_count()}"
    build("./configure", "--enable-vmtally", "--disable-test-modules", "OPT=-DNDEBUG -O0",
          f"PYTHON_FOR_REGEN={sys.executable}")
    build(*make, "Python/vmtally/common/builtin.o", "Python/ceval.o")

    checkout.edit("Python/bytecodes.c", "        pure inst(NOP, (--)) {",
                  "        inst(DO_NOTHING, (--)) {\n        }\n\n        pure inst(NOP, (--)) {")
    checkout.edit("Python/specialize.c", "#define SPEC_FAIL_UNPACK_SEQUENCE_SEQUENCE",
                  "#define SPEC_FAIL_UNPACK_SEQUENCE_BYTES 30\n"
                  "#define SPEC_FAIL_UNPACK_SEQUENCE_SEQUENCE")
    checkout.edit("Python/specialize.c", "return SPEC_FAIL_UNPACK_SEQUENCE_SEQUENCE;",
                  "return PyBytes_Check(seq) ? SPEC_FAIL_UNPACK_SEQUENCE_BYTES"
                  " : SPEC_FAIL_UNPACK_SEQUENCE_SEQUENCE;")
    build("make", "regen-cases")
    build(*make)

    totals = stat("-e", "opcodes,spec", "--", tmp_path / "python", "-S", "-c", PROGRAM).counts
    assert totals["opcode.DO_NOTHING"] == 1000
    assert totals["spec.UNPACK_SEQUENCE.failure_reason.bytes"] > 0
