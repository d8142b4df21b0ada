/* The target processes: which of them run CPython, and the names that their rows need. */
#ifndef SAMPLE_PROGRAMS_H
#define SAMPLE_PROGRAMS_H

#include "base/hash.h"
#include "model/result.h"
#include "sample.h"
#include "sample/balance.h"
#include "target/targets.h"

struct program {
    struct sample_program id; /* only the PID, until BPF has announced it */
    bool is_python;           /* announced, or so by its files, its name or its parent */
    bool is_surveyed;
    bool is_denied;   /* we may not read the memory that would tell */
    bool is_admitted; /* it has been announced as readable, if only before an exec */
    bool has_ended;   /* it stays while it may have samples */
    bool is_gone;     /* its clock could not be read */
    uint64_t clock_ns;
    struct balance balance;
    bool is_gc_shared; /* Python code has run during the present collection */

    /* From its announcement. */
    uint32_t version; /* PY_VERSION_HEX */
    bool is_readable;
    char *executable; /* NULL before */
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
    uint64_t admitted;
    uint64_t ended; /* of those that ran CPython */
};

/* Adds the targets that are running, and starts their balances. */
int programs_start(struct programs *programs, struct filter *filter);
void programs_clear(struct programs *programs);

/* Returns NULL if it was announced already, or without memory. */
struct program *programs_announce(struct programs *programs, const struct sample_process *record,
                                  uint64_t period_ns);
void programs_change(struct programs *programs, const struct sample_clock *record);

struct program *programs_find(const struct programs *programs, uint32_t pid);
bool program_is(const struct program *program, const struct sample_program *id);

/* Read the ring between these two. The second removes those that have gone. */
void programs_read_clocks(struct programs *programs);
void programs_sweep(struct programs *programs);

uint64_t programs_running(const struct programs *programs); /* of those that run CPython */

/* Looks through the files of one that is not known to run CPython, once. Returns whether it does.
 */
bool program_survey(struct program *program);

/* The process, script and cgroup of a row. `cgroup` is its ID, or 0 for the last that was given. */
struct key programs_key(const struct programs *programs, struct program *program, uint64_t cgroup);

/* Lists its interpreter, or warns that it cannot be sampled. */
void program_describe(const struct program *program, struct result *result);

#endif
