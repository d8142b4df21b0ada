// A reader of the counts inside the process: the vmtally module, -X vmtally,
// sys._stats_on() or sys.getdxp().
//
// Like a collector, each only subtracts one reading from another, so none can
// reset another's counts. A consumer that is all zeros is off and empty.
#ifndef VMTALLY_VM_CONSUMER_H
#define VMTALLY_VM_CONSUMER_H

#include "vmtally/counters.h"

#include "writer.h"

typedef struct consumer {
    struct consumer *next; // among those that have been started
    uint32_t wants;
    bool on;
    bool marks_region; // being on is a region for `vmtally stat --regions`
    Totals *sum;       // while on, less the process's counts at the start
} Consumer;

// These need a thread state. Starting fails only for lack of memory.
extern int _PyVmtally_Start(Consumer *consumer, uint32_t wants);
extern void _PyVmtally_Stop(Consumer *consumer);

extern void _PyVmtally_Clear(Consumer *consumer);
extern void _PyVmtally_FreeConsumer(Consumer *consumer);
// A copy of its counts, to be given to free(); NULL if there is no memory.
// With `take`, the consumer is cleared at the same instant.
extern Totals *_PyVmtally_Read(Consumer *consumer, bool take);

// In a forked child, with the lock held.
extern void _PyVmtally_RenewConsumers(void);
// At the end of the main interpreter.
extern void _PyVmtally_StopConsumers(void);

#endif
