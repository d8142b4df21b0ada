/* What the user of targets.h gives it: a plan, and the functions that place its probes. */
#ifndef TARGET_HOOKS_H
#define TARGET_HOOKS_H

#include "base/gap.h"
#include "elf/binary.h"
#include "target/options.h"

struct targets_plan {
    const struct target_options *options; /* must outlive the targets */
    bool is_probeless;                    /* it places no probes, so calls no targets_start() */
    bool without_bpf;
    bool hands_over; /* COMMAND's processes do so with their own counts */
    bool marks;      /* COMMAND gets a mark */
    uint32_t mark_wants;
    bool costly; /* the probes slow bystanders: spare those of a COMMAND where we can */
};

/* A hook reports its own failure. Once the targets are released, one is only a gap. */
struct target_hooks {
    /* Attaches flush, at least.
     * Once for each file, with `pid` 0; for -p alone, as a rule once for each process's file. */
    int (*attach)(void *context, const struct binary *binary, pid_t pid);
    /* The file's probes must go at once. */
    void (*detach)(void *context, const struct binary *binary);
    /* Later: whether the binary may be freed, and its number given to another. */
    bool (*release)(void *context, const struct binary *binary);
    /* A target that was running before its file was attached. May repeat.
     * `anchor` is 0 if the file is the agent, which the process has yet to load. */
    int (*found)(void *context, const struct binary *binary, pid_t pid, uint64_t anchor);
    gap_visitor *gap;
    void *context;
};

#endif
