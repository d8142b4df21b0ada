#include "count/lateness.h"

#include <vmtally/block.h>
#include <vmtally/catalogue.h>

#include "base/clock.h"
#include "base/proc.h"
#include "elf/file.h"

#define INTERPRETERS_LIMIT 1024 /* the list may change as we read it, or be a circle */
#define SEMAPHORES_LIMIT 512

#define READ(pid, address, into) (proc_read_memory(pid, address, &(into), sizeof(into)) == 0)

void lateness_expect(struct lateness *lateness, pid_t pid, const struct binary *binary,
                     uint64_t anchor, struct vmt_wants wants)
{
    struct vmt_wants ours = vmt_wants_translate(binary->layout, wants, &vmt_builtin_layout);
    Elf *elf = elf_open(binary->fd);
    GElf_Shdr known, wanted;
    bool is_vm = elf && elf_find_section(elf, VMT_ANCHOR_SECTION, &known) &&
                 elf_find_section(elf, VMT_INTERPRETERS_SECTION, &wanted) &&
                 READ(pid, anchor - known.sh_addr + wanted.sh_addr, lateness->interpreters);

    elf_end(elf);
    lateness->behind =
        !is_vm || vmt_wants_any(vmt_wants_without(ours, VMT_WANTS_OF(VMT_WANTS_PROMPT)));
}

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

static bool has_interpreter_behind(pid_t pid, const struct vmt_interpreter_list *list)
{
    uint64_t link = list->head, interpreter, gil;
    int32_t locked;

    for (int i = 0; i < INTERPRETERS_LIMIT && READ(pid, link, interpreter) && interpreter; i++) {
        if (READ(pid, interpreter + list->gil, gil) && READ(pid, gil + list->locked, locked) &&
            locked > 0 && !has_seen_probes(pid, list, interpreter))
            return true;
        link = interpreter + list->next;
    }
    return false;
}

bool lateness_look(struct lateness *lateness, pid_t pid)
{
    if (lateness->behind)
        lateness->behind = lateness->interpreters.head
                               ? has_interpreter_behind(pid, &lateness->interpreters)
                               : lateness->waiting && proc_is_busy(pid);
    return lateness->behind;
}

void lateness_read(struct lateness *lateness, pid_t pid)
{
    struct timespec used;
    clockid_t clock;

    /* If it has gone, the notice of its end has the time. */
    if (lateness->waiting && !clock_getcpuclockid(pid, &clock) && !clock_gettime(clock, &used))
        lateness->latest = (uint64_t)used.tv_sec * SECOND + (uint64_t)used.tv_nsec;
}

void lateness_start(struct lateness *lateness, pid_t pid)
{
    lateness_read(lateness, pid);
    lateness->started = lateness->judged = lateness->latest;
}

void lateness_end(struct lateness *lateness, uint64_t cpu_ns)
{
    if (lateness->waiting)
        lateness->latest = cpu_ns;
    lateness->waiting = false;
}

bool lateness_judge(struct lateness *lateness)
{
    bool late = lateness->latest > lateness->judged &&
                lateness->latest > lateness->started + LATENESS_LIMIT_MS * MILLISECOND;

    lateness->judged = lateness->latest;
    return late || lateness->behind;
}
