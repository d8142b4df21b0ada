#include "agent/doorbell.h"

#include <errno.h>
#include <stddef.h>

#include <vmtally/doorbell.h>

#include "agent/interrupt.h"
#include "base/proc.h"

#define SEMAPHORES_LIMIT 1024

struct ring {
    pid_t pid;
    const struct vmt_doorbell *bell;
    const struct vmt_doorbell_entry *door;
    uint64_t address; /* of the door */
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

static bool door_is_due(pid_t pid, const struct vmt_doorbell *bell,
                        const struct vmt_doorbell_entry *door, enum ring_reason reason)
{
    uint16_t now[SEMAPHORES_LIMIT], seen[SEMAPHORES_LIMIT];
    size_t size = bell->semaphore_count * sizeof(*now);

    if (!door->interpreter || proc_read_memory(pid, bell->semaphores, now, size) ||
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

    for (size_t i = 0; !err && i < VMT_DOORBELL_ENTRIES; i++) {
        if (door_is_due(pid, &bell, &bell.entries[i], reason))
            return 1;
    }
    return err;
}

static bool has_door(const struct vmt_doorbell *bell)
{
    for (size_t i = 0; i < VMT_DOORBELL_ENTRIES; i++) {
        if (bell->entries[i].interpreter)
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

    return doorbell && !read_bell(pid, doorbell, &bell) && bell.started && !has_door(&bell);
}

bool doorbell_missed_interpreters(pid_t pid, uint64_t doorbell)
{
    struct vmt_doorbell bell;
    uint64_t made;

    return !read_bell(pid, doorbell, &bell) && bell.interpreters_made &&
           !proc_read_memory(pid, bell.interpreters_made, &made, sizeof(made)) &&
           made != bell.interpreters_expected && made != VMT_MADE_AT_FIRST;
}

static struct interrupt interrupt_of(pid_t pid, const struct vmt_doorbell *bell,
                                     const struct vmt_doorbell_entry *door)
{
    return (struct interrupt){
        .pid = pid, .runtime = bell->runtime, .interpreter = door->interpreter};
}

void doorbell_threads_made(pid_t pid, uint64_t doorbell, uint64_t made[VMT_DOORBELL_ENTRIES])
{
    struct vmt_doorbell bell;
    int err = read_bell(pid, doorbell, &bell);

    for (size_t i = 0; i < VMT_DOORBELL_ENTRIES; i++) {
        const struct vmt_doorbell_entry *door = &bell.entries[i];

        made[i] = 0;
        if (!err && door->due && door_is_due(pid, &bell, door, RING_IF_BEHIND)) {
            struct interrupt interrupt = interrupt_of(pid, &bell, door);

            made[i] = interrupt_threads_made(&interrupt);
        }
    }
}

bool doorbell_lacks_tool(pid_t pid, uint64_t doorbell)
{
    struct vmt_doorbell bell;
    int err = read_bell(pid, doorbell, &bell);

    for (size_t i = 0; !err && i < VMT_DOORBELL_ENTRIES; i++) {
        if (bell.entries[i].no_tool)
            return true;
    }
    return false;
}

/* A subinterpreter's state is freed some time after its door has closed. */
static bool needs_flags(const void *context)
{
    const struct ring *ring = context;
    struct vmt_doorbell_entry now;
    int32_t due = 0;

    return !(ring->door->due && proc_read_memory(ring->pid, ring->door->due, &due, sizeof(due))) &&
           !due && !proc_read_memory(ring->pid, ring->address, &now, sizeof(now)) &&
           now.interpreter == ring->door->interpreter && !now.calling_thread;
}

static bool has_answered(const void *context)
{
    const struct ring *ring = context;

    return !door_is_due(ring->pid, ring->bell, ring->door, ring->reason);
}

/* An agent that has hooks also notices by itself, if any thread gives it work. */
static int ring_door(const struct ring *ring)
{
    static const uint8_t set = 1;
    const struct vmt_doorbell_entry *door = ring->door;
    const struct store flags[STORES_LIMIT] = {{door->flags[0], &set, 1}, {door->flags[1], &set, 1}};
    struct interrupt interrupt = interrupt_of(ring->pid, ring->bell, door);
    int err = door->flags[0] ? stores_make(ring->pid, flags, needs_flags, ring) : -EXDEV;

    if (err < 0 || !door->due)
        return err < 0 ? err : 0;
    interrupt.whom = ring->reason == RING_IF_BEHIND ? INTERRUPT_RUNNING : INTERRUPT_FIRST;
    interrupt.answered = has_answered;
    interrupt.context = ring;
    return interrupt_threads(&interrupt);
}

int doorbell_ring(pid_t pid, uint64_t doorbell, enum ring_reason reason)
{
    struct vmt_doorbell bell;
    int err = read_bell(pid, doorbell, &bell), first_error = 0;

    for (size_t i = 0; !err && i < VMT_DOORBELL_ENTRIES; i++) {
        const struct vmt_doorbell_entry *door = &bell.entries[i];
        uint64_t address = doorbell + (uint64_t)((const char *)door - (const char *)&bell);
        int failed = door_is_due(pid, &bell, door, reason)
                         ? ring_door(&(struct ring){pid, &bell, door, address, reason})
                         : 0;

        first_error = first_error ?: failed;
    }
    return err ?: first_error;
}
