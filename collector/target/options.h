/* A TARGET: the processes that the user has asked us to watch. */
#ifndef TARGET_OPTIONS_H
#define TARGET_OPTIONS_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#define TARGET_PIDS_LIMIT 1024
#define TARGET_PYTHONS_LIMIT 64

struct target_options {
    char **command; /* NULL-terminated; NULL unless the target is a COMMAND */
    pid_t pids[TARGET_PIDS_LIMIT];
    size_t pid_count;
    bool children;
    bool all;
    const char *cgroup;
    const char *pythons[TARGET_PYTHONS_LIMIT];
    size_t python_count;
    uint64_t duration_ns; /* 0 for no limit */
    bool no_bpf;          /* even if we may use it */
    bool verbose;

    /* Set by the command. */
    bool is_optional;
    bool takes_any_python; /* one that -p names and that cannot be counted is not refused */
};

bool target_is_given(const struct target_options *options);

/* Whether it is an error that a process cannot be counted, and not just a gap in the result. */
bool target_is_strict(const struct target_options *options);

/* Whether probes are placed in the named processes alone, and not in whole files. */
bool target_is_pids_alone(const struct target_options *options);

/* The exit status for a failure of vmtally's own. */
int target_failure_status(const struct target_options *options);

#endif
