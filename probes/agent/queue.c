/* Our call puts itself back each time that it is made, so the queue always has it. While it is
 * alone there, CPython is told that there is nothing to do:
 *
 *   3.12   `calls_to_do` stays 0. A collector sets that, and then the eval breaker.
 *   later  `count` leaves it out. A collector sets the top byte of `limit` and then that of
 * `count`, which so stops being 0, goes on counting, and still meets `limit` when the queue is
 * full. A thread that takes the GIL looks at `count` by itself. */
#include "agent/queue.h"

#include "agent/abi.h"
#include "agent/state.h"

#define SEARCHED_BYTES 16384 /* of an interpreter's state, which is ten times that or more */
#define ATTEMPTS 3
#define OTHERS_AT_ONCE 16
#define LIMIT (QUEUE_CALLS - 1) /* ours included, so that `first` and `next` tell how many */

static void (*on_call)(void);
static void *main_queue;

/* In a full queue, ours takes the room of the oldest call, and makes that. */
static int call_312(void *argument)
{
    struct queue_312 *queue = argument;
    struct call_312 displaced = {0};

    PyThread_acquire_lock(queue->lock, 1);
    if ((queue->last + 1) % QUEUE_312_CALLS == queue->first) {
        displaced = queue->calls[queue->first];
        queue->calls[queue->first] = (struct call_312){0};
        queue->first = (queue->first + 1) % QUEUE_312_CALLS;
    }
    queue->calls[queue->last] = (struct call_312){call_312, queue};
    queue->last = (queue->last + 1) % QUEUE_312_CALLS;
    PyThread_release_lock(queue->lock);
    on_call();
    return displaced.function ? displaced.function(displaced.argument) : 0;
}

static int length_of(const struct queue *queue)
{
    return (queue->next - queue->first + QUEUE_CALLS) % QUEUE_CALLS;
}

static void set_count(struct queue *queue)
{
    int length = length_of(queue);

    __atomic_store_n(&queue->limit, length > 1 ? LIMIT : LIMIT - 1, __ATOMIC_SEQ_CST);
    __atomic_store_n(&queue->count, length > 1 ? length : 0, __ATOMIC_SEQ_CST);
}

static int call(void *argument);

static void append_call(struct queue *queue)
{
    queue->calls[queue->next] = (struct call){call, queue, 0};
    queue->next = (queue->next + 1) % QUEUE_CALLS;
}

/* Needs the mutex, which it gives up meanwhile. It leaves room for ours. */
static int make_oldest(struct queue *queue)
{
    struct call oldest = queue->calls[queue->first];
    int result;

    queue->calls[queue->first] = (struct call){0};
    queue->first = (queue->first + 1) % QUEUE_CALLS;
    __atomic_store_n(&queue->limit, LIMIT - 1, __ATOMIC_SEQ_CST);
    __atomic_store_n(&queue->count, length_of(queue), __ATOMIC_SEQ_CST);
    PyMutex_Unlock((PyMutex *)&queue->mutex);
    result = oldest.function(oldest.argument);
    if (oldest.flags & CALL_FREES_ARGUMENT)
        PyMem_RawFree(oldest.argument);
    PyMutex_Lock((PyMutex *)&queue->mutex);
    return result;
}

/* It makes the other calls itself, so that `count` does not have ours in it while any of them or
 * our own work runs. Those can give up the GIL, and a main thread that exits meanwhile would spin
 * for as long as `count` is not 0, and never give that back. */
static int call(void *argument)
{
    struct queue *queue = argument;
    int result = 0;

    PyMutex_Lock((PyMutex *)&queue->mutex);
    for (int made = 0; !result && length_of(queue) && made < OTHERS_AT_ONCE; made++)
        result = make_oldest(queue);
    append_call(queue);
    set_count(queue);
    PyMutex_Unlock((PyMutex *)&queue->mutex);
    on_call();
    return result;
}

static int do_nothing(void *unused)
{
    (void)unused;
    return 0;
}

/* The queue moves between patch releases, so we add a call and look where it has gone. */
static struct queue_312 *find_queue_312(const struct interp *interp)
{
    char *start = (char *)interp->python;

    if (_PyEval_AddPendingCall(interp->python, do_nothing, interp->wakeup, 0))
        return NULL;
    for (size_t at = 0; at < SEARCHED_BYTES; at += sizeof(void *)) {
        struct queue_312 *queue = (void *)(start + at);
        const struct call_312 *last = &queue->calls[(queue->last - 1U) % QUEUE_312_CALLS];

        if (queue->calls_to_do == 1 && queue->lock && (unsigned)queue->busy <= 1 &&
            (unsigned)queue->last < QUEUE_312_CALLS && last->function == do_nothing &&
            last->argument == interp->wakeup)
            return queue;
    }
    return NULL;
}

static void *leave_call_312(const struct interp *interp)
{
    struct queue_312 *queue = NULL;

    /* A thread that needs no GIL can add a call of its own meanwhile. */
    for (int i = 0; !queue && i < ATTEMPTS; i++)
        queue = find_queue_312(interp);
    if (!queue || _PyEval_AddPendingCall(interp->python, call_312, queue, 0))
        return NULL;
    interp->wakeup->flags[0] = (uintptr_t)&queue->calls_to_do;
    interp->wakeup->flags[1] = (uintptr_t)queue - BREAKER_BEFORE_QUEUE_312;
    return queue;
}

/* Later ones are known by their two limits. */
static struct queue *find_queue(const struct interp *interp)
{
    for (size_t at = 0; at < SEARCHED_BYTES; at += sizeof(void *)) {
        struct queue *queue = (void *)((char *)interp->python + at);

        if (queue->limit == QUEUE_CALLS && queue->limit_at_once == QUEUE_CALLS_AT_ONCE &&
            (unsigned)queue->first < QUEUE_CALLS && (unsigned)queue->next < QUEUE_CALLS)
            return queue;
    }
    return NULL;
}

static const char *start_of(const struct dl_phdr_info *object, const ElfW(Phdr) * part)
{
    return (const char *)(object->dlpi_addr +
                          part->p_vaddr); /* NOLINT(performance-no-int-to-ptr) */
}

static bool has_text(const char *start, size_t size, const char *text)
{
    return memmem(start, size, text, strlen(text));
}

/* A build with assertions checks `count` against the queue, and would abort. Few others import
 * what an assertion calls, so few are searched for that one's text. */
static bool checks_count(void)
{
    const struct dl_phdr_info python = vmt_object_at(vmt_host_cpython());
    const ElfW(Phdr) * part, *end = python.dlpi_phdr + python.dlpi_phnum;
    const char *names = vmt_object_table(&python, DT_STRTAB);
    bool may_assert =
        names && has_text(names, vmt_object_number(&python, DT_STRSZ), "__assert_fail");

    for (part = python.dlpi_phdr; may_assert && part < end; part++) {
        if (part->p_type == PT_LOAD && part->p_flags & PF_R &&
            has_text(start_of(&python, part), part->p_filesz, "i == pending->next"))
            return true;
    }
    return false;
}

static void *leave_call(const struct interp *interp)
{
    struct queue *queue = checks_count() ? NULL : find_queue(interp);
    bool fits;

    if (!queue)
        return NULL;
    PyMutex_Lock((PyMutex *)&queue->mutex);
    fits = queue->count < LIMIT && queue->count == length_of(queue);
    if (fits) {
        append_call(queue);
        set_count(queue);
    }
    PyMutex_Unlock((PyMutex *)&queue->mutex);
    if (!fits)
        return NULL;
    interp->wakeup->due = (uintptr_t)&queue->count;
    interp->wakeup->flags[0] = (uintptr_t)&queue->limit + sizeof(queue->limit) - 1;
    interp->wakeup->flags[1] = (uintptr_t)&queue->count + sizeof(queue->count) - 1;
    return queue;
}

void queue_leave_call(const struct interp *interp, void (*called)(void))
{
    void *queue;

    on_call = called;
    interp->wakeup->flags[0] = interp->wakeup->flags[1] = interp->wakeup->due = 0;
    queue = abi_minor() == 12 ? leave_call_312(interp) : leave_call(interp);
    if (interp->python == PyInterpreterState_Main())
        main_queue = queue;
}

static int call_once(void *unused)
{
    (void)unused;
    on_call();
    return 0;
}

bool queue_request_here(const struct interp *interp)
{
    const struct vmt_wakeup_entry *entry = interp->wakeup;
    struct vmt_thread_state *thread;

    if (abi_minor() == 12 || !entry->flags[0])
        return false;
    thread = (void *)PyThreadState_GetUnchecked();
    for (size_t i = 0; i < 2; i++) /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
        __atomic_store_n((uint8_t *)entry->flags[i], 1, __ATOMIC_SEQ_CST);
    if (thread)
        __atomic_or_fetch(&thread->requests, VMT_REQUEST_CALLS, __ATOMIC_SEQ_CST);
    return true;
}

bool queue_may_block(const struct interp *interp)
{
    return abi_is_free_threaded() && !interp->wakeup->flags[0];
}

/* Any call brings ours into view. */
bool queue_request(const struct interp *interp)
{
    return !_PyEval_AddPendingCall(interp->python,
                                   interp->wakeup->flags[0] ? do_nothing : call_once, NULL, 0);
}

void queue_close(const struct interp *interp)
{
    if (interp->python == PyInterpreterState_Main())
        main_queue = NULL;
}

static bool has_call(const struct queue *queue)
{
    for (int i = queue->first; i != queue->next; i = (i + 1) % QUEUE_CALLS) {
        if (queue->calls[i].function == call)
            return true;
    }
    return false;
}

void queue_after_fork(bool was_in_call)
{
    struct queue_312 *old = main_queue;
    struct queue *queue = main_queue;

    if (main_queue && abi_minor() == 12) {
        old->busy &= !was_in_call;
    } else if (queue && queue->handling_thread &&
               queue->handling_thread != PyThreadState_GetUnchecked()) {
        queue->handling_thread = NULL;
        if (!has_call(queue) && length_of(queue) < LIMIT)
            append_call(queue);
        set_count(queue);
    }
}
