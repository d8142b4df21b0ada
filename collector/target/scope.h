/* Which processes a TARGET means, and whether any of them is left.
 * Functions report their own failures. */
#ifndef TARGET_SCOPE_H
#define TARGET_SCOPE_H

#include "filter.h"
#include "target/options.h"

struct scope;

/* `command` is COMMAND's PID, or 0. */
int scope_open(const struct target_options *options, pid_t command, struct scope **scope);
void scope_close(struct scope *scope);

/* Fills in a filter, which BPF must already be keeping current. Each BPF object has its own,
 * and scope_has() asks the last. */
int scope_start(struct scope *scope, struct filter *filter);

int scope_adopt(struct scope *scope); /* the members' descendants that are none yet; silent */

bool scope_has(const struct scope *scope, pid_t pid);
bool scope_is_empty(struct scope *scope); /* of running processes */

/* Readable when a named process or COMMAND has ended. */
int scope_fd(const struct scope *scope);

/* Whether the run's processes have ended. If only descendants are left, which no
 * descriptor tells of, `look_again` is set to the time for the next call. */
bool scope_has_ended(struct scope *scope, uint64_t *look_again);

#endif
