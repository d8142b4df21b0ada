/* What a thread or a task waits for, as the detail of its wait tells. */
#ifndef MODEL_REASON_H
#define MODEL_REASON_H

#include <stdbool.h>

enum reason {
    REASON_SOCKET,
    REASON_PIPE,
    REASON_FILE,
    REASON_SLEEP,
    REASON_POLL,
    REASON_CHILD,
    REASON_GIL,
    REASON_LOCK,
    REASON_CPU,
    REASON_THROTTLED,
    REASON_FUTURE,
    REASON_TASKS,
    REASON_LOOP, /* a task is ready to run */
    REASON_OTHER,
    REASONS
};

struct reason_names {
    const char *word; /* in JSON */
    const char *text; /* as in "waiting for a socket" */
};
extern const struct reason_names reason_names[REASONS];

enum reason reason_of(const char *detail, bool is_task);

/* The peer, the path or the holder; or "". */
const char *reason_object(const char *detail);

bool reason_is_deadlock(const char *detail);

#endif
