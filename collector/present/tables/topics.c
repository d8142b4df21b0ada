#include "present/tables/topics.h"

#include <fnmatch.h>
#include <string.h>

#include "model/buckets.h"
#include "model/kind.h"

/* clang-format off */
const struct topic topics[] = {
    {.title = KIND_CPU_TIME,
     .figures = {{.globs = {KIND_CPU_TIME}},
                 {.heading = "GIL", .globs = {KIND_GIL_TIME}, .type = FIGURE_PART},
                 {.heading = "GC", .globs = {KIND_GC_TIME}, .type = FIGURE_PART, .alone = true}}},
    {.title = "Waits of threads", .detail = "for", .sums_details = true,
     .figures = {{.heading = "waited", .globs = {KIND_WAIT_TIME}},
                 {.heading = "waits", .globs = {KIND_WAIT_COUNT}},
                 {.heading = "each", .type = FIGURE_EACH}}},
    {.title = "Waits of tasks", .detail = "for", .sums_details = true,
     .figures = {{.heading = "waited", .globs = {KIND_TASK_WAIT_TIME}}}},
    {.title = "Blocked event loops", .detail = "blocked by",
     .figures = {{.heading = "blocked", .globs = {KIND_BLOCKED_TIME}}}},
    {.title = "Waits for the GIL", .detail = "held by", .sums_details = true,
     .figures = {{.heading = "waited", .globs = {"gil.wait_ns"}},
                 {.heading = "waits", .globs = {"gil.waits"}},
                 {.heading = "each", .type = FIGURE_EACH},
                 {.heading = "longest", .globs = {BUCKETS_OF_GIL "*"}, .type = FIGURE_LONGEST}}},
    {.title = "Holding the GIL",
     .figures = {{.heading = "held", .globs = {"gil.hold_ns"}},
                 {.heading = "forced switches", .globs = {"gil.forced_switches"}, .ranks = true}}},
    {.title = "Collections",
     .figures = {{.heading = "paused", .globs = {"gc.*.pause_ns"}},
                 {.heading = "collections", .globs = {"gc.*.collections"}},
                 {.heading = "full", .globs = {"gc.2.collections"}},
                 {.heading = "longest", .globs = {"gc.*.pauses_*"}, .type = FIGURE_LONGEST},
                 {.heading = "collected", .globs = {"gc.*.collected"}},
                 {.heading = "visits", .globs = {"gc.*.visits"}}}},
    {.title = "Allocations", .detail = "type", .sums_details = true,
     .figures = {{.heading = "bytes", .globs = {"alloc.bytes"}},
                 {.heading = "objects", .globs = {"alloc.objects"}, .ranks = true}}},
    {.title = "Imports", .detail = "module",
     .figures = {{.heading = "load time", .globs = {"import.load_ns"}},
                 {.heading = "loads", .globs = {"import.loads"}},
                 {.heading = "statements", .globs = {"import.statements"}, .ranks = true}}},
    {.title = "Classes created", .detail = "class",
     .figures = {{.globs = {"class.created"}}}},
    {.title = "Regions entered",
     .figures = {{.heading = "CPU time", .globs = {TOPIC_REGION_TIME}},
                 {.heading = "entries", .globs = {TOPIC_REGION_ENTRIES}},
                 {.heading = "each", .type = FIGURE_EACH},
                 {.heading = "wall time", .globs = {"region.wall_ns"}},
                 {.heading = "longest", .globs = {BUCKETS_OF_REGIONS "*"}, .type = FIGURE_LONGEST}}},
    {.title = "Exceptions", .detail = "exception",
     .figures = {{.heading = "origin", .globs = {"exception.origin"}},
                 {.heading = "raise", .globs = {"event.raise"}},
                 {.heading = "handled", .globs = {"event.exception_handled"}},
                 {.heading = "unwind", .globs = {"event.py_unwind"}},
                 {.heading = "reraise", .globs = {"event.reraise"}},
                 {.heading = "throw", .globs = {"event.py_throw"}}}},
    {.title = "Misses", .outcome = "misses",
     .figures = {{.globs = {"spec.*.miss", "miss.*", "spec.*.miss_reason.*"}}}},
    {.title = "Inline values lost", .detail = "attribute", .is_of_losses = true,
     .figures = {{.heading = "objects", .globs = {TOPIC_LOSSES}}}},
    {.title = "Deopts", .outcome = "deopts",
     .figures = {{.globs = {"spec.*.deopt"}}}},
    {.title = "Specialization failures", .outcome = "failures",
     .figures = {{.globs = {"spec.*.failure", NULL, "spec.*.failure_reason.*"}}}},
    {0},
};
/* clang-format on */

struct topic topic_of_counter(const char *counter)
{
    return (struct topic){.title = counter, .figures = {{.globs = {counter}}}, .is_literal = true};
}

enum level topic_level(const struct topic *topic, size_t figure, const char *counter)
{
    const char *const *globs = topic->figures[figure].globs;

    if (topic->is_literal)
        return globs[0] && strcmp(globs[0], counter) == 0 ? LEVEL_WHOLE : LEVELS;

    /* A star crosses dots, and a reason can have any name. */
    for (enum level level = 0; level < LEVELS; level++) {
        if (globs[level] && globs[level][0] == counter[0] &&
            fnmatch(globs[level], counter, 0) == 0 &&
            kind_is_breakdown(kind_of(counter)) == (level != LEVEL_WHOLE))
            return level;
    }
    return LEVELS;
}
