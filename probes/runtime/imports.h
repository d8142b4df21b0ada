/* Redirects the calls that the loaded libraries make to a function of another, by changing the
 * slots in which the dynamic linker has put its address. */
#ifndef RUNTIME_IMPORTS_H
#define RUNTIME_IMPORTS_H

#include <stdbool.h>
#include <stddef.h>

struct vmt_import {
    const char *name;
    void *hook;
    void **real;     /* what the hook calls. A slot that holds anything else is left alone. */
    void **own_slot; /* gets a changed slot that the object at `own` calls through */
};

/* Start from the first three fields. */
struct vmt_imports {
    struct vmt_import *items;
    size_t count;
    const void *own;

    bool on;                    /* to be changed under the lock */
    size_t done;                /* objects, from the first, that agree with `on`; likewise */
    unsigned long long unloads; /* when those were counted */
};

/* Makes every loaded object agree with `on`. It takes the dynamic linker's lock, and then ours.
 * False if the first was not free. Each function must have been called once, through `real`. */
bool vmt_imports_update(struct vmt_imports *imports);

#endif
