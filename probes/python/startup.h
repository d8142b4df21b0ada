// -X vmtally=SET and VMTALLY=SET: counting from start-up to exit.
#ifndef VMTALLY_VM_STARTUP_H
#define VMTALLY_VM_STARTUP_H

#define DEFAULT_SET "events,rare"

extern PyStatus _PyVmtally_StartFromOptions(const PyConfig *config);
extern void _PyVmtally_FinishFromOptions(void);
// Saves the counts to VMTALLY_DIR before an exec, and takes that back if it
// fails.
extern void _PyVmtally_SaveFromOptions(void);
extern void _PyVmtally_UnsaveFromOptions(void);

#endif
