"""What the agent and the collector declare by hand, against each version's own headers."""

import re

import pytest

from support.paths import AGENT, ROOT
from support.process import run, run_json

HEADER = (ROOT / "probes/agent/Python.h").read_text()
REAL = """
    #define Py_BUILD_CORE 1
    #include <Python.h>
    #include <frameobject.h>
    #include <internal/pycore_ceval.h>
    #include <internal/pycore_ceval_state.h>
    #include <internal/pycore_code.h>
    #include <internal/pycore_frame.h>
    #if PY_MINOR_VERSION >= 14
    #include <internal/pycore_interpframe.h>
    #endif
    #include <internal/pycore_initconfig.h>
    #include <internal/pycore_interp.h>
    #include <internal/pycore_pylifecycle.h>
    #include <internal/pycore_pystate.h>
    #include <internal/pycore_runtime.h>
    #include <internal/pycore_signal.h>
    #undef _Py_SLOT_COMPAT_VALUE
    #define _Py_SLOT_COMPAT_VALUE(old, new) old /* 3.15 takes both */
"""


@pytest.fixture
def compile_for(plain, tmp_path):
    include = run(plain, "-c", "import sysconfig; print(sysconfig.get_path('include'), end='')")

    def build(source, *flags):
        run("cc", "-x", "c", "-", "-w", "-o", tmp_path / "check", f"-I{ROOT}/include",
            *(f"-I{include.stdout}/{each}" for each in ("", "internal", "internal/mimalloc")),
            *flags, input=source)
        return tmp_path / "check"
    return build


def evaluate(compile_for, prelude, expressions):
    prints = "".join(f'printf("%ld\\n", (long)({each}));\n' for each in expressions)
    output = run(compile_for(f"{prelude}\nint main(void) {{ {prints} }}")).stdout
    return dict(zip(expressions, map(int, output.split()), strict=True))


def structures():
    """Each structure's name and fields, and whether it is an object."""
    for tag, body, name in re.findall(r"^(?:typedef )?struct (\w*) ?\{\n(.*?)^\} ?(\w*);", HEADER,
                                      re.M | re.S):
        body = re.sub(r"    struct \{.*?\} opaque;", "int opaque.lo_next;", body, flags=re.S)
        fields = re.findall(r"([\w.]+)(?:\)\([^;]*|\[\d+\])?;", body)
        yield (name or f"struct {tag}",
               [field for field in fields if not field.startswith(("unread", "counts", "ob_base"))],
               fields[0] in ("ob_base", "counts"))


def test_fields_and_constants(compile_for, version):
    expressions = re.findall(r"^#define ((?:METH|Py|PY)\w+) [(\d]", HEADER, re.M)
    expressions.remove("Py_None")
    if version == "3.12":
        expressions = [name for name in expressions if not re.search("_gil$|_GIL_NOT", name)]
    for name, fields, is_object in structures():
        base = " - sizeof(PyObject)" if is_object else ""
        for field in fields:
            if (name, field) != ("struct _typeobject", "ob_size"):
                expressions += [f"offsetof({name}, {field}){base}",
                                f"sizeof((({name} *)0)->{field})"]
        if not is_object or name == "PyModuleDef":
            expressions.append(f"sizeof({name}){base}")
    assert len(expressions) > 150
    ours = evaluate(compile_for, f'#include "{ROOT}/probes/agent/Python.h"', expressions)
    assert ours == evaluate(compile_for, REAL, expressions)


def test_functions_and_variables(compile_for, plain, version):
    declarations = HEADER.partition("visibility push(default)")[2].partition("/* What only")[0]
    if version == "3.12":
        declarations = declarations.replace("char *const *", "char **")
    declared = re.findall(r"^[^;(]*?(\w+)[;(]", declarations, re.M)
    uses = "".join(f"_Static_assert(sizeof(&{name}), \"\");\n#undef {name}\n" for name in declared)
    compile_for(REAL + uses + declarations, "-fsyntax-only")

    needed = set(re.findall(r" U (_?Py\w+)", run("nm", "-D", AGENT).stdout))
    exported = set(run("nm", "-Dj", "--defined-only", plain.path.resolve()).stdout.split())
    assert len(needed) > 80 and needed <= exported and needed <= {*declared, "_PyRuntime"}


def test_functions_that_some_versions_lack(compile_for, plain, version):
    groups = [re.findall(r"^__attribute__\(\(weak\)\) (.*?(\w+)\(.*)", group, re.M)
              for group in HEADER.partition("/* What only")[2].split("\n\n")[1:4]]
    minor = int(version.split(".")[1].rstrip("t"))
    ours = groups[0] if minor == 12 else groups[1] + groups[2] * (minor >= 14)
    claims = "" if minor == 12 else (
        '_Static_assert(PyRefTracer_CREATE == 0 && PyRefTracer_DESTROY == 1, "");'
        "_Static_assert(__builtin_types_compatible_p(PyRefTracer,"
        '               int (*)(PyObject *, unsigned, void *)), "");')
    compile_for(REAL + claims + "".join(line for line, _ in ours), "-fsyntax-only")
    exported = run("nm", "-Dj", "--defined-only", plain.path.resolve()).stdout.split()
    assert ours and {name for _, name in ours} <= set(exported)


def same_place(ours, field, theirs, their_field):
    return f"offsetof(struct {ours}, {field}) == offsetof({theirs}, {their_field})"


def test_what_waking_writes_to(compile_for, version):
    minor = int(version.split(".")[1].rstrip("t"))
    queue, fields = "queue", {
        "mutex": "mutex", "count": "npending", "limit": "max", "limit_at_once": "maxloop",
        "handling_thread": "handling_thread", "first": "first", "next": "next",
        "calls[1].flags": "calls[1].flags"}
    if minor == 12:
        queue, fields = "queue_312", {name: name for name in (
            "busy", "lock", "calls_to_do", "first", "last")}
    fields |= {"calls[1].function": "calls[1].func", "calls[1].argument": "calls[1].arg"}
    claims = [same_place(queue, ours, "struct _pending_calls", theirs)
              for ours, theirs in fields.items()]
    claims += [f"sizeof(struct {queue}) == sizeof(struct _pending_calls)",
               "offsetof(PyInterpreterState, ceval.pending.first) < 16384",
               "sizeof(PyInterpreterState) > 16384 + sizeof(struct _pending_calls)",
               "offsetof(PyFrameObject, _f_frame_data) <= 128",
               f"offsetof(_PyInterpreterFrame, f_{'code' if minor == 12 else 'executable'}) == 0",
               "offsetof(PyASCIIObject, length) == offsetof(PyVarObject, ob_size)",
               f"sizeof(PyObject) == {32 if 't' in version else 16}"]
    if minor == 12:
        claims.append("offsetof(struct _ceval_state, pending) - "
                      "offsetof(struct _ceval_state, eval_breaker) == BREAKER_BEFORE_QUEUE_312")
    else:
        claims += [same_place("vmt_thread_state", ours, "PyThreadState", theirs)
                   for ours, theirs in {"previous": "prev", "next": "next", "interpreter": "interp",
                                        "requests": "eval_breaker", "status": "_status"}.items()]
        claims += [f"_PY_{theirs}_BIT == VMT_REQUEST_{ours}" for ours, theirs in {
            "SIGNALS": "SIGNALS_PENDING", "CALLS": "CALLS_TO_DO", "EXCEPTION": "ASYNC_EXCEPTION",
            "STOP": "EVAL_PLEASE_STOP", "MERGE": "EVAL_EXPLICIT_MERGE"}.items()]
        claims += [f"*(unsigned *)&(PyThreadState){{._status = {{{bits}}}}}._status == "
                   f"VMT_STATUS_{name}" for name, bits in {
                       "INITIALIZED": ".initialized = 1", "ACTIVE": ".active = 1",
                       f"ENDING({minor})": ".finalizing = 1, .cleared = 1, .finalized = 1"}.items()]
        claims += ["_PY_EVAL_EVENTS_MASK == 255", "PENDINGCALLSARRAYSIZE == QUEUE_CALLS",
                   "MAXPENDINGCALLSLOOP == QUEUE_CALLS_AT_ONCE",
                   "_Py_PENDING_RAWFREE == CALL_FREES_ARGUMENT",
                   "offsetof(PyThreadState, native_thread_id) < 256"]
        places = {"version": "VERSION", "runtime_state.finalizing": "FINALIZING",
                  "free_threaded": "FREE_THREADED", "interpreter_state.size": "INTERPRETER_SIZE",
                  "thread_state.native_thread_id": f"NATIVE_ID({minor})",
                  "runtime_state.interpreters_head": "INTERPRETERS_HEAD",
                  "interpreter_state.next": "INTERPRETER_NEXT",
                  "interpreter_state.threads_head": "THREADS_HEAD"}
        claims += [f"offsetof(_Py_DebugOffsets, {field}) == 8 * VMT_DEBUG_{name}"
                   for field, name in places.items()]
    if minor >= 14:
        claims += ["offsetof(_PyInterpreterFrame, f_builtins) == VMT_FRAME_BUILTINS",
                   "offsetof(_PyInterpreterFrame, f_locals) == VMT_FRAME_LOCALS",
                   "offsetof(PyFunctionObject, func_code) == "
                   f"VMT_FUNCTION_CODE({int('t' in version)})",
                   "offsetof(_PyInterpreterFrame, f_funcobj) == VMT_FRAME_FUNCTION",
                   "offsetof(PyFunctionObject, func_builtins) == "
                   f"VMT_FUNCTION_BUILTINS({int('t' in version)})",
                   f"offsetof(PyDictObject, ma_used) == VMT_DICT_SIZE({int('t' in version)})",
                   "offsetof(_Py_DebugOffsets, thread_state.current_frame) == "
                   "8 * VMT_DEBUG_CURRENT_FRAME"]
        claims.append("offsetof(_PyRuntimeState, interpreters.next_id) - "
                      "offsetof(_PyRuntimeState, interpreters.head) == VMT_MADE_AFTER_HEAD")
        claims += [f"8 * VMT_DEBUG_SUPPORT({minor}) + " + same_place(
            "vmt_debugger_support", ours, "_Py_DebugOffsets", f"debugger_support.{theirs}")
            for ours, theirs in {
                "eval_breaker": "eval_breaker", "request": "remote_debugger_support",
                "enabled": "remote_debugging_enabled", "request_flag": "debugger_pending_call",
                "request_script": "debugger_script_path",
                "script_size": "debugger_script_path_size"}.items()]
    ours = f'#include <vmtally/wakeup.h>\n#include "{ROOT}/probes/agent/queue.h"'
    assert evaluate(compile_for, REAL + ours, claims) == dict.fromkeys(claims, 1)


def test_instrumented_opcodes_come_last(plain):
    real = run_json(plain, "-c", "import json, opcode; print(json.dumps(opcode.opmap))")
    assert min(number for name, number in real.items() if "INSTRUMENTED" in name) >= 224


def test_how_frames_begin(compile_for, version):
    frame = "offsetof(_PyInterpreterFrame, {})".format
    claims = {frame("previous"): 8, frame("prev_instr" if version == "3.12" else "instr_ptr"): 56,
              frame("frame_obj"): 48, "FRAME_OWNED_BY_GENERATOR": 1,
              "FRAME_OWNED_BY_FRAME_OBJECT + 1": 3}
    if version == "3.12":
        claims["offsetof(_PyCFrame, current_frame)"] = 0
    assert evaluate(compile_for, REAL, claims) == claims
