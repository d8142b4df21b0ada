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
    since: int = 9
    until: int = 99


def by_version(oldest: str, *later: tuple[int, str]) -> str:
    """The member that this version has. Each later one comes with the version that brought it."""
    return [oldest, *(member for since, member in later if since <= MINOR)][-1]


# By the first word of a field's name: its structure, and that one's part of _Py_DebugOffsets.
STRUCTURES = {
    "RUNTIME": ("_PyRuntimeState", "runtime_state"),
    "INTERPRETER": ("PyInterpreterState", "interpreter_state"),
    "GIL": ("struct _gil_runtime_state", "interpreter_state"),
    "GC": ("struct _gc_runtime_state", "gc"),
    "THREAD": ("PyThreadState", "thread_state"),
    "CFRAME": (by_version("CFrame", (11, "_PyCFrame")), ""),
    "FRAME": (by_version("PyFrameObject", (11, "_PyInterpreterFrame")), "interpreter_frame"),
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
    "RUNTIME_GIL": Field("ceval.gil", "", until=11),
    "RUNTIME_THREAD": Field("gilstate.tstate_current", "", until=11),
    "INTERPRETER_ID": Field("id", "id"),
    "INTERPRETER_NEXT": Field("next", "next"),
    "INTERPRETER_THREADS": Field(by_version("tstate_head", (11, "threads.head")), "threads_head"),
    "INTERPRETER_GC": Field("gc", "gc"),
    "INTERPRETER_GIL": Field("ceval.gil", "ceval_gil", since=12),
    "INTERPRETER_MODULES": Field(by_version("modules", (12, "imports.modules")), "imports_modules"),
    "GIL_ENABLED": Field("", "gil_runtime_state_enabled", since=13),
    "GC_COLLECTING": Field("collecting", "collecting"),
    "GC_FRAME": Field("frame", "GC_COLLECTING", since=15),
    "THREAD_NEXT": Field("next", "next"),
    "THREAD_INTERPRETER": Field("interp", "interp"),
    "THREAD_FRAME": Field(by_version("frame", (11, "cframe"), (13, "current_frame")),
                          "current_frame"),
    "THREAD_CFRAME": Field("cframe", "", since=10, until=11),
    "THREAD_ID": Field("thread_id", "thread_id"),
    "THREAD_NATIVE_ID": Field("native_thread_id", "native_thread_id", since=11),
    "THREAD_SERIAL": Field("id", "THREAD_NATIVE_ID"),
    "THREAD_STATUS": Field(by_version("gilstate_counter", (12, "_status")), "status"),
    "THREAD_TRACING": Field("tracing", "THREAD_FRAME"),
    "THREAD_CONTEXT_VERSION": Field("context_ver", "THREAD_NATIVE_ID"),
    "THREAD_EXECUTOR": Field("current_executor", "THREAD_NATIVE_ID", since=14),
    "THREAD_SIZE": Field("=sizeof(PyThreadState)", "size"),
    "THREAD_TASKS": Field("=offsetof(_PyThreadStateImpl, asyncio_tasks_head)", "THREAD_SIZE",
                          since=14),
    "CFRAME_FRAME": Field("current_frame", "", since=11, until=12),
    "CFRAME_PREVIOUS": Field("previous", "", since=10, until=11),
    "FRAME_PREVIOUS": Field(by_version("f_back", (11, "previous")), "previous"),
    "FRAME_CODE": Field("f_code", "executable"),
    "FRAME_INSTRUCTION": Field(by_version("f_lasti", (11, "prev_instr")), "instr_ptr"),
    "FRAME_OWNER": Field("owner", "owner", since=11),
    "FRAME_IS_ENTRY": Field("is_entry", "", since=11, until=11),
    "FRAME_COPY": Field("", "tlbc_index", since=14),
    "FRAME_LOCALS": Field(by_version("f_localsplus", (11, "localsplus")), "localsplus"),
    "FRAME_STACK": Field("f_valuestack", "", until=10),
    "FRAME_TOP": Field(by_version("f_stacktop", (10, "f_stackdepth"), (11, "stacktop")),
                       by_version("FRAME_OWNER", (14, "stackpointer"))),
    "FRAME_BLOCK_COUNT": Field("f_iblock", "", until=10),
    "FRAME_BLOCKS": Field("f_blockstack", "", until=10),
    "CODE_FILE": Field("co_filename", "filename"),
    "CODE_NAME": Field(by_version("co_name", (11, "co_qualname")), "qualname"),
    "CODE_LINES": Field(by_version("co_lnotab", (10, "co_linetable")), "linetable"),
    "CODE_FIRST_LINE": Field("co_firstlineno", "firstlineno"),
    "CODE_VERSION": Field("co_version", "CODE_FIRST_LINE", since=12),
    "CODE_EXECUTORS": Field("co_executors", "CODE_LINES", since=13),
    "CODE_FIRST_TRACEABLE": Field("_co_firsttraceable", "CODE_LINES", since=11),
    "CODE_UNITS": Field(by_version("co_code", (11, "co_code_adaptive")), "co_code_adaptive"),
    "CODE_COPIES": Field("", "co_tlbc", since=14),
    "CODE_FLAGS": Field("co_flags", "CODE_FIRST_LINE"),
    "CODE_HANDLERS": Field("co_exceptiontable", "CODE_FIRST_LINE", since=11),
    "CODE_VARIABLES": Field("co_nlocalsplus", "CODE_FIRST_LINE", since=11),
    "OBJECT_TYPE": Field("ob_type", "ob_type"),
    "TYPE_FLAGS": Field("tp_flags", "tp_flags"),
    "TYPE_NAME": Field("tp_name", "tp_name"),
    "TYPE_KEYS": Field("=offsetof(PyHeapTypeObject, ht_cached_keys)", "TYPE_FLAGS"),
    "TYPE_DICT_OFFSET": Field("tp_dictoffset", "", until=10),
    "BYTES_SIZE": Field("ob_base.ob_size", "ob_size"),
    "BYTES_DATA": Field("ob_sval", "ob_sval"),
    "STRING_STATE": Field("head.state", "state"),
    "STRING_LENGTH": Field("head.length", "length"),
    "STRING_DATA": Field("data", "asciiobject_size"),
    "STRING_WIDE_DATA": Field("=sizeof(PyCompactUnicodeObject)", "STRING_DATA"),
    "DICT_KEYS": Field("ma_keys", "ma_keys"),
    "DICT_VALUES": Field("ma_values", "ma_values"),
    "SET_MASK": Field("mask", "OBJECT_TYPE"),
    "SET_TABLE": Field("table", "OBJECT_TYPE"),
    "COROUTINE_FRAME": Field(by_version("cr_frame", (11, "cr_iframe")), "OBJECT_TYPE"),
    "COROUTINE_STATE": Field(by_version("=offsetof(PyFrameObject, f_executing)",
                                        (10, "=offsetof(PyFrameObject, f_state)"),
                                        (11, "cr_frame_state")), "OBJECT_TYPE"),
    "COROUTINE_EXECUTING": Field(by_version("=1", (10, "=FRAME_EXECUTING")), ""),
}

PRELUDE = f"""
#define Py_BUILD_CORE 1
#include <Python.h>
#include <stddef.h>
#include <frameobject.h>
#if PY_MINOR_VERSION >= 11
#include <pycore_frame.h>
#endif
#include <pycore_interp.h>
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
    if MINOR < 13 or not listed_as:
        return "0", offset_of(name)
    if listed_as in FIELDS:
        return locate(listed_as)[0], f"{offset_of(name)} - {offset_of(listed_as)}"
    return f"offsetof(_Py_DebugOffsets, {STRUCTURES[name.split('_')[0]][1]}.{listed_as})", "0"


def offsets() -> list[str]:
    prints = "".join('printf("[%s] = {%%d, %%d}\\n", (int)(%s), (int)(%s));\n'
                     % (name, *locate(name)) for name, field in FIELDS.items()
                     if field.since <= MINOR <= field.until)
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
    names = ["" if name.startswith("<") else name
             for name in vars(dis).get("_all_opname", dis.opname)[:256]]
    print(f"/* Written by probes/tools/generate_version.py under CPython 3.{MINOR}. */\n"
          "#include <vmtally/versions.h>\n\n"
          "/* clang-format off */\n"
          f"const struct vmt_version vmt_version_3_{MINOR} = {{")
    print_member("offsets", offsets())
    print_member("opcode_names", list(opcode_names(names)))
    if MINOR in (11, 12):
        print_member("opcode_units", [str(opcode_units(name)) for name in names])
    print("};")


if __name__ == "__main__":
    main()
