// vmtally's state, and the hooks that the patches call.
//
// Most of CPython includes this, so a change here rebuilds everything. Hooks
// for a single file are in hooks/. Without --enable-vmtally it is inert.
#ifndef Py_INTERNAL_VMTALLY_H
#define Py_INTERNAL_VMTALLY_H

#ifndef WITH_VMTALLY

#define VMTALLY_HOOK(...)
#define VMTALLY_OR(ours, stock) stock
#define VMTALLY_MALLOC_OBJECT PyObject_Malloc

#else

#include <stdbool.h>

#include "vmtally/counts.h"

#include "runtime/interpreter.h"

// Code that exists only with vmtally, and a choice between two expressions.
#define VMTALLY_HOOK(...) __VA_ARGS__
#define VMTALLY_OR(ours, stock) ours

#define VMTALLY_UNLIKELY(condition) __builtin_expect(!!(condition), 0)

// Asks _Py_HandlePending() to call _PyVmtally_Sync().
#define _PY_VMTALLY_SYNC_BIT (1U << 7)

#define VMTALLY_NAME_SIZE 128 // of a thread that holds the GIL
#define VMTALLY_HOLDS 16

struct _PyInterpreterFrame;

// Where the bytecodes of the running frame are counted. See bytecodes.c.
struct _vmtally_cursor {
    const struct _PyInterpreterFrame *frame; // NULL if it must be looked up
    uintptr_t start;       // of the code units that `lines` covers
    uintptr_t size;        // in bytes
    const uint16_t *lines; // for each code unit, an index into `counts`
    __u64 *counts;
};

// What the hot paths need. A thread renews it from its interpreter's state
// when it takes the GIL. The pointers are never NULL: while nothing is
// counted they point at tables that nobody reads.
struct _vmtally_thread {
    struct vmt_counts *counts;
    struct vmt_pair_counts *pairs;
    struct vmt_writer *writer;
    uint32_t watched;    // events that are counted or probed
    uint32_t plain;      // of those, the ones that need an increment only
    uint32_t generation; // the interpreter's, when these were renewed
    uint8_t countdown;   // ticks until the next poll
    uint8_t failure_kind;
    bool has_data_stack;
    uint32_t record; // the thread's among the rows, or 0 until it is needed
    struct _vmtally_cursor cursor;
    void *unwinding, *unwinding_type; // see origin.c; compared only
    struct vmt_lineage lineage;
    struct vmt_region_state region_state;
    uint64_t context_version; // the thread state's, as `region_state` knows it
    size_t object_bytes;      // allocated for the object that is being made
    const void *lost_values;  // see changes.c; compared only
    PyTime_t loads_ns;        // see vmt_own_time()
    struct _vmtally_gil_user {
        PyTime_t began;   // its hold
        PyTime_t counted; // how far that has been; 0 if it is not timed
        PyTime_t yielded; // to a waiting thread; 0 once it has the GIL again
        uint32_t holds;
        char name[VMTALLY_NAME_SIZE];
    } gil;
};

struct _vmtally_interp {
    struct vmt_interpreter shared; // with the runtime
    struct vmt_writer *writer;     // NULL while nothing is counted
    uint32_t generation;  // changes whenever threads must renew their state
    uint32_t scope_epoch; // changes with the watched events, for extensions
    uint16_t hidden;      // the local events to instrument for
    uint16_t applied;     // of those, for the code being instrumented now
    uint16_t exact;       // of those, the ones that suspended frames have too
    uint16_t dropped;     // of those, the ones that some code goes without
    bool has_tools;       // a sys.monitoring tool has instrumented some code
    bool switches_stacks; // some thread has had a second data stack
    struct _vmtally_lines *lines;
    bool gc_counted;    // the collection under way has been, from its start
    uint64_t gc_visits; // of its thread, before the collection
    PyTime_t gc_started;
    PyTime_t gil_watched; // since when
    unsigned newest_hold;
    struct _vmtally_hold { // the latest holds of the GIL, as a ring
        PyTime_t began, ended;
        uint64_t thread;
        char name[VMTALLY_NAME_SIZE];
    } holds[VMTALLY_HOLDS];
};

// A mask of what the interpreter counts.
#define VMTALLY_COUNTING(interp) \
    vmt_wants_mask(&(interp)->vmtally.shared.counting)

#define VMTALLY_THREAD(tstate) (&((_PyThreadStateImpl *)(tstate))->vmtally)

// The guards of the statistics that are counted where they happen.
struct _vmtally_switches {
    bool spec;
    bool frames;
    bool objects;
    bool gc;
    bool gil;
};

// Exported for shared modules such as _asyncio.
PyAPI_DATA(struct _vmtally_switches) _PyVmtally_on;

#define VMTALLY_INC_IF(guard, condition, tstate, member)            \
    do {                                                            \
        if (VMTALLY_UNLIKELY(_PyVmtally_on.guard) && (condition)) { \
            VMTALLY_THREAD(tstate)->counts->member++;               \
        }                                                           \
    } while (0)

#define VMTALLY_INC(guard, tstate, member) \
    VMTALLY_INC_IF(guard, true, tstate, member)

// The life of the process, its interpreters and their threads.
extern PyStatus _PyVmtally_InitInterp(PyThreadState *tstate);
extern void _PyVmtally_FiniInterp(PyInterpreterState *interp);
extern void _PyVmtally_InitThread(PyThreadState *tstate);
extern void _PyVmtally_EndThread(PyThreadState *tstate);
extern void _PyVmtally_NewDataStack(PyThreadState *tstate);
extern void _PyVmtally_AfterFork(PyThreadState *tstate);
extern void _PyVmtally_BeforeExit(void);
PyAPI_FUNC(void) _PyVmtally_BeforeExec(void);
extern void _PyVmtally_ExecFailed(void);

// Noticing an attach or a detach.
extern void _PyVmtally_Poll(PyThreadState *tstate);
// `since` is when the thread began to wait, or 0.
extern void _PyVmtally_TookGIL(PyThreadState *tstate, PyTime_t since);
extern void _PyVmtally_Sync(PyThreadState *tstate);

// `changed` is the class, function or key that the event is about, or NULL.
extern void _PyVmtally_Rare(enum vmt_probe probe, PyObject *changed);
#define VMTALLY_RARE(ID, changed) \
    _PyVmtally_Rare(VMT_PROBE_##ID, _PyObject_CAST(changed))

extern void _PyVmtally_TypeModified(PyTypeObject *type);
extern void _PyVmtally_CountEvaluator(PyThreadState *tstate,
                                      struct _PyInterpreterFrame *frame);
extern void _PyVmtally_AllocatorsChanged(void);

// The GIL.
extern PyTime_t _PyVmtally_Now(void);
extern void _PyVmtally_DropsGIL(PyThreadState *tstate);
extern void _PyVmtally_YieldsGIL(PyThreadState *tstate);
#define VMTALLY_IF_GIL(statement)              \
    if (VMTALLY_UNLIKELY(_PyVmtally_on.gil)) { \
        statement;                             \
    }

// Memory from these two must become an object before anything else is
// allocated. Its bytes then count under that object's type.
PyAPI_FUNC(void *) _PyVmtally_MallocObject(size_t size);
extern void *_PyVmtally_CallocObject(size_t count, size_t size);
#define VMTALLY_MALLOC_OBJECT _PyVmtally_MallocObject

// Who must hear of each new object. This is tested instead of the reference
// tracer, so that one test serves both.
enum { VMTALLY_TRACER_LISTENS = 1, VMTALLY_WE_LISTEN = 2 };
extern uint8_t _PyVmtally_object_listeners;
extern void _PyVmtally_SetObjectListener(uint8_t listener, bool on);
extern void _PyVmtally_NewObject(PyObject *object);
extern void _PyVmtally_WasResized(void); // the next is no new object

// Imports, classes, and instances that lose their inline values.
struct _vmtally_load {
    PyTime_t began; // 0 if it is not timed
    PyTime_t loads_before;
};
extern void _PyVmtally_ImportStatement(PyThreadState *tstate, PyObject *name,
                                       PyObject *level);
extern struct _vmtally_load _PyVmtally_BeginLoad(PyThreadState *tstate);
extern void _PyVmtally_EndLoad(PyThreadState *tstate,
                               struct _vmtally_load load, PyObject *name);
// One of the two names is NULL.
extern void _PyVmtally_NewClass(PyObject *name, const char *c_name);
extern void _PyVmtally_WillLoseValues(PyObject *object, PyObject *attribute);
extern void _PyVmtally_AttributeOutgrewValues(PyObject *object,
                                              PyObject *attribute);
extern void _PyVmtally_DictOutgrewValues(PyDictValues *values);

// Regions follow the context once a task has had one.
extern void _PyVmtally_FollowContext(PyThreadState *tstate);
#define VMTALLY_CONTEXT_CHANGED(tstate)                                     \
    if (VMTALLY_UNLIKELY((tstate)->interp->vmtally.shared.task_variable)) { \
        _PyVmtally_FollowContext(tstate);                                   \
    }

// The Python API.
extern int _PyVmtally_AddConfigKeys(PyObject *config);
PyAPI_FUNC(PyObject *) _PyVmtally_SpecializationStats(void);
PyAPI_FUNC(bool) _PyVmtally_HasTools(PyCodeObject *code);

// CPython's own statistics macros mark the sites. Some of them stay empty,
// because probes/common/counters.c derives their figures or a hook in hooks/
// counts them at less cost.
#undef OBJECT_STAT_INC
#undef OBJECT_STAT_INC_COND
#undef CALL_STAT_INC
#undef EVAL_CALL_STAT_INC
#undef EVAL_CALL_STAT_INC_IF_FUNCTION

#define OBJECT_STAT_INC_COND(name, condition) \
    VMTALLY_INC_IF(objects, condition, _PyThreadState_GET(), object.name)
#define OBJECT_STAT_INC(name) OBJECT_STAT_INC_COND(name, true)

#define VMTALLY_FRAME_INC(name, condition) \
    VMTALLY_INC_IF(frames, condition, _PyThreadState_GET(), frame.name)

#define CALL_STAT_INC(name) VMTALLY_CALL_##name
#define VMTALLY_CALL_frames_pushed ((void)0)
#define VMTALLY_CALL_frame_objects_created \
    VMTALLY_FRAME_INC(frame_objects_created, true)

#define EVAL_CALL_STAT_INC(kind) VMTALLY_##kind(true)
#define EVAL_CALL_STAT_INC_IF_FUNCTION(kind, callable) \
    VMTALLY_##kind(PyFunction_Check(callable))
#define VMTALLY_EVAL_CALL_TOTAL(c) ((void)0)
#define VMTALLY_EVAL_CALL_VECTOR(c) ((void)0)
#define VMTALLY_EVAL_CALL_GENERATOR(c) ((void)0)
#define VMTALLY_EVAL_CALL_FUNCTION_VECTORCALL(c) ((void)0)
#define VMTALLY_EVAL_CALL_LEGACY(c) VMTALLY_FRAME_INC(eval_calls_legacy, c)
#define VMTALLY_EVAL_CALL_SLOT(c) VMTALLY_FRAME_INC(eval_calls_slot, c)
#define VMTALLY_EVAL_CALL_API(c) VMTALLY_FRAME_INC(eval_calls_api, c)
#define VMTALLY_EVAL_CALL_METHOD(c) VMTALLY_FRAME_INC(eval_calls_method, c)
#define VMTALLY_EVAL_CALL_BUILD_CLASS(c) \
    VMTALLY_FRAME_INC(eval_calls_build_class, c)
#define VMTALLY_EVAL_CALL_FUNCTION_EX(c) \
    VMTALLY_FRAME_INC(eval_calls_function_ex, c)

#endif // WITH_VMTALLY
#endif // !Py_INTERNAL_VMTALLY_H
