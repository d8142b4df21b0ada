// The result of a process that has counted itself, as JSON or as a table.
#ifndef VMTALLY_VM_RESULT_H
#define VMTALLY_VM_RESULT_H

#include "vmtally/selection.h"

#include "dump.h"
#include "writer.h"

typedef struct {
    const Totals *totals;
    const struct vmt_selection *selection;
    const char *command; // from _PyVmtally_CommandAsJSON()
    time_t started;
    double seconds;
    bool exact;
    bool other_events; // events that were not selected have been on
} Result;

// A JSON array to be given to free(), or NULL if there is no memory.
extern char *_PyVmtally_CommandAsJSON(const PyWideStringList *argv);

// Their context is a Result.
extern _PyVmtally_Printer _PyVmtally_PrintJSON;
extern _PyVmtally_Printer _PyVmtally_PrintTable;

#endif
