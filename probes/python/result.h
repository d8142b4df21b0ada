// The result of a process that has counted itself, as JSON or as a table.
#ifndef VMTALLY_PYTHON_RESULT_H
#define VMTALLY_PYTHON_RESULT_H

#include "vmtally/selection.h"
#include "vmtally/window.h"

#include "runtime/consumer.h"
#include "runtime/dump.h"

struct vmt_result {
    const struct vmt_consumer *consumer;
    const struct vmt_totals *totals; // just read from it
    const struct vmt_selection *selection;
    const char *command; // from vmt_command_as_json()
    const char *python;
    time_t started;
    struct vmt_window window;
    uint32_t events; // a mask of those that have been on, for anyone
};

// A JSON array to be given to free(), or NULL if there is no memory.
extern char *vmt_command_as_json(size_t argc, wchar_t *const *argv);

// Their context is a struct vmt_result.
extern vmt_printer vmt_print_json;
extern vmt_printer vmt_print_table;

#endif
