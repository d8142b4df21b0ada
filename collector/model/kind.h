/* What a counter's name says about it, by the table of groups. */
#ifndef MODEL_KIND_H
#define MODEL_KIND_H

#include <stdbool.h>

#include <vmtally/counters.h>
#include <vmtally/groups.h>
#include <vmtally/sampled.h>

/* The other sampled counters are parts of the first. */
#define KIND_CPU_TIME "time.cpu_ns"
#define KIND_GIL_TIME "time.gil_ns"
#define KIND_GC_TIME "time.gc_ns"

#define KIND_WAIT_TIME "wait.ns"
#define KIND_ALLOCATED_BYTES "memory.allocated_bytes"
#define KIND_LIVE_BYTES "memory.live_bytes"
#define KIND_WAIT_COUNT "wait.count"
#define KIND_TASK_WAIT_TIME "task.wait_ns"
#define KIND_BLOCKED_TIME "loop.blocked_ns"

/* One for each row of the table, and KIND_OTHER for a group that this version lacks. */
#define AS_KIND(ID, ...) KIND_##ID,
enum kind {
    VMT_PATTERNED_GROUPS(AS_KIND) VMT_SAMPLED_GROUPS(AS_KIND) VMT_PLAIN_GROUPS(AS_KIND) KIND_OTHER,
    KINDS
};
#undef AS_KIND

#define KIND_BIT(kind) (1U << (kind))
_Static_assert(KINDS <= 32, "a set of kinds fits 32 bits");

enum role { ROLE_EVENT, ROLE_WHOLE, ROLE_BREAKDOWN };
enum unit { UNIT_COUNT, UNIT_BYTES, UNIT_NANOSECONDS, UNITS };
enum worse { WORSE_NEVER, WORSE_RISE, WORSE_FALL };

struct traits {
    bool has_place;
    enum unit unit;
    enum worse worse;
    int probe; /* the shared probe that fires whenever the counter grows, or -1 */
};

/* A text that does not apply is "". */
struct group {
    const char *prefix; /* with its dot */
    const char *infix;
    bool is_plain; /* a list of counters, with no tables of its own */
    enum role role;
    struct traits traits; /* of most members */
    const char *metric;
    const char *subject_label;
    const char *aspect_label;
    const char *title;
};

struct name_parts {
    enum kind kind;
    char subject[VMT_NAME_LIMIT];
    const char *aspect; /* within the name; "" if its kind has none */
};

const struct group *kind_group(enum kind kind);

enum kind kind_of(const char *counter);
void kind_split(const char *counter, struct name_parts *parts);
struct traits kind_traits(const char *counter);

/* The unit alone, which is quicker to tell. */
enum unit kind_unit(const char *counter);
const char *kind_unit_name(enum unit unit);

/* Events, rare events and exception origins: they are shown even at 0. */
bool kind_is_event(enum kind kind);

/* Whether its counters divide up what others count already, as the misses of each
 * form do a family's. A sum must take one or the other. */
bool kind_is_breakdown(enum kind kind);

/* Whether the subject is an opcode or a family, which differ between CPython versions. */
bool kind_is_about_an_opcode(enum kind kind);

/* Counters of different tiers must not be added up or ranked together. Plain counts are
 * tier 0; then come their breakdowns, each other unit, time spent waiting, and what only
 * tells more of CPU time or of waits. */
#define KIND_TIERS (UNITS + 3)
unsigned kind_tier(const char *counter);

#endif
