/* How a collector wakes the agent, which has no thread and cannot poll while it is dormant.
 *
 * The agent publishes where each interpreter keeps its pending calls. With every thread
 * stopped, the collector queues a call to the agent, as Py_AddPendingCall() would. */
#ifndef VMTALLY_DOORBELL_H
#define VMTALLY_DOORBELL_H

#include <linux/types.h>

#define VMT_AGENT_FILE "vmtally.so"
#define VMT_DOORBELL_SECTION ".vmtally.doorbell"
#define VMT_DOORBELL_MAGIC 0x316c6c6562746d76ULL /* "vmtbell1" */
#define VMT_DOORS 64
#define VMT_QUEUE_NOT_FOUND 1 /* an address that cannot be read, so waking fails */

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
struct vmt_door {
    __u64 queue;   /* its pending calls; 0 while this entry is not in use */
    __u64 threads; /* from 3.13, the head of its list of thread states */
    __u64 seen;    /* its copy of the semaphores, as of when it last obeyed them */
    __u32 hooked;  /* 1 while it has anything to undo */
    __u32 no_tool; /* 1 if events were wanted then, and no sys.monitoring tool id was free */
};

struct vmt_doorbell {
    __u64 magic;
    __u32 python; /* PY_VERSION_HEX */
    __u32 semaphore_count;
    __u64 semaphores; /* the probes' own, 16 bits each */
    __u64 function;   /* to be queued, with the argument 0 */
    /* If the agent was loaded by a script, no other interpreter has it. Then this is the address of
     * CPython's count of those ever made, and what that would be if none has run since we woke. */
    __u64 interpreters_made;
    __u64 interpreters_harmless;
    struct vmt_door doors[VMT_DOORS];
};

/* CPython's struct _pending_calls. A test compares these with each version's headers. */
#define VMT_QUEUE_312_CALLS 32
struct vmt_queue_312 {
    __s32 busy;
    __u64 lock; /* the address of a POSIX semaphore */
    __s32 calls_to_do;
    __s32 async_exc;
    struct {
        __u64 function;
        __u64 argument;
    } calls[VMT_QUEUE_312_CALLS];
    __s32 first;
    __s32 last;
};
#define VMT_BREAKER_BEFORE_QUEUE_312 32 /* bytes from the interpreter's eval breaker */

#define VMT_QUEUE_CALLS 300
struct vmt_queue {
    __u64 handling_thread;
    __u8 mutex;
    __s32 count;
    __s32 limit;
    __s32 limit_at_once;
    struct {
        __u64 function;
        __u64 argument;
        __s32 flags;
    } calls[VMT_QUEUE_CALLS];
    __s32 first;
    __s32 next;
};

/* Offsets in a PyThreadState from 3.13, and bits in the first byte of its eval breaker. */
#define VMT_THREAD_NEXT 8
#define VMT_THREAD_BREAKER 24
#define VMT_BREAKER_CALLS_TO_DO 0x04
#define VMT_BREAKER_PLEASE_STOP 0x20

/* Bytes from an interpreter's count of the thread states that it has made to their list. */
#define VMT_THREADS_MADE_BEFORE_HEAD 8

/* Places in _Py_DebugOffsets, which begins _PyRuntime from 3.13, counted in 64-bit words. */
#define VMT_DEBUG_COOKIE "xdebugpy"
enum {
    VMT_DEBUG_VERSION = 1,
    VMT_DEBUG_FINALIZING = 4,
    VMT_DEBUG_INTERPRETERS_HEAD = 5,
    VMT_DEBUG_INTERPRETER_NEXT = 8,
    VMT_DEBUG_THREADS_HEAD = 9,
};
#define VMT_MADE_AFTER_HEAD 16 /* bytes from the list of interpreters to that count */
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
