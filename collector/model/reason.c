#include "model/reason.h"

#include <string.h>

#include "base/text.h"

const struct reason_names reason_names[REASONS] = {
    [REASON_SOCKET] = {"socket", "waiting for a socket"},
    [REASON_PIPE] = {"pipe", "waiting for a pipe"},
    [REASON_FILE] = {"file", "waiting for a file"},
    [REASON_SLEEP] = {"sleep", "sleeping"},
    [REASON_POLL] = {"poll", "waiting for several descriptors"},
    [REASON_CHILD] = {"child", "waiting for a child process"},
    [REASON_GIL] = {"gil", "waiting for the GIL"},
    [REASON_LOCK] = {"lock", "waiting for a lock, a queue or a pool"},
    [REASON_CPU] = {"cpu", "waiting for a CPU"},
    [REASON_THROTTLED] = {"throttled", "held back by a cgroup's CPU quota"},
    [REASON_FUTURE] = {"future", "awaiting a future"},
    [REASON_TASKS] = {"tasks", "awaiting other tasks"},
    [REASON_LOOP] = {"loop", "waiting for the event loop"},
    [REASON_OTHER] = {"other", "waiting in the kernel"},
};

const char *reason_object(const char *detail)
{
    const char *blank = strchr(detail, ' ');

    return blank ? blank + 1 : "";
}

enum reason reason_of(const char *detail, bool is_task)
{
    size_t length = strcspn(detail, " ");
    enum reason reason = 0;

    while (reason < REASON_OTHER && !(strlen(reason_names[reason].word) == length &&
                                      text_starts_with(detail, reason_names[reason].word)))
        reason++;
    if (reason != REASON_CPU)
        return reason;
    return is_task ? REASON_LOOP : detail[length] ? REASON_THROTTLED : REASON_CPU;
}

bool reason_is_deadlock(const char *detail)
{
    return text_starts_with(detail, "lock ") && text_ends_with(detail, " [deadlock]");
}
