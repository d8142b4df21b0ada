/* Puts another C function into the definition of a built-in one. That holds for the whole process,
 * and for a module that is imported later. */
#ifndef AGENT_REPLACE_H
#define AGENT_REPLACE_H

#include "Python.h"

struct replacement {
    const char *module, *name;
    PyCFunction ours;
    PyMethodDef *definition; /* give this, if it is no module's */
    PyCFunction original;
    unsigned users;
};

/* Ours is in while it has users. Needs vmt_host_lock(). */
void replace_add_users(struct replacement *replacement, int change);

#endif
