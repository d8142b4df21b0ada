/* Keeps the block in step with what is wanted of the process.
 *
 * Nobody can tell a process that a tracer has come or gone, so the host polls with vmt_is_stale(),
 * or is woken, and then calls vmt_sync() and vmt_update_writer() at a point where it is safe to
 * change what it counts. These functions take the lock themselves, and none changes errno. */
#ifndef RUNTIME_SYNC_H
#define RUNTIME_SYNC_H

#include <string.h>

#include "runtime/interpreter.h"
#include "runtime/probes.h"
#include "runtime/rows.h"

static inline bool vmt_is_stale(const struct vmt_interpreter *interpreter)
{
    typedef uint64_t vector __attribute__((vector_size(16), may_alias));
    const vector *semaphores = (const vector *)vmt_semaphores;
    vector any;

    if (interpreter->raised)
        return memcmp(interpreter->seen, vmt_semaphores, sizeof(interpreter->seen));
    any = semaphores[0];
#pragma GCC unroll 16
    for (size_t i = 1; i < sizeof(interpreter->seen) / (sizeof(vector)); i++)
        any |= semaphores[i];
    return any[0] | any[1];
}

/* Call it once at start-up, for the block's header. */
void vmt_describe_process(const char *python, const char *script, bool is_worker);
/* Likewise, if the probes are not in CPython's own file. The text must last. */
void vmt_describe_program(const char *path);

/* Brings the interpreter's state up to date with the semaphores. One that is `ending` only takes
 * note of them. Returns whether a tracer has come or gone, which the host must then announce with
 * vmt_flush(VMT_FLUSH_CHANGE), as soon as it counts as it has been asked to. */
bool vmt_sync(struct vmt_interpreter *interpreter, bool ending);

/* Takes, changes or gives up a writer, so that it suits what the interpreter is counting, and
 * frees whatever nobody needs any more. `*writer` starts as NULL, and is NULL again whenever
 * nothing is counted or there is no memory. Its owner must not be counting meanwhile, and must
 * read its pointers afresh and call vmt_set_region() afterwards. NULL for `interpreter` gives the
 * writer up. */
void vmt_update_writer(struct vmt_writer **writer, const struct vmt_interpreter *interpreter);

/* For sys._stats_dump() and sys._stats_clear(): see vmt_shares_keep(). NULL is fine. */
void vmt_keep_region_counts(struct vmt_writer *writer, bool keep);

/* For an interpreter that has ended, after its writers have been given up. */
void vmt_leave(struct vmt_interpreter *interpreter);

void vmt_flush(enum vmt_flush why);
void vmt_flush_if_due(void); /* about once a second */

/* For a pthread_atfork() child handler: the child counts from zero. It is safe at any point, even
 * in a signal handler that has interrupted the runtime. Every interpreter is stale afterwards. */
void vmt_after_fork(void);

/* If the process is a child that has yet to drop its parent's rows and regions, does that and
 * returns true: the host must then sync and announce itself. Call it before each sync. */
bool vmt_finish_fork(void);

#endif
