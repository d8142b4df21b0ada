#include "agent/wakeup.h"

#include <errno.h>
#include <stddef.h>

#include <vmtally/wakeup.h>

#include "agent/interrupt.h"
#include "base/proc.h"

#define SEMAPHORES_LIMIT 1024

struct waking {
    pid_t pid;
    const struct vmt_wakeup_table *table;
    const struct vmt_wakeup_entry *entry;
    uint64_t address; /* of the entry */
    enum wakeup_reason reason;
};

/* An agent that is still being loaded has no entries, and will look at its probes by itself. */
static int read_table(pid_t pid, uint64_t address, struct vmt_wakeup_table *table)
{
    int err = proc_read_memory(pid, address, table, sizeof(*table));

    if (!err && (table->magic != VMT_WAKEUP_MAGIC || table->semaphore_count > SEMAPHORES_LIMIT))
        return -EPROTO;
    return err;
}

static bool entry_is_due(pid_t pid, const struct vmt_wakeup_table *table,
                         const struct vmt_wakeup_entry *entry, enum wakeup_reason reason)
{
    uint16_t now[SEMAPHORES_LIMIT], seen[SEMAPHORES_LIMIT];
    size_t size = table->semaphore_count * sizeof(*now);

    if (!entry->interpreter || proc_read_memory(pid, table->semaphores, now, size) ||
        proc_read_memory(pid, entry->seen, seen, size))
        return false;
    for (size_t i = 0; i < table->semaphore_count; i++) {
        if (reason == WAKE_IF_BEHIND ? now[i] != seen[i] : entry->hooked && now[i] < seen[i])
            return true;
    }
    return false;
}

int wakeup_is_due(pid_t pid, uint64_t agent, enum wakeup_reason reason)
{
    struct vmt_wakeup_table table;
    int err = read_table(pid, agent, &table);

    for (size_t i = 0; !err && i < VMT_WAKEUP_ENTRIES; i++) {
        if (entry_is_due(pid, &table, &table.entries[i], reason))
            return 1;
    }
    return err;
}

static bool has_entry(const struct vmt_wakeup_table *table)
{
    for (size_t i = 0; i < VMT_WAKEUP_ENTRIES; i++) {
        if (table->entries[i].interpreter)
            return true;
    }
    return false;
}

bool wakeup_is_open(pid_t pid, uint64_t agent)
{
    struct vmt_wakeup_table table;

    return agent && !read_table(pid, agent, &table) && has_entry(&table);
}

bool wakeup_has_closed(pid_t pid, uint64_t agent)
{
    struct vmt_wakeup_table table;

    return agent && !read_table(pid, agent, &table) && table.started && !has_entry(&table);
}

bool wakeup_missed_interpreters(pid_t pid, uint64_t agent)
{
    struct vmt_wakeup_table table;
    uint64_t made;

    return !read_table(pid, agent, &table) && table.interpreters_made &&
           !proc_read_memory(pid, table.interpreters_made, &made, sizeof(made)) &&
           made != table.interpreters_expected && made != VMT_MADE_AT_FIRST;
}

static struct interrupt interrupt_of(pid_t pid, const struct vmt_wakeup_table *table,
                                     const struct vmt_wakeup_entry *entry)
{
    return (struct interrupt){
        .pid = pid, .runtime = table->runtime, .interpreter = entry->interpreter};
}

void wakeup_threads_made(pid_t pid, uint64_t agent, uint64_t made[VMT_WAKEUP_ENTRIES])
{
    struct vmt_wakeup_table table;
    int err = read_table(pid, agent, &table);

    for (size_t i = 0; i < VMT_WAKEUP_ENTRIES; i++) {
        const struct vmt_wakeup_entry *entry = &table.entries[i];

        made[i] = 0;
        if (!err && entry->due && entry_is_due(pid, &table, entry, WAKE_IF_BEHIND)) {
            struct interrupt interrupt = interrupt_of(pid, &table, entry);

            made[i] = interrupt_threads_made(&interrupt);
        }
    }
}

bool wakeup_lacks_tool(pid_t pid, uint64_t agent)
{
    struct vmt_wakeup_table table;
    int err = read_table(pid, agent, &table);

    for (size_t i = 0; !err && i < VMT_WAKEUP_ENTRIES; i++) {
        if (table.entries[i].no_tool)
            return true;
    }
    return false;
}

/* A subinterpreter's state is freed some time after its entry has closed. */
static bool needs_flags(const void *context)
{
    const struct waking *waking = context;
    struct vmt_wakeup_entry now;
    int32_t due = 0;

    return !(waking->entry->due &&
             proc_read_memory(waking->pid, waking->entry->due, &due, sizeof(due))) &&
           !due && !proc_read_memory(waking->pid, waking->address, &now, sizeof(now)) &&
           now.interpreter == waking->entry->interpreter && !now.calling_thread;
}

static bool has_answered(const void *context)
{
    const struct waking *waking = context;

    return !entry_is_due(waking->pid, waking->table, waking->entry, waking->reason);
}

/* An agent that has hooks also notices by itself, if any thread gives it work. */
static int wake_entry(const struct waking *waking)
{
    static const uint8_t set = 1;
    const struct vmt_wakeup_entry *entry = waking->entry;
    const struct store flags[STORES_LIMIT] = {{entry->flags[0], &set, 1},
                                              {entry->flags[1], &set, 1}};
    struct interrupt interrupt = interrupt_of(waking->pid, waking->table, entry);
    int err = entry->flags[0] ? stores_make(waking->pid, flags, needs_flags, waking) : -EXDEV;

    if (err < 0 || !entry->due)
        return err < 0 ? err : 0;
    interrupt.whom = waking->reason == WAKE_IF_BEHIND ? INTERRUPT_RUNNING : INTERRUPT_FIRST;
    interrupt.answered = has_answered;
    interrupt.context = waking;
    return interrupt_threads(&interrupt);
}

int wakeup_send(pid_t pid, uint64_t agent, enum wakeup_reason reason)
{
    struct vmt_wakeup_table table;
    int err = read_table(pid, agent, &table), first_error = 0;

    for (size_t i = 0; !err && i < VMT_WAKEUP_ENTRIES; i++) {
        const struct vmt_wakeup_entry *entry = &table.entries[i];
        uint64_t address = agent + (uint64_t)((const char *)entry - (const char *)&table);
        int failed = entry_is_due(pid, &table, entry, reason)
                         ? wake_entry(&(struct waking){pid, &table, entry, address, reason})
                         : 0;

        first_error = first_error ?: failed;
    }
    return err ?: first_error;
}
