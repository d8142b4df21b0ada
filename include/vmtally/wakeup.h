/* How a collector wakes the agent, which has no thread and cannot poll while it is dormant.
 *
 * The agent leaves a call to itself in each interpreter's queue of pending calls, where CPython
 * does not see it, and publishes two bytes. A collector that sets them to 1 makes CPython see it.
 * No thread is stopped. Setting them late or twice only costs one more call. */
#ifndef VMTALLY_WAKEUP_H
#define VMTALLY_WAKEUP_H

#include <linux/types.h>

#define VMT_AGENT_FILE "vmtally.so"
#define VMT_WAKEUP_SECTION ".vmtally.doorbell" /* as released agents have it */
#define VMT_WAKEUP_MAGIC 0x326c6c6562746d76ULL /* "vmtbell2" */
#define VMT_WAKEUP_ENTRIES 64

/* The minor versions of Python 3 that the agent has been tested on. */
#define VMT_AGENT_OLDEST 12
#define VMT_AGENT_NEWEST 15
#define VMT_AGENT_FREE_THREADED 14
#define VMT_AGENT_UNFIT                                                                            \
    "cannot take vmtally's agent; use a release of CPython 3.12 to 3.15, or of free-threaded 3.14"

/* For a PY_VERSION_HEX. Layouts are frozen from the first release candidate. */
static inline int vmt_agent_fits(__u32 version, int free_threaded)
{
    __u32 minor = version >> 16 & 0xff;

    if (version >> 24 != 3 || (version & 0xff) < 0xc0)
        return 0;
    return free_threaded ? minor == VMT_AGENT_FREE_THREADED
                         : minor >= VMT_AGENT_OLDEST && minor <= VMT_AGENT_NEWEST;
}

/* One interpreter. All are addresses in the process. */
struct vmt_wakeup_entry {
    __u64 interpreter;    /* 0 while this entry is not in use */
    __u64 flags[2];       /* the bytes to set, in this order; 0 if it cannot be woken */
    __u64 due;            /* from 3.13, 32 bits that are not 0 while the call is sure to be made */
    __u64 calling_thread; /* the thread that is in the call, and will look again after it; or 0 */
    __u64 seen;           /* its copy of the semaphores, as of when it last obeyed them */
    __u32 hooked;         /* 1 while it has anything to undo */
    __u32 no_tool;        /* 1 if events were wanted then, and no sys.monitoring tool id was free */
};

struct vmt_wakeup_table {
    __u64 magic;
    __u32 python; /* PY_VERSION_HEX */
    __u32 semaphore_count;
    __u64 semaphores; /* the probes' own, 16 bits each */
    __u64 runtime;    /* _PyRuntime */
    __u64 started;    /* 1 once an entry has been in use */
    /* If the agent was loaded by a script, no other interpreter has it. Then this is the address of
     * CPython's count of those ever made, and what that would be if none has run since we woke. */
    __u64 interpreters_made;
    __u64 interpreters_expected;
    struct vmt_wakeup_entry entries[VMT_WAKEUP_ENTRIES];
};

/* How a PyThreadState begins from 3.13. A test compares all that follows with each version. */
struct vmt_thread_state {
    __u64 previous;
    __u64 next;
    __u64 interpreter;
    __u8 requests; /* the lowest byte of its eval breaker */
    __u8 version[7];
    __u32 status;
};
enum {
    VMT_REQUEST_SIGNALS = 0x02,
    VMT_REQUEST_CALLS = 0x04,
    VMT_REQUEST_EXCEPTION = 0x08,
    VMT_REQUEST_STOP = 0x20,
    VMT_REQUEST_MERGE = 0x40,
};
enum { VMT_STATUS_INITIALIZED = 0x01, VMT_STATUS_ACTIVE = 0x10 };
#define VMT_STATUS_ENDING(minor) ((minor) == 13 ? 0x1c0 : 0xe0)

/* Offsets in a frame, a function and a dict, from 3.14. */
#define VMT_FRAME_FUNCTION 16
#define VMT_FUNCTION_BUILTINS(free_threaded) ((free_threaded) ? 40 : 24)
#define VMT_FUNCTION_CODE(free_threaded) ((free_threaded) ? 64 : 48)
#define VMT_FRAME_BUILTINS 32
#define VMT_FRAME_LOCALS 40
#define VMT_DICT_SIZE(free_threaded) ((free_threaded) ? 32 : 16)

/* Bytes from an interpreter's count of the thread states that it has made to their list. */
#define VMT_THREADS_MADE_BEFORE_HEAD 8

/* Places in _Py_DebugOffsets, which begins _PyRuntime from 3.13, counted in 64-bit words. */
#define VMT_DEBUG_COOKIE "xdebugpy"
enum {
    VMT_DEBUG_VERSION = 1,
    VMT_DEBUG_FREE_THREADED = 2,
    VMT_DEBUG_FINALIZING = 4,
    VMT_DEBUG_INTERPRETERS_HEAD = 5,
    VMT_DEBUG_INTERPRETER_SIZE = 6,
    VMT_DEBUG_INTERPRETER_NEXT = 8,
    VMT_DEBUG_THREADS_HEAD = 9,
    VMT_DEBUG_CURRENT_FRAME = 26, /* from 3.14 */
};
#define VMT_MADE_AFTER_HEAD 16    /* bytes from the list of interpreters to that count */
#define VMT_MADE_AT_FIRST (~0ULL) /* before CPython starts; the agent puts it back at the end */
#define VMT_DEBUG_NATIVE_ID(minor) ((minor) == 13 ? 25 : (minor) == 14 ? 28 : 31)
#define VMT_DEBUG_SUPPORT(minor) ((minor) == 14 ? 89 : 105)

/* What is there, for PEP 768: offsets in a thread state, but for the two noted. */
struct vmt_debugger_support {
    __u64 eval_breaker;
    __u64 request;
    __u64 enabled;      /* in the interpreter */
    __u64 request_flag; /* these two are within `request` */
    __u64 request_script;
    __u64 script_size;
};

/* The script that loads the agent into a running process. */
#define VMT_ATTACH_SCRIPT "vmtally-attach.py"

#endif
