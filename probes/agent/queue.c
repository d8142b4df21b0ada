/* Our call puts itself back each time that it is made, so the queue always has it. While it is
 * alone there, CPython is told that there is nothing to do:
 *
 *   3.12   `calls_to_do` stays 0. A collector sets that, and then the eval breaker.
 *   later  `count` leaves it out. A collector sets the top byte of `limit` and then that of
 * `count`, which so stops being 0, goes on counting, and still meets `limit` when the queue is
 * full. A thread that takes the GIL looks at `count` by itself. */
#include "agent/queue.h"

#include <link.h>

#include "agent/abi.h"
#include "agent/state.h"

#define SEARCHED_BYTES 16384 /* of an interpreter's state, which is ten times that or more */
#define ATTEMPTS 3
#define LIMIT (QUEUE_CALLS - 1) /* ours included, so that `first` and `next` tell how many */

#pragma GCC visibility push(default)
int PyThread_acquire_lock(void *, int);
void PyThread_release_lock(void *);
__attribute__((weak)) void PyMutex_Lock(uint8_t *);
__attribute__((weak)) void PyMutex_Unlock(uint8_t *);
#pragma GCC visibility pop

static void (*on_woken)(void);

/* `displaced` is the oldest call, if ours has had to take its room in a full queue. */
static int finish_call(struct call displaced)
{
    int result;

    on_woken();
    if (!displaced.function)
        return 0;
    result = displaced.function(displaced.argument);
    if (displaced.flags & CALL_FREES_ARGUMENT)
        PyMem_RawFree(displaced.argument);
    return result;
}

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
    return finish_call((struct call){displaced.function, displaced.argument, 0});
}

static int call(void *argument)
{
    struct queue *queue = argument;
    struct call displaced = {0};
    int others;

    PyMutex_Lock(&queue->mutex);
    others = (queue->next - queue->first + QUEUE_CALLS) % QUEUE_CALLS;
    if (others == LIMIT) {
        displaced = queue->calls[queue->first];
        queue->calls[queue->first] = (struct call){0};
        queue->first = (queue->first + 1) % QUEUE_CALLS;
        others--;
    }
    queue->calls[queue->next] = (struct call){call, queue, 0};
    queue->next = (queue->next + 1) % QUEUE_CALLS;
    __atomic_store_n(&queue->limit, others ? LIMIT : LIMIT - 1, __ATOMIC_SEQ_CST);
    __atomic_store_n(&queue->count, others ? others + 1 : 0, __ATOMIC_SEQ_CST);
    PyMutex_Unlock(&queue->mutex);
    return finish_call(displaced);
}

static bool lower_limit(struct queue *queue)
{
    bool has_room;

    PyMutex_Lock(&queue->mutex);
    has_room = queue->count < LIMIT;
    if (has_room)
        queue->limit = LIMIT;
    PyMutex_Unlock(&queue->mutex);
    return has_room;
}

/* Whether a queue at `at` would have just had a call added, as its number `index`. */
static bool fits_312(const char *at, int index)
{
    const struct queue_312 *queue = (const void *)at;

    return queue->last == (index + 1) % QUEUE_312_CALLS && queue->calls_to_do == 1 && queue->lock &&
           (unsigned)queue->busy <= 1;
}

static bool fits(const char *at, int index)
{
    const struct queue *queue = (const void *)at;

    return queue->next == (index + 1) % QUEUE_CALLS && queue->limit == QUEUE_CALLS &&
           (queue->first + queue->count) % QUEUE_CALLS == queue->next;
}

static char *queue_around(char *added, const char *lowest)
{
    bool old = abi_minor() == 12;
    size_t before = old ? offsetof(struct queue_312, calls) : offsetof(struct queue, calls);
    size_t step = old ? sizeof(struct call_312) : sizeof(struct call);

    for (int index = 0; index < (old ? QUEUE_312_CALLS : QUEUE_CALLS); index++) {
        size_t back = before + (size_t)index * step;

        if (back <= (size_t)(added - lowest) && (old ? fits_312 : fits)(added - back, index))
            return added - back;
    }
    return NULL;
}

static int do_nothing(void *unused)
{
    (void)unused;
    return 0;
}

/* The queue moves between patch releases, so we add a call and look where it has gone. */
static char *find_queue(const struct interp *interp)
{
    uintptr_t *words = (void *)interp->python;
    char *queue = NULL;

    if (_PyEval_AddPendingCall(interp->python, do_nothing, interp->door, 0))
        return NULL;
    for (size_t i = 0; !queue && i < SEARCHED_BYTES / sizeof(*words); i++) {
        if (words[i] == (uintptr_t)do_nothing && words[i + 1] == (uintptr_t)interp->door)
            queue = queue_around((char *)&words[i], (const char *)words);
    }
    return queue;
}

/* The first segment has the names that the object imports. */
static bool holds_text(const struct dl_phdr_info *object, const char *text, unsigned segments)
{
    for (const ElfW(Phdr) *part = object->dlpi_phdr;
         segments && part < object->dlpi_phdr + object->dlpi_phnum; part++) {
        /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
        const char *start = (const char *)(object->dlpi_addr + part->p_vaddr);

        if (part->p_type != PT_LOAD || !(part->p_flags & PF_R))
            continue;
        if (memmem(start, part->p_filesz, text, strlen(text)))
            return true;
        segments--;
    }
    return false;
}

/* A build with assertions checks `count` against the queue, and would abort. */
static int checks_count(struct dl_phdr_info *object, size_t size, void *constant)
{
    (void)size;
    for (const ElfW(Phdr) *part = object->dlpi_phdr; part < object->dlpi_phdr + object->dlpi_phnum;
         part++) {
        if (part->p_type == PT_LOAD &&
            (uintptr_t)constant - (object->dlpi_addr + part->p_vaddr) < part->p_memsz)
            return holds_text(object, "__assert_fail", 1) &&
                   holds_text(object, "i == pending->next", object->dlpi_phnum);
    }
    return false;
}

void queue_leave_call(struct interp *interp, void (*woken)(void))
{
    struct vmt_door *door = interp->door;
    bool old = abi_minor() == 12;
    char *queue = NULL;

    on_woken = woken;
    door->flags[0] = door->flags[1] = door->due = 0;
    if (!old && dl_iterate_phdr(checks_count, (void *)VMT_AS(PyTypeObject, &PyType_Type)->tp_name))
        return;
    /* A thread that needs no interpreter can add a call of its own meanwhile. */
    interp_stop_threads(interp);
    for (int i = 0; !queue && i < ATTEMPTS; i++)
        queue = find_queue(interp);
    interp_resume_threads(interp);
    if (!queue || (!old && !lower_limit((void *)queue)) ||
        _PyEval_AddPendingCall(interp->python, old ? call_312 : call, queue, 0))
        return;
    if (old) {
        door->flags[0] = (uintptr_t)queue + offsetof(struct queue_312, calls_to_do);
        door->flags[1] = (uintptr_t)queue - BREAKER_BEFORE_QUEUE_312;
    } else {
        door->due = (uintptr_t)queue + offsetof(struct queue, count);
        door->flags[0] = (uintptr_t)queue + offsetof(struct queue, limit) + sizeof(int32_t) - 1;
        door->flags[1] = door->due + sizeof(int32_t) - 1;
    }
}
