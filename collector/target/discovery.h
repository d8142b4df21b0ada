/* Finds the interpreters of a scope, at the start and as they appear, and calls the
 * hooks for each. Functions report their own failures. */
#ifndef TARGET_DISCOVERY_H
#define TARGET_DISCOVERY_H

#include "target/scope.h"
#include "target/targets.h"

struct discovery;

/* Finds the files that the options name or imply. It needs no BPF. */
int discovery_open(const struct targets_plan *plan, struct discovery **discovery);
void discovery_close(struct discovery *discovery);

int discovery_start(struct discovery *discovery, const struct scope *scope,
                    const struct target_hooks *hooks);

/* Readable when discovery_update() has work; -1 if it must be called every second instead. */
int discovery_fd(const struct discovery *discovery);
void discovery_update(struct discovery *discovery);

void discovery_scan_soon(struct discovery *discovery);
void discovery_drop_rewritten(struct discovery *discovery);
const struct strings *discovery_left_out(const struct discovery *discovery);

/* For -p alone: takes the process as one that has never been attached. */
void discovery_repeat(struct discovery *discovery, pid_t pid);

const struct binaries *discovery_binaries(const struct discovery *discovery);

#endif
