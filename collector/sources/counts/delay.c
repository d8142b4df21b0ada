#include "sources/counts/delay.h"

#include <vmtally/block.h>
#include <vmtally/catalogue.h>

#include "agent/wakeup.h"
#include "base/clock.h"
#include "base/proc.h"
#include "elf/file.h"

#define INTERPRETERS_LIMIT 1024 /* the list may change as we read it, or be a circle */
#define SEMAPHORES_LIMIT 512

#define READ(pid, address, into) (proc_read_memory(pid, address, &(into), sizeof(into)) == 0)

static bool has_seen_probes(pid_t pid, const struct vmt_interpreter_list *list,
                            uint64_t interpreter)
{
    uint16_t raised[SEMAPHORES_LIMIT], seen[SEMAPHORES_LIMIT];
    size_t size = list->semaphore_count * sizeof(*raised);

    if (size > sizeof(raised) || proc_read_memory(pid, list->semaphores, raised, size) ||
        proc_read_memory(pid, interpreter + list->seen, seen, size))
        return false;
    for (size_t i = 0; i < list->semaphore_count; i++) {
        if (raised[i] && !seen[i])
            return false;
    }
    return true;
}

static bool has_interpreter_behind(pid_t pid, const struct vmt_interpreter_list *list,
                                   bool must_run)
{
    uint64_t link = list->head, interpreter, gil;
    int32_t locked;

    for (int i = 0; i < INTERPRETERS_LIMIT && READ(pid, link, interpreter) && interpreter; i++) {
        bool runs = READ(pid, interpreter + list->gil, gil) &&
                    READ(pid, gil + list->locked, locked) && locked > 0;

        if ((runs || !must_run) && !has_seen_probes(pid, list, interpreter))
            return true;
        link = interpreter + list->next;
    }
    return false;
}

/* Its address in the process, or 0. */
static uint64_t find_section(Elf *elf, uint64_t anchor, const char *name)
{
    GElf_Shdr known, wanted;

    return elf && anchor && elf_find_section(elf, VMT_ANCHOR_SECTION, &known) &&
                   elf_find_section(elf, name, &wanted)
               ? anchor - known.sh_addr + wanted.sh_addr
               : 0;
}

void delay_expect(struct delay *delay, pid_t pid, const struct binary *binary, uint64_t anchor,
                  const struct request *request, struct vmt_wants asked)
{
    struct vmt_wants ours =
        vmt_wants_translate(binary->layout, request->selected, &vmt_builtin_layout);
    Elf *elf = elf_open(binary->fd);
    uint64_t list = find_section(elf, anchor, VMT_INTERPRETERS_SECTION);
    uint64_t agent = find_section(elf, anchor, VMT_WAKEUP_SECTION);
    bool is_vm = list && READ(pid, list, delay->interpreters);
    bool lacks_probes =
        request->probes &&
        (is_vm ? has_interpreter_behind(pid, &delay->interpreters, false)
               : !wakeup_is_open(pid, agent) || wakeup_is_due(pid, agent, WAKE_IF_BEHIND));

    elf_end(elf);
    delay->waiting = lacks_probes || (!delay->has_ended && request_lacks(request, asked));
    delay->behind =
        !is_vm || vmt_wants_any(vmt_wants_without(ours, VMT_WANTS_OF(VMT_WANTS_PROMPT)));
}

bool delay_look(struct delay *delay, pid_t pid)
{
    if (delay->behind)
        delay->behind = delay->interpreters.head
                            ? has_interpreter_behind(pid, &delay->interpreters, true)
                            : delay->waiting && proc_is_busy(pid);
    return delay->behind;
}

void delay_read(struct delay *delay, pid_t pid)
{
    /* If it has gone, the notice of its end has the time. */
    if (delay->waiting)
        proc_cpu_time(pid, &delay->latest);
}

void delay_start(struct delay *delay, pid_t pid)
{
    delay_read(delay, pid);
    delay->started = delay->judged = delay->latest;
}

void delay_end(struct delay *delay, uint64_t cpu_ns)
{
    if (delay->waiting)
        delay->latest = cpu_ns;
    delay->waiting = false;
    delay->has_ended = true;
}

bool delay_judge(struct delay *delay)
{
    bool late = delay->latest > delay->judged &&
                delay->latest > delay->started + DELAY_LIMIT_MS * MILLISECOND;

    delay->judged = delay->latest;
    return late || delay->behind;
}
