// The probe sites and their semaphores.
#ifndef VMTALLY_VM_PROBES_H
#define VMTALLY_VM_PROBES_H

#include "pycore_code.h"
#include "vmtally/protocol.h"

#define VMT_AS_GROUP(ID, name, wants) SEMAPHORE_GROUP_##ID,

// An entry of VMT_PROBES has the semaphore of its own number.
enum {
    SEMAPHORE_FUNCTION_ENTRY = VMT_PROBE_COUNT,
    SEMAPHORE_FUNCTION_RETURN,
    SEMAPHORE_LINE,
    SEMAPHORE_GC_START,
    SEMAPHORE_GC_DONE,
    SEMAPHORE_IMPORT_START,
    SEMAPHORE_IMPORT_DONE,
    SEMAPHORE_AUDIT,
    SEMAPHORE_FLUSH,
    VMT_WANT_GROUPS(VMT_AS_GROUP) SEMAPHORE_WANTS,
    SEMAPHORE_FOLLOWS = SEMAPHORE_WANTS + VMT_WANT_COUNT,
    // These are no probe's. The VM changes them, so that polls notice the
    // Python API, and what another interpreter has switched for the process.
    SEMAPHORE_API = SEMAPHORE_FOLLOWS + VMT_FOLLOWS,
    SEMAPHORE_SWITCHES,
};

// One array, so that a poll reads a few vectors. The kernel writes to it.
extern uint16_t _PyVmtally_semaphores[VMTALLY_SEMAPHORES]
    __attribute__((visibility("hidden"), aligned(16)));

static inline bool
_PyVmtally_Raised(int semaphore)
{
    return __atomic_load_n(&_PyVmtally_semaphores[semaphore],
                           __ATOMIC_RELAXED);
}

extern void _PyVmtally_FireProbe(enum vmt_probe probe,
                                 const struct vmt_hit *strings, long line,
                                 long offset, long number);
extern void _PyVmtally_FireFlush(const struct vmt_block *block,
                                 enum vmt_flush why);
extern void _PyVmtally_FireSelectors(void);

// Provider `python`, with CPython's documented arguments.
typedef void _PyVmtally_PlaceProbe(const char *file, const char *name,
                                   int line);
extern _PyVmtally_PlaceProbe _PyVmtally_Fire_function__entry;
extern _PyVmtally_PlaceProbe _PyVmtally_Fire_function__return;
extern _PyVmtally_PlaceProbe _PyVmtally_Fire_line;
extern void _PyVmtally_FireGCStart(int generation);
extern void _PyVmtally_FireGCDone(long collected);
extern void _PyVmtally_FireImportStart(const char *module);
extern void _PyVmtally_FireImportDone(const char *module, int found);
extern void _PyVmtally_FireAudit(const char *event, void *arguments);

#endif
