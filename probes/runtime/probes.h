/* The probes and their semaphores. */
#ifndef RUNTIME_PROBES_H
#define RUNTIME_PROBES_H

#include <vmtally/block.h>
#include <vmtally/catalogue.h>
#include <vmtally/protocol.h>

#include "runtime/interpreter.h"

#define VMT_AS_GROUP(ID, name, wants) VMT_SEMAPHORE_GROUP_##ID,

/* An entry of VMT_PROBES has the semaphore of its own number. */
enum {
    VMT_SEMAPHORE_FUNCTION_ENTRY = VMT_PROBE_COUNT,
    VMT_SEMAPHORE_FUNCTION_RETURN,
    VMT_SEMAPHORE_LINE,
    VMT_SEMAPHORE_GC_START,
    VMT_SEMAPHORE_GC_DONE,
    VMT_SEMAPHORE_IMPORT_START,
    VMT_SEMAPHORE_IMPORT_DONE,
    VMT_SEMAPHORE_AUDIT,
    VMT_SEMAPHORE_FLUSH,
    VMT_WANT_GROUPS(VMT_AS_GROUP) VMT_SEMAPHORE_WANTS,
    VMT_SEMAPHORE_FOLLOWS = VMT_SEMAPHORE_WANTS + VMT_WANT_COUNT,
    /* These are no probe's. The VM changes them, so that polls notice the
     * Python API, a burst, and what another interpreter has switched for the process. */
    VMT_SEMAPHORE_API = VMT_SEMAPHORE_FOLLOWS + VMT_FOLLOWS,
    VMT_SEMAPHORE_SWITCHES,
};

/* One array, so that a poll reads a few vectors. The kernel writes to it. */
extern uint16_t vmt_semaphores[VMT_SEMAPHORES] __attribute__((visibility("hidden"), aligned(16)));

/* Those of the probe `followed`. A collector raises them before its follow probe, so that they
 * need no polling. */
extern uint16_t vmt_followed_semaphores[VMT_FOLLOWS][VMT_WANT_COUNT]
    __attribute__((visibility("hidden")));

static inline bool vmt_raised(int semaphore)
{
    return __atomic_load_n(&vmt_semaphores[semaphore], __ATOMIC_RELAXED);
}

void vmt_fire_probe(enum vmt_probe probe, const struct vmt_probe_strings *strings, long line,
                    long offset, long number);
void vmt_fire_flush(const struct vmt_block *block, enum vmt_flush why);
void vmt_fire_selectors(void);

/* Provider `python`, with CPython's documented arguments. */
typedef void vmt_place_probe(const char *file, const char *name, int line);
vmt_place_probe vmt_fire_function__entry;
vmt_place_probe vmt_fire_function__return;
vmt_place_probe vmt_fire_line;
void vmt_fire_gc_start(int generation);
void vmt_fire_gc_done(long collected);
void vmt_fire_import_start(const char *module);
void vmt_fire_import_done(const char *module, int found);
void vmt_fire_audit(const char *event, void *arguments);

#endif
