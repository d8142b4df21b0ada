/* Tells of each file that any process maps as code. That is how we hear of a new
 * interpreter, whether it comes by exec, as a needed libpython or through dlopen(). */
#ifndef TARGET_LOADS_H
#define TARGET_LOADS_H

#include "target/proc.h"

/* Returns true if it need not hear of the same file again for a while. */
typedef bool load_visitor(pid_t pid, const struct mapping *mapping, void *context);

struct loads;

/* NULL if the kernel will not tell us. */
struct loads *loads_open(load_visitor *visit, void *context);
void loads_close(struct loads *loads);

int loads_fd(const struct loads *loads); /* readable when there is news */

/* Forgets what the visitor need not hear of. */
void loads_unsettle(struct loads *loads);

/* Visits the loads since the last call. False if some were lost. */
bool loads_read(struct loads *loads);

#endif
