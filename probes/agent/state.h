/* What the agent keeps for each interpreter that has loaded it, and for each of its threads. */
#ifndef AGENT_STATE_H
#define AGENT_STATE_H

#include <pthread.h>

#include <vmtally/wakeup.h>

#include "Python.h"
#include "runtime/sync.h"

#define EVENT_COUNT VMT_PROBE_EXCEPTION_ORIGIN
#define NO_ID (-1)
#define STARTS_KEPT 256

/* A C function that sys.monitoring or the garbage collector can call. */
struct callback {
    PyObject ob_base;
    vectorcallfunc call;
    vectorcallfunc then; /* what `call` goes on to, if it only prepares */
    __u64 *count;        /* its event's slot, when all threads share a writer */
    struct interp *interp;
    unsigned event;
};

/* What one writer of counts needs beside the writer itself. */
struct writer_state {
    struct vmt_writer *writer; /* NULL while nothing is counted */
    struct _vmtally_lines *lines;
    /* For allocs.c: the last two, and what each has added to. */
    struct allocation {
        const char *memory;
        size_t bytes;
        __u64 *bytes_row, *objects_row;
        bool is_resized, is_object;
    } allocations[2];
    bool newest;        /* an index among those */
    bool is_allocating; /* for the agent itself */
};

/* One system thread in one interpreter. */
struct thread {
    struct interp *interp; /* NULL once that has ended */
    struct writer_state writer_state;
    uint64_t generation; /* the interpreter's, when the writer was last brought up to date */
    uint64_t id;
    struct vmt_lineage lineage;
    struct vmt_region_state region_state;
    uint64_t context_version; /* the thread state's, as `region_state` knows it */
    int64_t loads_ns;         /* see vmt_own_time() */
    /* See origin.c. These objects may be gone, and are only compared. */
    const void *noted, *noted_type;
    const struct frame *innermost; /* see stacks.h */
    uint64_t hits;                 /* these two are for learn_thread_name() */
    char name[512];
    pthread_t owner;
    bool left_behind;       /* by a fork */
    struct thread *next;    /* of the process */
    struct thread *sibling; /* the same system thread in another interpreter */
};

enum wrap {
    WRAP_EXIT,
    WRAP_EXECV,
    WRAP_EXECVE,
    WRAP_AUDIT,
    WRAP_TRACE,
    WRAP_TRACE_ALL,
    WRAP_PROFILE,
    WRAP_PROFILE_ALL,
    WRAP_START_NEW,
    WRAP_START_JOINABLE,
    WRAP_USE_TOOL,
    WRAP_SET_EVENTS,
    WRAP_REGISTER_CALLBACK,
    WRAP_CLEAR_TOOL,
    WRAP_FREE_TOOL,
    WRAP_COUNT
};
enum hooked { HOOKED_BYTES, HOOKED_OBJECTS, HOOKED_SAMPLES, HOOKED_COUNT };
enum setter { SETTER_CLASS, SETTER_BASES, SETTER_COUNT };

struct interp {
    PyInterpreterState *python; /* NULL while this entry is not in use */
    struct vmt_interpreter shared;
    struct vmt_wakeup_entry *wakeup;
    bool sync_requested;
    bool watches_forks;
    bool has_regions; /* the program has entered one */
    bool ended;

    /* Threads share a writer under the GIL. Without one, or in regions, each has its own. */
    bool per_thread;
    struct writer_state writer_state;
    uint64_t generation;
    unsigned notes; /* threads that have `noted` */

    PyObject *callback_type;
    struct tool {
        int id;
        uint32_t registered; /* a mask of events, as is the next */
        uint32_t enabled;
        uint32_t exact;    /* of those, the ones that suspended frames have too */
        bool rests;        /* from exceptions, whose callbacks stay registered */
        bool is_asking;    /* for an id, so that call is not the program's */
        bool is_disturbed; /* by the program, so those two may be untrue */
        PyObject *callbacks[EVENT_COUNT];
    } tool;
    struct split_code *split_code; /* NULL unless superinstructions.c is keeping its list */
    struct {
        int function_watcher;
        int dict_watcher;
        PyObject *builtins;
        PyObject *descriptors[SETTER_COUNT];
    } rare;
    struct {
        PyObject *list; /* gc.callbacks, while ours is in it */
        PyObject *callback;
        PyObject *sentinel;
        int64_t started_ns;
    } gc;
    struct {
        uint32_t events; /* those that have turned out to be worth their cost: see stacks.h */
        int64_t due_ns;
    } stacks;
    PyObject *loader; /* see loads.c */
    struct {
        bool on;
        int watcher;
    } contexts;
    bool hooked[HOOKED_COUNT]; /* see allocators.c */
    PyObject *wrapped[WRAP_COUNT];
    /* The shared writer's latest rows of PY_START by function. They must go when its rows do. */
    struct start {
        const PyObject *code;
        uint32_t version;
        __u64 *count;
    } starts[STARTS_KEPT];
};

extern struct vmt_wakeup_table wakeup_table;

/* One thread of the process at a time changes hooks, or uses the module. Meanwhile it can run the
 * program's audit hooks, and so give up the GIL or come back here. */
extern struct host_lock {
    unsigned long owner;
    unsigned depth;
    bool syncing;
    bool again;
    bool has_tool;
} host_lock;

/* As vmt_host_lock(), but it does not wait. */
bool host_try_lock(void);

/* Gives up the GIL for a moment. */
void let_others_run(void);

/* The entry of the calling thread's interpreter, or NULL. */
struct interp *interp_here(void);
/* Likewise, for a thread that may be in none. */
struct interp *interp_if_any(void);

/* A free entry for that interpreter, or NULL if there is none. */
struct interp *interp_take(void);
void interp_release(struct interp *interp);

/* For each interpreter of a forked child, once the parent's rows have gone. */
void interps_forget_starts(void);

/* Without a GIL, these keep every other thread of the interpreter at a point where it could have
 * given up a GIL. So no thread may call CPython in a way that can block while it holds a writer. */
void interp_stop_threads(const struct interp *interp);
void interp_resume_threads(const struct interp *interp);

/* Makes the next poll or sync act, although no tracer has come or gone. */
void interp_make_stale(struct interp *interp);

/* Whether no other thread of the interpreter can run while the caller does. */
bool interp_is_alone(const struct interp *interp);

/* NULL, with an exception, without memory. */
PyObject *interp_new_callback(struct interp *interp, vectorcallfunc call, unsigned event);

/* A module that has been imported already, borrowed; or NULL. Importing would run Python code. */
PyObject *interp_loaded_module(const char *name);

/* What the function that sets a built-in module up returns: a definition or a module; or NULL. */
PyObject *interp_init_builtin(const char *name);

/* A new instance of a built-in module, outside sys.modules; or NULL, with or without an exception.
 */
PyObject *interp_private_module(const char *name);

#endif
