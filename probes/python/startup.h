// -X vmtally=SET and VMTALLY=SET: counting from start-up to exit.
#ifndef VMTALLY_PYTHON_STARTUP_H
#define VMTALLY_PYTHON_STARTUP_H

#include <stddef.h>

#define VMT_DEFAULT_SET "events,rare"

// `set` is the option's value, and `by` that of -X vmtally_by or NULL.
// Returns -1 after reporting wrong usage.
extern int vmt_startup_begin(const char *set, const char *by, size_t argc,
                             wchar_t *const *argv);
extern void vmt_startup_finish(void);
// Saves the counts to VMTALLY_DIR before an exec, and takes that back if it
// fails.
extern void vmt_startup_save(void);
extern void vmt_startup_unsave(void);

#endif
