#include "vmtally/problems.h"

#include <stdio.h>

#include "vmtally/array.h"

#define AS_NAME(ID, name, text) #name,
static const char *const event_names[] = {VMT_EVENTS(AS_NAME)};

const char *problem_name(enum problem_code code)
{
#define AS_CODE(ID, code) #code,
    static const char *const names[] = {VMT_PROBLEMS(AS_CODE)};

    return names[code];
}

static int warn_of_foreign(__u32 events, vmt_warning_visitor *visit, void *context)
{
    char names[256], warning[512];
    size_t length = 0;

    for (size_t i = 0; i < ARRAY_LENGTH(event_names); i++) {
        if (events & 1U << i)
            length += (size_t)snprintf(names + length, sizeof(names) - length, "%s%s",
                                       length ? ", " : "", event_names[i]);
    }
    snprintf(warning, sizeof(warning),
             "events that this run did not ask for were on (%s); they change specialization and "
             "stop_iteration",
             names);
    return visit(PROBLEM_EVENTS_DISTORT, warning, context);
}

int vmt_warnings_of_events(__u32 wants, __u32 events, vmt_warning_visitor *visit, void *context)
{
    __u32 foreign = events & VMT_WANTS_INSTRUMENTED & ~wants;
    int status = foreign ? warn_of_foreign(foreign, visit, context) : 0;

    if (!status && wants & VMT_WANTS_INSTRUMENTED && wants & (VMT_WANT(SPEC) | VMT_WANT(OPCODES)))
        status = visit(PROBLEM_EVENTS_DISTORT,
                       "the selected events undo specialization, so opcode, pair and spec counts "
                       "differ from a plain run's; count -e vm by itself",
                       context);
    return status;
}
