/* The processes that BPF has found to run CPython, with the names that their rows need. */
#ifndef SAMPLE_PROGRAMS_H
#define SAMPLE_PROGRAMS_H

#include "base/hash.h"
#include "model/result.h"
#include "sample.h"
#include "target/targets.h"

struct program {
    struct sample_program id;
    uint32_t version; /* PY_VERSION_HEX */
    bool is_readable;
    bool has_ended; /* it goes at the next sweep, when its last ticks have been read */
    char *executable;
    char *script;
    uint64_t cgroup_id;
    char *cgroup;
    UT_hash_handle hh;
};

/* Start from {by, targets}. */
struct programs {
    unsigned by;
    const struct targets *targets;
    struct program *table; /* by PID */
    uint64_t admitted;     /* of those that are readable */
    uint64_t running;
    uint64_t ended;
};

/* NULL if it was known already, or without memory. */
struct program *programs_add(struct programs *programs, const struct sample_process *record);
struct program *programs_find(const struct programs *programs, const struct sample_program *id);

/* Read the ring between any two sweeps. */
void programs_sweep(struct programs *programs);
void programs_clear(struct programs *programs);

/* The process, script and cgroup of a row. `cgroup` is its ID, or 0 for the last that was given. */
struct key programs_key(const struct programs *programs, struct program *program, uint64_t cgroup);

/* Lists its interpreter, or warns that it cannot be sampled. Returns as result_warn(). */
int program_describe(const struct program *program, struct result *result);

#endif
