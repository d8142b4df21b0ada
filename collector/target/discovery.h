/* Finds the interpreters of a scope, at the start and as they appear, and calls the
 * hooks for each. Functions report their own failures. */
#ifndef TARGET_DISCOVERY_H
#define TARGET_DISCOVERY_H

#include "target/binaries.h"
#include "target/hooks.h"
#include "target/scope.h"

struct discovery;

/* Finds the files that the options name or imply. It does not fail for lack of BPF. */
int discovery_open(const struct targets_plan *plan, struct scope *scope,
                   struct discovery **discovery);
void discovery_close(struct discovery *discovery); /* after the probes have gone */

int discovery_start(struct discovery *discovery, const struct target_hooks *hooks);

/* Call discovery_update() when either of these is readable, or at that time. */
int discovery_monitor_fd(const struct discovery *discovery);
int discovery_rewrites_fd(const struct discovery *discovery);
uint64_t discovery_due(const struct discovery *discovery);
void discovery_update(struct discovery *discovery, bool last);

void discovery_settle(struct discovery *discovery); /* as missed_settle() */
void discovery_scan_soon(struct discovery *discovery);

const struct monitor *discovery_monitor(const struct discovery *discovery); /* may be NULL */
const struct binaries *discovery_binaries(const struct discovery *discovery);

#endif
