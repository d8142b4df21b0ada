/* Tells of the Pythons among the targets that run uncounted. Each that starts is a suspect until it
 * is cleared, as it is when it loads the agent. */
#ifndef TARGET_MISSED_H
#define TARGET_MISSED_H

#include <stdbool.h>

#include "agent/identify.h"
#include "base/gap.h"
#include "monitor_records.h"
#include "target/scope.h"

struct missed_plan {
    bool launched; /* the agent's folder is on the targets' PYTHONPATH */
    /* If given, a gap lasts only while its process or a fork of it runs in this scope. */
    const struct scope *scope;
    gap_visitor *gap;
    void (*catch_up)(void *context); /* clears those that have earned it by now */
    void *context;
};

struct missed;

struct missed *missed_new(const struct missed_plan *plan);
void missed_free(struct missed *missed);

/* For the mapping of the agent, or of a file without probes. Returns the Python that the file is,
 * or NULL. */
const struct python *missed_note_load(struct missed *missed, const struct monitor_record *record,
                                      const char *path);

/* For reports that do not number the execs. */
void missed_note_exec(struct missed *missed, pid_t pid);
void missed_note_fork(struct missed *missed, pid_t pid, pid_t parent);

/* For a running process without probes. `is_cpython` unless it can be any program. */
void missed_note_process(struct missed *missed, pid_t pid, bool is_cpython);

/* For a caller that finds them by itself. A later warning replaces an earlier one. */
void missed_suspect(struct missed *missed, pid_t pid, const char *warning);
void missed_clear(struct missed *missed, pid_t pid);

/* A warning that names the interpreter and the remedy. */
#define MISSED_WORDS_SIZE (PATH_MAX + 512)
const char *missed_words(const struct python *python, bool launched, char why[MISSED_WORDS_SIZE]);

/* Call it often. It tells of those that have ended, or have had time enough. */
void missed_update(struct missed *missed);

/* Call it before each result. It waits for those that are starting up, and tells of all others. */
void missed_settle(struct missed *missed);

#endif
