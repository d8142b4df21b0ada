#include "runtime/sync.h"

#include <stdio.h>
#include <time.h>

#include "runtime/handover.h"
#include "runtime/heap.h"
#include "runtime/host.h"
#include "runtime/light.h"
#include "runtime/malloc_hooks.h"
#include "runtime/memory.h"
#include "runtime/samples.h"
#include "runtime/shares.h"
#include "runtime/stacks.h"
#include "runtime/thinning.h"
#include "runtime/wants.h"

#define WATCHABLE (VMT_WANTS_EVENTS | VMT_WANT(EXCEPTION_ORIGIN))
#define INHERITED_PARTS (VMT_PART(REGIONS) | VMT_PART(ROWS))

static struct {
    int asked; /* interpreters */
    struct vmt_wants counting;
    struct vmt_writer *memory_writer; /* NULL unless MEMORY is wanted */
    time_t flushed;
    bool forked;
    uint32_t flags;
    char python[sizeof(vmt_block->python)];
    char script[VMT_TEXT_LIMIT];
    const char *program;
} process;

void vmt_describe_process(const char *python, const char *script, bool is_worker)
{
    snprintf(process.python, sizeof(process.python), "%s", python);
    snprintf(process.script, sizeof(process.script), "%s", script);
    process.flags = is_worker ? VMT_BLOCK_WORKER : 0;
}

void vmt_describe_program(const char *path)
{
    process.program = path;
}

void vmt_flush(enum vmt_flush why)
{
    if (vmt_raised(VMT_SEMAPHORE_FLUSH)) {
        vmt_lock();
        vmt_hand_over(why);
        vmt_unlock();
    }
}

void vmt_flush_if_due(void)
{
    time_t now = time(NULL), last = __atomic_load_n(&process.flushed, __ATOMIC_RELAXED);

    vmt_light_poll();
    if (now == last)
        return;
    __atomic_store_n(&process.flushed, now, __ATOMIC_RELAXED);
    vmt_malloc_hooks_check();
    if (last)
        vmt_flush(VMT_FLUSH_PERIODIC);
}

/* The static functions from here on need the lock. */
static uint32_t parts_for(struct vmt_wants wants)
{
    return VMT_PART(MAIN) | (VMT_WANTED(&wants, OPCODES) ? VMT_PART(PAIRS) : 0) |
           (VMT_WANTED(&wants, REGIONS) ? VMT_PART(REGIONS) : 0) |
           (wants.words[0] & (VMT_WANTS_ROWS | VMT_WANT(MEMORY)) ? VMT_PART(ROWS) : 0);
}

static void free_parts(uint32_t parts)
{
    for (struct vmt_writer *writer = vmt_writers; writer; writer = writer->next) {
        if (parts & VMT_PART(PAIRS))
            VMT_PUBLISH(writer->tables[VMT_PAIRS], 0);
        if (parts & VMT_PART(REGIONS))
            memset(writer->checkpoints, 0, sizeof(writer->checkpoints));
        if (parts & VMT_PART(ROWS))
            writer->sites = 0;
    }
    if (parts & VMT_PART(ROWS))
        vmt_block->flags &= ~VMT_BLOCK_ROWS_FULL;
    for (enum vmt_part part = 0; part < VMT_PART_COUNT; part++) {
        if (parts & 1U << part)
            vmt_block_free_part(part);
    }
}

/* An interpreter that sleeps through a detach holds on to its parts until it wakes. The block goes
 * when the last has left it, so that a process is afterwards as it was before. */
static void free_unused(void)
{
    struct vmt_wants api_wants = vmt_api_wants();
    uint32_t used = parts_for(vmt_wants_union(process.counting, api_wants));
    bool any = process.asked || vmt_wants_any(api_wants);

    if (!vmt_block)
        return;
    for (const struct vmt_writer *writer = vmt_writers; writer; writer = writer->next) {
        used |= writer->parts;
        any |= writer->taken;
    }
    if (any) {
        free_parts(~used);
        return;
    }
    vmt_hand_over(VMT_FLUSH_FINAL);
    VMT_PUBLISH(vmt_writers, NULL);
    vmt_block_close();
}

static void describe_block(struct vmt_wants asked, struct vmt_wants served, uint32_t events)
{
    uint32_t fresh = events & VMT_WANTS_EVENTS & ~vmt_wants_mask(&vmt_block->events);

    for (unsigned event = 0; event < VMT_PROBE_EXCEPTION_ORIGIN; event++)
        vmt_block->switched_on[event] += fresh >> event & 1;
    vmt_block->events = VMT_WANTS_OF(events & VMT_WANTS_EVENTS);
    vmt_block->served = served;
    vmt_block->asked = asked;
    /* A want that has gone starts with a clean record if it comes again. */
    asked = vmt_wants_union(asked, VMT_WANTS_OF(events));
    for (int i = 0; i < VMT_WANT_WORDS; i++)
        __atomic_and_fetch(&vmt_block->short_of.words[i], asked.words[i], __ATOMIC_RELAXED);
    if (!vmt_wants_any(vmt_block->short_of))
        __atomic_and_fetch(&vmt_block->flags, ~(VMT_BLOCK_DISTURBED | VMT_BLOCK_UNSEEN_TASKS),
                           __ATOMIC_RELAXED);
}

static void set_asked(struct vmt_interpreter *interpreter, bool asked)
{
    process.asked += asked - interpreter->asked;
    interpreter->asked = asked;
}

static void update_writer(struct vmt_writer *writer, struct vmt_wants wants)
{
    uint32_t row_wants = vmt_wants_mask(&wants) & VMT_WANTS_ROWS;

    if (writer->region_shares)
        vmt_shares_switch(writer, NULL);
    vmt_stacks_forget(writer);
    vmt_light_use_samples(writer, VMT_WANTED(&wants, LIGHT));
    if (row_wants != writer->row_wants)
        vmt_rows_forget_cache(writer);
    writer->row_wants = row_wants;
    writer->row_region = 0;
    writer->parts = parts_for(wants);
    writer->taken = vmt_wants_any(wants);
    writer->forked_in_region &= writer->taken && VMT_WANTED(&wants, REGIONS);
    if (!vmt_writer_use_pairs(writer, VMT_WANTED(&wants, OPCODES)))
        vmt_block_note_loss(VMT_WANTS_OF(VMT_WANT(OPCODES)));
}

static void update_memory(struct vmt_wants wants)
{
    bool on = VMT_WANTED(&wants, MEMORY);
    uint64_t own = on ? VMT_WANT(MEMORY) | VMT_WANT(REGIONS) | VMT_WANTS_ROWS : 0;

    if (on && !process.memory_writer && !(process.memory_writer = vmt_writer_take()))
        vmt_block_note_loss(VMT_WANTS_OF(VMT_WANT(MEMORY)));
    if (process.memory_writer)
        update_writer(process.memory_writer, vmt_wants_common(wants, VMT_WANTS_OF(own)));
    if (!on)
        process.memory_writer = NULL;
    vmt_samples_use(process.memory_writer);
    vmt_malloc_hooks_want(process.memory_writer);
}

static void apply_semaphores(struct vmt_interpreter *interpreter, uint16_t *seen)
{
    struct vmt_wants asked = vmt_wants_asked(seen), served = vmt_host_served();

    interpreter->counting = process.counting = vmt_wants_common(vmt_light_wants(asked), served);
    interpreter->probed = vmt_probed_events(seen) & vmt_wants_mask(&served);
    interpreter->watched = (vmt_wants_mask(&process.counting) & WATCHABLE) | interpreter->probed;
    vmt_thinning_allow(VMT_WANTED(&asked, LIGHT) &&
                       !((vmt_wants_mask(&asked) | interpreter->probed) & VMT_WANTS_EXCEPTIONS));
    interpreter->in_stats_region = vmt_in_stats_region();

    /* An interpreter that has slept through an attach and a detach finds the tracers' semaphores
     * as it left them, but not this one if another has changed the switches meanwhile. */
    seen[VMT_SEMAPHORE_SWITCHES] = vmt_host_switch(process.counting, seen);
    __atomic_store_n(&vmt_semaphores[VMT_SEMAPHORE_SWITCHES], seen[VMT_SEMAPHORE_SWITCHES],
                     __ATOMIC_RELAXED);

    set_asked(interpreter, vmt_wants_any(asked));
    if (interpreter->asked && !vmt_block)
        vmt_block_open(process.python, process.script, process.program, process.flags);
    if (vmt_block)
        describe_block(asked, served, interpreter->watched);
    update_memory(process.counting);
}

bool vmt_sync(struct vmt_interpreter *interpreter, bool ending)
{
    uint16_t seen[VMT_SEMAPHORES];
    bool changed;

    vmt_forget_room();
    /* Read under the lock, so that an older reading never undoes a newer one. */
    vmt_lock();
    memcpy(seen, vmt_semaphores, sizeof(seen));
    changed = memcmp(seen, interpreter->seen, VMT_SEMAPHORE_API * sizeof(*seen)) != 0;
    if (!ending)
        apply_semaphores(interpreter, seen);
    memcpy(interpreter->seen, seen, sizeof(seen));
    interpreter->raised = false;
    for (int i = 0; i < VMT_SEMAPHORES; i++)
        interpreter->raised |= seen[i] != 0;
    vmt_unlock();
    vmt_malloc_hooks_update();
    return changed;
}

void vmt_update_writer(struct vmt_writer **writer, const struct vmt_interpreter *interpreter)
{
    struct vmt_wants wants = interpreter ? interpreter->counting : (struct vmt_wants){{0}};

    vmt_lock();
    if (!*writer && vmt_wants_any(wants) && !(*writer = vmt_writer_take()))
        vmt_block_note_loss(wants);
    if (*writer)
        update_writer(*writer, wants);
    if (!vmt_wants_any(wants))
        *writer = NULL;
    free_unused();
    vmt_unlock();
}

void vmt_keep_region_counts(struct vmt_writer *writer, bool keep)
{
    if (!writer)
        return;
    vmt_lock();
    __atomic_add_fetch(&vmt_block->moves, !keep, __ATOMIC_SEQ_CST);
    vmt_shares_keep(writer, keep);
    vmt_rows_keep(writer, keep);
    __atomic_add_fetch(&vmt_block->moves, !keep, __ATOMIC_SEQ_CST);
    vmt_unlock();
}

void vmt_leave(struct vmt_interpreter *interpreter)
{
    vmt_lock();
    interpreter->counting = (struct vmt_wants){{0}};
    set_asked(interpreter, false);
    if (!process.asked)
        update_memory(interpreter->counting);
    free_unused();
    vmt_unlock();
    vmt_malloc_hooks_update();
}

/* The code that was interrupted may hold pointers into rows and regions, so those stay mapped. */
void vmt_after_fork(void)
{
    vmt_block_renew(INHERITED_PARTS);
    vmt_samples_after_fork();
    vmt_heap_restart();
    vmt_thinning_allow(false);
    if (!vmt_block)
        return;
    vmt_writers_zero();
    process.forked = true;
    process.flushed = 0;
    vmt_semaphores[VMT_SEMAPHORE_SWITCHES] = UINT16_MAX;
}

bool vmt_finish_fork(void)
{
    if (!process.forked)
        return false;
    vmt_lock();
    process.forked = false;
    vmt_light_after_fork();
    for (struct vmt_writer *writer = vmt_writers; writer; writer = writer->next) {
        vmt_rows_forget_cache(writer);
        vmt_stacks_forget(writer);
        vmt_light_use_samples(writer, false);
        writer->forked_in_region = writer->region_shares != 0;
        writer->region_shares = writer->row_region = 0;
    }
    if (vmt_block) {
        vmt_block->moves = 0;
        free_parts(INHERITED_PARTS);
    }
    vmt_unlock();
    return true;
}
