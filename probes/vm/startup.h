// -X vmtally=SET and VMTALLY=SET: counting from start-up to exit.
#ifndef VMTALLY_VM_STARTUP_H
#define VMTALLY_VM_STARTUP_H

#include "vmtally/selection.h"

#include "consumer.h"

#define DEFAULT_SET "events,rare"

extern PyStatus _PyVmtally_StartFromOptions(const PyConfig *config);
// Before an exec, which may fail: saves the counts so far to VMTALLY_DIR.
extern void _PyVmtally_SaveFromOptions(void);
extern void _PyVmtally_FinishFromOptions(void);

// NULL if neither option was given.
extern Consumer *
_PyVmtally_OptionsConsumer(const struct vmt_selection **selection);

#endif
