/* Whose code a source file is, as far as its path tells. */
#ifndef MODEL_OWNER_H
#define MODEL_OWNER_H

#include "base/strings.h"
#include "model/stack.h"

/* From the farthest from the user to the nearest. */
enum owner { OWNER_PYTHON, OWNER_PACKAGE, OWNER_USER };

/* What follows site-packages or the standard library's folder, with its slash; or NULL. */
const char *owner_library_part(const char *path);

/* The package or module that a library's frame is of, or the file name of a native frame. NULL for
 * other frames. Free it. */
char *owner_library_name(const struct stack_frame *frame);

/* Whether the file of a native frame is named as CPython's are. */
bool owner_is_interpreter(const char *path);

/* Whether it is that, the C library or no file. Everything calls these, so they say less than their
 * callers do. */
bool owner_is_common(const char *path);

/* Whose the frames of one table are, and to which of its frames each stack is charged: the
 * innermost of those that are nearest to the user. */
struct ownership {
    enum owner *owners;           /* by frame */
    const struct stack **charged; /* by stack: its part that ends in that frame */
    bool any_user;
};

/* If there are globs of --charge-to, they alone say which files are the user's. */
struct ownership ownership_find(const struct stacks *stacks, const struct strings *charge_to);
void ownership_release(struct ownership *ownership);

#endif
