#include "agent/doorbell.h"

#include <errno.h>
#include <stddef.h>

#include <vmtally/doorbell.h>

#include "agent/freeze.h"
#include "base/proc.h"

#define SEMAPHORES_LIMIT 1024

struct ring {
    uint64_t doorbell;
    enum ring_reason reason;
};

/* An agent that is still being loaded has no doors, and will look at its probes by itself. */
static int read_bell(pid_t pid, uint64_t address, struct vmt_doorbell *bell)
{
    int err = proc_read_memory(pid, address, bell, sizeof(*bell));

    if (!err && (bell->magic != VMT_DOORBELL_MAGIC || bell->semaphore_count > SEMAPHORES_LIMIT))
        return -EPROTO;
    return err;
}

static bool door_is_due(pid_t pid, const struct vmt_doorbell *bell, const struct vmt_door *door,
                        enum ring_reason reason)
{
    uint16_t now[SEMAPHORES_LIMIT], seen[SEMAPHORES_LIMIT];
    size_t size = bell->semaphore_count * sizeof(*now);

    if (!door->queue || proc_read_memory(pid, bell->semaphores, now, size) ||
        proc_read_memory(pid, door->seen, seen, size))
        return false;
    for (size_t i = 0; i < bell->semaphore_count; i++) {
        if (reason == RING_IF_BEHIND ? now[i] != seen[i] : door->hooked && now[i] < seen[i])
            return true;
    }
    return false;
}

int doorbell_is_due(pid_t pid, uint64_t doorbell, enum ring_reason reason)
{
    struct vmt_doorbell bell;
    int err = read_bell(pid, doorbell, &bell);

    for (size_t i = 0; !err && i < VMT_DOORS; i++) {
        if (door_is_due(pid, &bell, &bell.doors[i], reason))
            return 1;
    }
    return err;
}

static bool has_door(const struct vmt_doorbell *bell)
{
    for (size_t i = 0; i < VMT_DOORS; i++) {
        if (bell->doors[i].queue)
            return true;
    }
    return false;
}

bool doorbell_is_open(pid_t pid, uint64_t doorbell)
{
    struct vmt_doorbell bell;

    return doorbell && !read_bell(pid, doorbell, &bell) && has_door(&bell);
}

bool doorbell_has_closed(pid_t pid, uint64_t doorbell)
{
    struct vmt_doorbell bell;

    return doorbell && !read_bell(pid, doorbell, &bell) && bell.function && !has_door(&bell);
}

bool doorbell_missed_interpreters(pid_t pid, uint64_t doorbell)
{
    struct vmt_doorbell bell;
    uint64_t made;

    return !read_bell(pid, doorbell, &bell) && bell.interpreters_made &&
           !proc_read_memory(pid, bell.interpreters_made, &made, sizeof(made)) &&
           made != bell.interpreters_harmless;
}

void doorbell_threads_made(pid_t pid, uint64_t doorbell, uint64_t made[VMT_DOORS])
{
    struct vmt_doorbell bell;
    int err = read_bell(pid, doorbell, &bell);

    for (size_t i = 0; i < VMT_DOORS; i++) {
        const struct vmt_door *door = &bell.doors[i];

        if (err || !door->threads || !door_is_due(pid, &bell, door, RING_IF_BEHIND) ||
            proc_read_memory(pid, door->threads - VMT_THREADS_MADE_BEFORE_HEAD, &made[i],
                             sizeof(*made)))
            made[i] = 0;
    }
}

bool doorbell_lacks_tool(pid_t pid, uint64_t doorbell)
{
    struct vmt_doorbell bell;
    int err = read_bell(pid, doorbell, &bell);

    for (size_t i = 0; !err && i < VMT_DOORS; i++) {
        if (bell.doors[i].no_tool)
            return true;
    }
    return false;
}

/* A queue is whole whenever its lock is free. Each is put back in one write. */
static int queue_call_312(pid_t pid, const struct vmt_door *door, uint64_t function)
{
    struct vmt_queue_312 queue;
    int lock_is_free = 0, err = proc_read_memory(pid, door->queue, &queue, sizeof(queue));
    unsigned after;

    if (!err)
        err = proc_read_memory(pid, queue.lock, &lock_is_free, sizeof(lock_is_free));
    if (err)
        return err;
    if ((unsigned)queue.first >= VMT_QUEUE_312_CALLS || (unsigned)queue.last >= VMT_QUEUE_312_CALLS)
        return -EBADMSG;
    after = (queue.last + 1U) % VMT_QUEUE_312_CALLS;
    if (lock_is_free != 1 || after == (unsigned)queue.first)
        return -EAGAIN;
    if (queue.calls[(queue.last - 1U) % VMT_QUEUE_312_CALLS].function != function) {
        queue.calls[queue.last].function = function;
        queue.calls[queue.last].argument = 0;
        queue.last = (int)after;
    }
    queue.calls_to_do = 1;
    err = freeze_write(pid, door->queue, &queue, sizeof(queue));
    return err ? err : freeze_set_bits(pid, door->queue - VMT_BREAKER_BEFORE_QUEUE_312, 1);
}

static int interrupt_thread(pid_t pid, uint64_t thread, const void *unused)
{
    (void)unused;
    return freeze_set_bits(pid, thread + VMT_THREAD_BREAKER, VMT_BREAKER_CALLS_TO_DO);
}

static int queue_call(pid_t pid, const struct vmt_door *door, uint64_t function)
{
    struct vmt_queue queue;
    int err = proc_read_memory(pid, door->queue, &queue, sizeof(queue));

    if (err)
        return err;
    if (queue.mutex || queue.count == queue.limit)
        return -EAGAIN;
    if ((unsigned)queue.first >= VMT_QUEUE_CALLS || (unsigned)queue.count >= VMT_QUEUE_CALLS ||
        (queue.first + queue.count) % VMT_QUEUE_CALLS != queue.next)
        return -EBADMSG;
    if (queue.calls[(queue.next + VMT_QUEUE_CALLS - 1) % VMT_QUEUE_CALLS].function != function) {
        queue.calls[queue.next].function = function;
        queue.calls[queue.next].argument = 0;
        queue.calls[queue.next].flags = 0;
        queue.next = (queue.next + 1) % VMT_QUEUE_CALLS;
        queue.count++;
        err = freeze_write(pid, door->queue, &queue, sizeof(queue));
    }
    /* Every thread, since the main one may be waiting for the others. */
    return err ? err : freeze_visit_threads(pid, door->threads, interrupt_thread, NULL);
}

static int ring_doors(pid_t pid, const void *context)
{
    const struct ring *ring = context;
    struct vmt_doorbell bell;
    int err = read_bell(pid, ring->doorbell, &bell);

    for (size_t i = 0; !err && i < VMT_DOORS; i++) {
        const struct vmt_door *door = &bell.doors[i];

        if (door_is_due(pid, &bell, door, ring->reason))
            err = (door->threads ? queue_call : queue_call_312)(pid, door, bell.function);
    }
    return err;
}

int doorbell_ring(pid_t pid, uint64_t doorbell, enum ring_reason reason)
{
    const struct ring ring = {doorbell, reason};
    int due = doorbell_is_due(pid, doorbell, reason);

    return due > 0 ? freeze_and_edit(pid, ring_doors, &ring) : due;
}
