"""Events as a C extension fires them: in a scope, for an object that is not code."""

import sys

import _testcapi

ARGUMENTS = {
    "py_start": (), "py_resume": (), "py_return": (1,), "py_yield": (2,), "call": (len, 3),
    "line": (4,), "jump": (6,), "branch": (8,), "stop_iteration": (9,), "c_return": (10,),
    **dict.fromkeys(("raise", "reraise", "exception_handled", "py_unwind", "py_throw", "c_raise"),
                    (LookupError(),)),
}


def fire(event, times):
    code_like = _testcapi.CodeLike(1)
    # The two results of a call have no state of their own.
    scope = "CALL" if event.startswith("c_") else event.upper()
    number = getattr(sys.monitoring.events, scope).bit_length() - 1
    for _ in range(times):
        _testcapi.monitoring_enter_scope(code_like, number)
        try:
            getattr(_testcapi, f"fire_event_{event}")(code_like, 0, *ARGUMENTS[event])
        except LookupError:
            pass
        _testcapi.monitoring_exit_scope()


def run(scale):
    for index, event in enumerate(ARGUMENTS):
        fire(event, (10 + index) * scale)
