/* Keeps each process's `program` as the event stream's records say. */
#ifndef PROCESS_PROGRAMS_H
#define PROCESS_PROGRAMS_H

#include "model/result.h"
#include "process/processes.h"

/* Follows the targets that are running, and reads their clocks. */
void programs_start(struct processes *processes, struct filter *filter);
void programs_clear(struct processes *processes);

/* Both give the process whose program is new to us, or else NULL. `was_python` says whether it was
 * known to run CPython before it was announced. What a record without an executable lacks is
 * read from /proc. */
struct process *programs_announce(struct processes *processes, const struct python_record *record,
                                  bool *was_python);
struct process *programs_change(struct processes *processes, const struct process_record *record);

/* NULL unless that very program has been announced. */
struct process *programs_find(const struct processes *processes, const struct program_id *id);

static inline bool program_is_running(const struct program *program)
{
    return program->is_followed && !program->has_ended;
}

/* Read the ring between these two. The second forgets those that have gone. */
void programs_read_clocks(struct processes *processes);
void programs_sweep(struct processes *processes);

/* Looks through the files of one that is not known to run CPython, once. Says whether it does. */
bool program_identify(struct process *process);

/* The process, script and cgroup of a row. `cgroup` is its ID, or 0 for the last that was given. */
struct key programs_key(const struct processes *processes, struct process *process,
                        uint64_t cgroup);

/* Lists its interpreter, or warns that it cannot be sampled. */
void program_describe(const struct program *program, struct result *result);

#endif
