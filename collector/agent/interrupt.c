/* A thread's state is freed when it ends, and nothing outside can hold that off. The first thread's
 * is part of the interpreter's, so that one is asked first, and is often enough. Another is asked
 * only if it has outlived a wait for that answer, and has not begun to end a moment before the
 * store. The oldest go first: a thread that starts short-lived ones answers before they are asked.
 */
#include "agent/interrupt.h"

#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/array.h"
#include "base/proc.h"

#define THREADS_LIMIT 65536
#define LIST_TRIES 100
#define ROUNDS 5
#define LOOKS 10
#define LOOK_US 1000
#define STATE_WORDS 32 /* enough for the thread's ID */

/* CPython checks that each of these is really wanted, and clearing one could lose it for good. The
 * rest would do harm if set: a request to drop the GIL hangs a thread when nobody takes it, and one
 * to collect overrides the program's thresholds. CPython makes those again if they are cleared. */
#define REQUESTS                                                                                   \
    (VMT_REQUEST_SIGNALS | VMT_REQUEST_CALLS | VMT_REQUEST_EXCEPTION | VMT_REQUEST_STOP)

struct thread {
    uint64_t address;
    uint64_t id;
};

struct threads {
    const struct interrupt *interrupt;
    uint64_t offsets[VMT_DEBUG_NATIVE_ID(VMT_AGENT_NEWEST) + 1];
    unsigned minor;
    size_t id_word;
    struct thread *list; /* the newest first */
    size_t count;
    uint64_t asked[2]; /* the first that was, and the last */
    bool passed_over;
};

union state {
    struct vmt_thread_state head;
    uint64_t words[STATE_WORDS];
};

int stores_make(pid_t pid, const struct store stores[STORES_LIMIT],
                bool (*check)(const void *context), const void *context)
{
    struct iovec local[STORES_LIMIT], remote[STORES_LIMIT];
    struct sched_param priority, urgent = {.sched_priority = 1};
    pid_t thread = proc_living_thread(pid);
    int policy = sched_getscheduler(0), result = 0;
    size_t count = 0;
    sigset_t all, before;
    bool raised;

    for (; count < STORES_LIMIT && stores[count].address; count++) {
        local[count] = (struct iovec){(void *)stores[count].bytes, stores[count].size};
        /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
        remote[count] = (struct iovec){(void *)stores[count].address, stores[count].size};
    }
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    raised = !sched_getparam(0, &priority) && !priority.sched_priority &&
             !sched_setscheduler(0, SCHED_FIFO, &urgent);
    if (check(context))
        result = process_vm_writev(thread, local, count, remote, count, 0) < 0 ? -errno : 1;
    if (raised)
        sched_setscheduler(0, policy, &priority);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return result;
}

static int read_offsets(struct threads *threads)
{
    const uint64_t *offsets = threads->offsets;
    int err = proc_read_memory(threads->interrupt->pid, threads->interrupt->runtime,
                               threads->offsets, sizeof(threads->offsets));

    threads->minor = offsets[VMT_DEBUG_VERSION] >> 16 & 0xff;
    threads->id_word = offsets[VMT_DEBUG_NATIVE_ID(threads->minor)] / 8;
    return err ? err : threads->id_word < STATE_WORDS ? 0 : -EBADMSG;
}

static bool read_state(const struct threads *threads, uint64_t address, union state *state)
{
    return !proc_read_memory(threads->interrupt->pid, address, state, sizeof(*state)) &&
           state->head.interpreter == threads->interrupt->interpreter;
}

/* Memory that was a state keeps the marks of its end. */
static bool is_alive(const struct threads *threads, const union state *state)
{
    return (state->head.status & (VMT_STATUS_INITIALIZED | VMT_STATUS_ENDING(threads->minor))) ==
           VMT_STATUS_INITIALIZED;
}

static int list_once(struct threads *threads)
{
    const struct interrupt *interrupt = threads->interrupt;
    uint64_t address, previous = 0;
    union state state;
    int err = proc_read_memory(interrupt->pid,
                               interrupt->interpreter + threads->offsets[VMT_DEBUG_THREADS_HEAD],
                               &address, sizeof(address));

    free(threads->list);
    threads->list = NULL;
    threads->count = 0;
    for (size_t seen = 0; !err && address; previous = address, address = state.head.next) {
        if (seen++ == THREADS_LIMIT || !read_state(threads, address, &state) ||
            (previous && state.head.previous != previous))
            return -EAGAIN;
        if (is_alive(threads, &state))
            ARRAY_APPEND(threads->list, threads->count,
                         (struct thread){address, state.words[threads->id_word]});
    }
    return err;
}

static int list_threads(struct threads *threads)
{
    int err = -EAGAIN;

    for (int i = 0; err == -EAGAIN && i < LIST_TRIES; i++)
        err = list_once(threads);
    return err;
}

static bool is_permanent(const struct threads *threads, const struct thread *thread)
{
    return thread->address - threads->interrupt->interpreter <
           threads->offsets[VMT_DEBUG_INTERPRETER_SIZE];
}

static bool is_taken(const struct interrupt *interrupt, uint64_t thread)
{
    int32_t flag;

    return interrupt->taken &&
           !proc_read_memory(interrupt->pid, thread + interrupt->taken, &flag, sizeof(flag)) &&
           flag;
}

struct candidate {
    const struct threads *threads;
    const struct thread *thread;
};

static bool is_askable(const void *context)
{
    const struct candidate *candidate = context;
    const struct threads *threads = candidate->threads;
    const struct thread *thread = candidate->thread;
    union state state;

    return read_state(threads, thread->address, &state) && is_alive(threads, &state) &&
           state.words[threads->id_word] == thread->id &&
           (threads->interrupt->whom != INTERRUPT_RUNNING || is_permanent(threads, thread) ||
            threads->offsets[VMT_DEBUG_FREE_THREADED] || state.head.status & VMT_STATUS_ACTIVE);
}

/* A request that is waiting already may be another debugger's, and stays. */
static int ask(struct threads *threads, const struct thread *thread)
{
    const struct interrupt *interrupt = threads->interrupt;
    /* With a GIL, nothing would clear the request to merge reference counts. */
    uint8_t requests =
        REQUESTS | (threads->offsets[VMT_DEBUG_FREE_THREADED] ? VMT_REQUEST_MERGE : 0);
    struct store stores[STORES_LIMIT] = {0};
    size_t count = 0;
    int made;

    if (interrupt->may_ask && !interrupt->may_ask(thread->address, interrupt->context)) {
        threads->passed_over = true;
        return 0;
    }
    for (bool taken = is_taken(interrupt, thread->address);
         !taken && count < STORES_LIMIT - 1 && interrupt->request[count].size; count++) {
        stores[count] = interrupt->request[count];
        stores[count].address += thread->address;
    }
    stores[count] =
        (struct store){thread->address + offsetof(struct vmt_thread_state, requests), &requests, 1};
    made = stores_make(interrupt->pid, stores, is_askable, &(struct candidate){threads, thread});
    if (made > 0) {
        threads->asked[0] = threads->asked[0] ?: thread->address;
        threads->asked[1] = thread->address;
    }
    return made < 0 ? made : 0;
}

/* The agent withdraws every request as it starts, so the first one tells of that too. */
static bool is_answered(const struct threads *threads)
{
    const struct interrupt *interrupt = threads->interrupt;
    union state state;

    if (interrupt->answered)
        return interrupt->answered(interrupt->context);
    for (size_t i = 0; i < ARRAY_LENGTH(threads->asked); i++) {
        if (threads->asked[i] && !is_taken(interrupt, threads->asked[i]) &&
            read_state(threads, threads->asked[i], &state) && is_alive(threads, &state))
            return true;
    }
    return false;
}

static int ask_others(struct threads *threads)
{
    int err = 0;

    for (int look = 0; look < LOOKS && !is_answered(threads); look++)
        usleep(LOOK_US);
    for (size_t i = threads->count; !err && i-- && !is_answered(threads);) {
        if (!is_permanent(threads, &threads->list[i]))
            err = ask(threads, &threads->list[i]);
    }
    return err;
}

int interrupt_threads(const struct interrupt *interrupt)
{
    struct threads threads = {.interrupt = interrupt};
    struct thread newest = {0};
    int err = read_offsets(&threads) ?: list_threads(&threads);

    for (size_t i = 0; !err && i < threads.count; i++) {
        if (is_permanent(&threads, &threads.list[i]))
            err = ask(&threads, &threads.list[i]);
    }
    /* Until no thread has been started during a round. */
    for (int round = 0; !err && interrupt->whom != INTERRUPT_FIRST && round < ROUNDS; round++) {
        if (!threads.count || (threads.count == 1 && is_permanent(&threads, threads.list)) ||
            is_answered(&threads) || memcmp(&newest, threads.list, sizeof(newest)) == 0)
            break;
        newest = threads.list[0];
        err = ask_others(&threads) ?: list_threads(&threads);
    }
    err = err == -EAGAIN && is_answered(&threads) ? 0 : err;
    free(threads.list);
    return !err && threads.passed_over && !threads.asked[0] ? -ELIBEXEC : err;
}

int interrupt_visit_threads(const struct interrupt *interrupt,
                            int (*visit)(uint64_t thread, const void *context), const void *context)
{
    struct threads threads = {.interrupt = interrupt};
    int result = read_offsets(&threads) ?: list_threads(&threads);

    for (size_t i = 0; !result && i < threads.count; i++)
        result = visit(threads.list[i].address, context);
    free(threads.list);
    return result;
}

uint64_t interrupt_threads_made(const struct interrupt *interrupt)
{
    struct threads threads = {.interrupt = interrupt};
    uint64_t made;

    if (read_offsets(&threads) ||
        proc_read_memory(interrupt->pid,
                         interrupt->interpreter + threads.offsets[VMT_DEBUG_THREADS_HEAD] -
                             VMT_THREADS_MADE_BEFORE_HEAD,
                         &made, sizeof(made)))
        return 0;
    return made;
}
