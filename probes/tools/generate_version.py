"""Prints the file in probes/versions/ for the CPython that runs this script.

The offsets come from that CPython's headers, by way of the C compiler, and the opcodes from its
`dis`. include/vmtally/versions.h says what the file's figures mean.
"""

import dis
import os
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

MINOR = sys.version_info.minor
INCLUDE = Path(__file__).resolve().parents[2] / "include"
WIDTH = 100


class Field(NamedTuple):
    member: str     # of its structure, or "=" and any C; empty if only _Py_DebugOffsets is asked
    listed_as: str  # in _Py_DebugOffsets; or, in capitals, a neighbour that is listed; or empty
    since: int = 12


# By the first word of a field's name: its structure, and that one's part of _Py_DebugOffsets.
STRUCTURES = {
    "RUNTIME": ("_PyRuntimeState", "runtime_state"),
    "INTERPRETER": ("PyInterpreterState", "interpreter_state"),
    "GIL": ("struct _gil_runtime_state", "interpreter_state"),
    "GC": ("struct _gc_runtime_state", "gc"),
    "THREAD": ("PyThreadState", "thread_state"),
    "FRAME": ("_PyInterpreterFrame", "interpreter_frame"),
    "CODE": ("PyCodeObject", "code_object"),
    "OBJECT": ("PyObject", "pyobject"),
    "TYPE": ("PyTypeObject", "type_object"),
    "BYTES": ("PyBytesObject", "bytes_object"),
    "STRING": ("struct ascii_string", "unicode_object"),
    "DICT": ("PyDictObject", "dict_object"),
    "SET": ("PySetObject", ""),
    "COROUTINE": ("PyCoroObject", ""),
}

FIELDS = {
    "RUNTIME_INTERPRETERS": Field("interpreters.head", "interpreters_head"),
    "INTERPRETER_ID": Field("id", "id"),
    "INTERPRETER_NEXT": Field("next", "next"),
    "INTERPRETER_THREADS": Field("threads.head", "threads_head"),
    "INTERPRETER_GC": Field("gc", "gc"),
    "INTERPRETER_GIL": Field("ceval.gil", "ceval_gil"),
    "INTERPRETER_MODULES": Field("imports.modules", "imports_modules"),
    "GIL_ENABLED": Field("", "gil_runtime_state_enabled", since=13),
    "GC_COLLECTING": Field("collecting", "collecting"),
    "GC_FRAME": Field("frame", "GC_COLLECTING", since=15),
    "THREAD_NEXT": Field("next", "next"),
    "THREAD_INTERPRETER": Field("interp", "interp"),
    "THREAD_FRAME": Field("cframe" if MINOR == 12 else "current_frame", "current_frame"),
    "THREAD_NATIVE_ID": Field("native_thread_id", "native_thread_id"),
    "THREAD_STATUS": Field("_status", "status"),
    "THREAD_TRACING": Field("tracing", "THREAD_FRAME"),
    "THREAD_CONTEXT_VERSION": Field("context_ver", "THREAD_NATIVE_ID"),
    "THREAD_EXECUTOR": Field("current_executor", "THREAD_NATIVE_ID", since=14),
    "THREAD_SIZE": Field("=sizeof(PyThreadState)", "size"),
    "THREAD_TASKS": Field("=offsetof(_PyThreadStateImpl, asyncio_tasks_head)", "THREAD_SIZE",
                          since=14),
    "FRAME_PREVIOUS": Field("previous", "previous"),
    "FRAME_CODE": Field("f_code", "executable"),
    "FRAME_INSTRUCTION": Field("prev_instr", "instr_ptr"),
    "FRAME_OWNER": Field("owner", "owner"),
    "FRAME_COPY": Field("", "tlbc_index", since=14),
    "FRAME_LOCALS": Field("localsplus", "localsplus"),
    "FRAME_TOP": Field("stacktop", "FRAME_OWNER") if MINOR < 14 else Field("", "stackpointer"),
    "CODE_FILE": Field("co_filename", "filename"),
    "CODE_NAME": Field("co_qualname", "qualname"),
    "CODE_LINES": Field("co_linetable", "linetable"),
    "CODE_FIRST_LINE": Field("co_firstlineno", "firstlineno"),
    "CODE_VERSION": Field("co_version", "CODE_FIRST_LINE"),
    "CODE_EXECUTORS": Field("co_executors", "CODE_LINES", since=13),
    "CODE_FIRST_TRACEABLE": Field("_co_firsttraceable", "CODE_LINES"),
    "CODE_UNITS": Field("co_code_adaptive", "co_code_adaptive"),
    "CODE_COPIES": Field("", "co_tlbc", since=14),
    "CODE_FLAGS": Field("co_flags", "CODE_FIRST_LINE"),
    "CODE_HANDLERS": Field("co_exceptiontable", "CODE_FIRST_LINE"),
    "CODE_VARIABLES": Field("co_nlocalsplus", "CODE_FIRST_LINE"),
    "OBJECT_TYPE": Field("ob_type", "ob_type"),
    "TYPE_FLAGS": Field("tp_flags", "tp_flags"),
    "TYPE_NAME": Field("tp_name", "tp_name"),
    "TYPE_KEYS": Field("=offsetof(PyHeapTypeObject, ht_cached_keys)", "TYPE_FLAGS"),
    "BYTES_SIZE": Field("ob_base.ob_size", "ob_size"),
    "BYTES_DATA": Field("ob_sval", "ob_sval"),
    "STRING_STATE": Field("head.state", "state"),
    "STRING_LENGTH": Field("head.length", "length"),
    "STRING_DATA": Field("data", "asciiobject_size"),
    "DICT_KEYS": Field("ma_keys", "ma_keys"),
    "DICT_VALUES": Field("ma_values", "ma_values"),
    "SET_MASK": Field("mask", "OBJECT_TYPE"),
    "SET_TABLE": Field("table", "OBJECT_TYPE"),
    "COROUTINE_FRAME": Field("cr_iframe", "OBJECT_TYPE"),
    "COROUTINE_STATE": Field("cr_frame_state", "OBJECT_TYPE"),
    "COROUTINE_EXECUTING": Field("=FRAME_EXECUTING", ""),
}

PRELUDE = f"""
#define Py_BUILD_CORE 1
#include <Python.h>
#include <pycore_frame.h>
#include <pycore_runtime.h>
#if PY_MINOR_VERSION >= 14
#include <pycore_interpframe_structs.h>
#include <pycore_tstate.h>
#endif
#include <vmtally/versions.h>
_Static_assert(VMT_PYTHON_FIELDS == {len(FIELDS)}, "the script must know every field");
struct ascii_string {{ PyASCIIObject head; char data[]; }};
"""


def offset_of(name: str) -> str:
    member = FIELDS[name].member
    if member.startswith("="):
        return member[1:]
    return f"offsetof({STRUCTURES[name.split('_')[0]][0]}, {member})"


def locate(name: str) -> tuple[str, str]:
    """The field's struct vmt_offset, as two expressions in C."""
    listed_as = FIELDS[name].listed_as
    if MINOR == 12 or not listed_as:
        return "0", offset_of(name)
    if listed_as in FIELDS:
        return locate(listed_as)[0], f"{offset_of(name)} - {offset_of(listed_as)}"
    return f"offsetof(_Py_DebugOffsets, {STRUCTURES[name.split('_')[0]][1]}.{listed_as})", "0"


def offsets() -> list[str]:
    prints = "".join('printf("[%s] = {%%d, %%d}\\n", (int)(%s), (int)(%s));\n'
                     % (name, *locate(name)) for name in FIELDS if FIELDS[name].since <= MINOR)
    headers = sysconfig.get_path("include")
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([os.environ.get("CC", "cc"), "-x", "c", "-", "-o", f"{folder}/offsets",
                        f"-I{INCLUDE}", f"-I{headers}", f"-I{headers}/internal",
                        f"-I{headers}/internal/mimalloc"],
                       input=f"{PRELUDE}int main(void) {{\n{prints}}}\n", text=True, check=True)
        return subprocess.check_output(f"{folder}/offsets", text=True).splitlines()


def opcode_names(names: list[str]) -> Iterator[str]:
    for number, name in enumerate(names):
        if name:
            yield f'[{number}] = "{name}"' if number and not names[number - 1] else f'"{name}"'


def opcode_units(name: str) -> int:
    private = vars(dis)
    name = name.removeprefix("INSTRUMENTED_")
    if name in ("", "CACHE", "LINE", "INSTRUCTION"):
        return 0
    return 1 + int(private["_inline_cache_entries"][dis.opmap[private["deoptmap"].get(name, name)]])


def print_member(member: str, items: list[str]) -> None:
    lines = [" " * 7]
    for item in items:
        if len(f"{lines[-1]} {item},") > WIDTH:
            lines.append(" " * 7)
        lines[-1] += f" {item},"
    print(f"    .{member} = {{", *lines, "    },", sep="\n")


def main() -> None:
    names = ["" if name.startswith("<") else name for name in vars(dis)["_all_opname"][:256]]
    print(f"/* Written by probes/tools/generate_version.py under CPython 3.{MINOR}. */\n"
          "#include <vmtally/versions.h>\n\n"
          "/* clang-format off */\n"
          f"const struct vmt_version vmt_version_3_{MINOR} = {{")
    print_member("offsets", offsets())
    print_member("opcode_names", list(opcode_names(names)))
    if MINOR == 12:
        print_member("opcode_units", [str(opcode_units(name)) for name in names])
    print("};")


if __name__ == "__main__":
    main()
