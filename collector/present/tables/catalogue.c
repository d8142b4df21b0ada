#include "present/tables/catalogue.h"

#include <math.h>
#include <string.h>

#include <vmtally/counts.h>
#include <vmtally/groups.h>
#include <vmtally/protocol.h>
#include <vmtally/sampled.h>
#include <vmtally/selection.h>

#include "base/array.h"
#include "base/interner.h"
#include "base/memory.h"
#include "base/text.h"
#include "model/kind.h"
#include "model/opcodes.h"

#define MEMBERS_WIDTH 40

struct item {
    const char *name;
    const char *text;
};

#define AS_SET(name, members, cost) {name, members, cost},
#define AS_EVENT(ID, name, text) {"event." #name, text},
#define AS_ORIGIN(ID, name, text) {"exception.origin", text},
#define AS_RARE(ID, name, text) {"rare." #name, text},
#define AS_REASON(ID, name, cause, advice) {"spec.FAMILY.miss_reason." #name, cause},
#define AS_FIELD(field, pystats, text) {#field, text},
#define AS_GC(field, pystats, text) {"gc.GENERATION." #field, text},
#define AS_BUCKET(field, bound) {"gc.GENERATION." #field, "pauses of that length, each in one row"},
#define AS_SAMPLED_SET(name, members, cost) {#name, members, cost},
#define AS_SAMPLED(name, text) {name, text},
#define AS_PROBE(ID, name, text) {VMT_PROVIDER ":" #name, text},

static const struct {
    const char *name;
    const char *members;
    const char *cost;
} sets[] = {VMT_SETS(AS_SET) VMT_SAMPLED_SETS(AS_SAMPLED_SET)};

/* clang-format off */
static const struct item counters[] = {
    VMT_EVENTS(AS_EVENT)
    VMT_ORIGIN(AS_ORIGIN)
    VMT_RARE_EVENTS(AS_RARE)
    {"opcode.OPCODE", "executions of a generic or specialized instruction"},
    {"pair.OPCODE.OPCODE", "executions of the second straight after the first"},
    {"spec.FAMILY.success", "an instruction is specialized"},
    {"spec.FAMILY.failure", "an instruction cannot be specialized"},
    {"spec.FAMILY.failure_reason.REASON", "of those, for one reason"},
    {"spec.FAMILY.deferred", "the generic form runs without trying to specialize"},
    {"spec.FAMILY.hit", "a specialized form runs to its end"},
    {"spec.FAMILY.deopt", "a miss sends an instruction back to the specializer"},
    {"spec.FAMILY.miss", "a specialized form's guard fails"},
    VMT_MISS_REASONS(AS_REASON)
    {"miss.FORM", "the misses of one specialized form"},
    VMT_GC_COUNTERS(AS_GC)
    VMT_GC_BUCKETS(AS_BUCKET)
    VMT_SAMPLED_COUNTERS(AS_SAMPLED)
};

#define AS_PLAIN(ID, prefix, list, ...) {#prefix, (const struct item[]){list(AS_FIELD) {0}}},
static const struct plain_group {
    const char *prefix;
    const struct item *fields;
} plain_groups[] = {VMT_PLAIN_GROUPS(AS_PLAIN)};

static const struct item probes[] = {
    VMT_PROBES(AS_PROBE)
    {"python:function__entry", "a Python frame starts or resumes"},
    {"python:function__return", "a Python frame returns, yields or unwinds"},
    {"python:line", "a new line starts"},
    {"python:gc__start", "a garbage collection starts"},
    {"python:gc__done", "a garbage collection has ended"},
    {"python:import__find__load__start", "an import starts"},
    {"python:import__find__load__done", "an import has ended"},
    {"python:audit", "an audit event is raised"},
};
/* clang-format on */

/* How much of a comma list goes on one line. */
static int line_length(const char *list)
{
    const char *comma;

    if (strlen(list) <= MEMBERS_WIDTH)
        return (int)strlen(list);
    comma = memrchr(list, ',', MEMBERS_WIDTH);
    return comma ? (int)(comma + 1 - list) : MEMBERS_WIDTH;
}

struct availability {
    struct vmt_selection *set;
    struct vmt_wants served;
    bool has, lacks;
};

/* It stops at a pair, since what holds for one holds for all, and they come last. */
static int check_availability(const struct vmt_counter *counter, void *context)
{
    struct availability *availability = context;

    if (vmt_selection_has(availability->set, counter->name)) {
        bool lacks = vmt_wants_any(vmt_wants_without(counter->wants, availability->served));

        availability->has |= !lacks;
        availability->lacks |= lacks;
    }
    return text_starts_with(counter->name, "pair.");
}

static void describe_availability(struct document *document, const char *set,
                                  const struct vmt_layout *layout, struct vmt_wants served)
{
    struct availability availability = {.served = served};
    char why[128];

    if (vmt_selection_parse(NULL, set, &availability.set, why, sizeof(why)))
        memory_exhausted();
    availability.has = vmt_selection_samples(availability.set, NULL);
    vmt_counters_list(layout, true, check_availability, &availability);
    document_text(document, !availability.has ? "no" : availability.lacks ? "in part" : "yes");
    vmt_selection_free(availability.set);
}

static void describe_sets(struct document *document, const struct binary *binary,
                          struct vmt_wants served)
{
    document_table(document, "Sets");
    document_column(document, COLUMN_TEXT, "set");
    if (binary)
        document_column(document, COLUMN_TEXT, "available");
    document_column(document, COLUMN_TEXT, "members");
    document_column(document, COLUMN_TEXT, "cost while counted");
    for (size_t i = 0; i < ARRAY_LENGTH(sets); i++) {
        for (const char *rest = sets[i].members; *rest; rest += line_length(rest)) {
            bool first = rest == sets[i].members;

            document_text(document, first ? sets[i].name : "");
            if (binary && first)
                describe_availability(document, sets[i].name, binary->layout, served);
            else if (binary)
                document_text(document, "");
            document_entry(document, NAN, "%.*s", line_length(rest), rest);
            document_text(document, first ? sets[i].cost : "");
        }
    }
    document_note(document, "all and * leave out the sampled sets: memory, time, waits and tasks.");
}

struct known_counters {
    struct document *document;
    struct interner names;
};

static int remember(const struct vmt_counter *counter, void *known)
{
    interner_add(known, counter->name, strlen(counter->name));
    return 0;
}

/* Those that are named after opcodes are in the table already, as patterns. */
static int describe_if_unknown(const struct vmt_counter *counter, void *context)
{
    const struct known_counters *known = context;
    uint32_t number;

    if (kind_is_about_an_opcode(kind_of(counter->name)) ||
        interner_find(&known->names, counter->name, strlen(counter->name), &number))
        return 0;
    document_text(known->document, counter->name);
    document_text(known->document, "the file declares it, and this vmtally has no description");
    return 0;
}

static void describe_unknown(struct document *document, const struct vmt_layout *layout)
{
    struct known_counters known = {.document = document};

    opcodes_visit_counters(remember, &known.names);
    vmt_counters_list(layout, false, describe_if_unknown, &known);
    interner_clear(&known.names);
}

static void describe_counters(struct document *document, const struct vmt_layout *layout)
{
    document_table(document, "Counters");
    document_column(document, COLUMN_TEXT, "counter");
    document_column(document, COLUMN_TEXT, "what it counts");
    for (size_t i = 0; i < ARRAY_LENGTH(counters); i++) {
        document_text(document, counters[i].name);
        document_text(document, counters[i].text);
    }
    for (size_t i = 0; i < ARRAY_LENGTH(plain_groups); i++) {
        for (const struct item *field = plain_groups[i].fields; field->name; field++) {
            document_entry(document, NAN, "%s.%s", plain_groups[i].prefix, field->name);
            document_text(document, field->text);
        }
    }
    describe_unknown(document, layout);
    document_note(document, "Only LOAD_ATTR and STORE_ATTR have miss reasons. `vmtally list -e "
                            "SET` spells out each name.");
}

static void describe_families(struct document *document, const struct vmt_layout *layout)
{
    document_table(document, "Specialization families");
    document_column(document, COLUMN_TEXT, "family");
    document_column(document, COLUMN_NUMBER, "specialized forms");
    for (unsigned i = 0; i < layout->families.length; i++) {
        const struct vmt_declared_family *family = &layout->families.at[i];
        unsigned forms = 0;

        for (unsigned opcode = 0; opcode < layout->opcodes.length; opcode++)
            forms += opcode != family->opcode && vmt_family_of(layout, opcode) == family;
        document_text(document, vmt_family_name(layout, family));
        document_count(document, forms);
    }
}

/* Which of the catalogue's probes the file has, and how many others. */
static size_t find_probes(const struct binary *binary, bool found[ARRAY_LENGTH(probes)])
{
    size_t others = binary->probe_count;

    for (size_t i = 0; i < binary->probe_count; i++) {
        const struct probe *probe = &binary->probes[i];
        char name[sizeof(probe->provider) + sizeof(probe->name)];

        snprintf(name, sizeof(name), "%s:%s", probe->provider, probe->name);
        for (size_t known = 0; known < ARRAY_LENGTH(probes); known++) {
            if (strcmp(probes[known].name, name) == 0) {
                found[known] = true;
                others--;
            }
        }
    }
    return others;
}

/* The agent has every probe, so that a script for both hosts attaches, but cannot fire these. */
static bool is_vm_alone(const char *probe)
{
    static const char *const parts[] = {":set_eval", ":watched", ":specialize", ":miss",
                                        ":deopt",    ":import",  ":audit"};

    for (size_t i = 0; i < ARRAY_LENGTH(parts); i++) {
        if (strstr(probe, parts[i]))
            return true;
    }
    return false;
}

static void describe_probes(struct document *document, const struct binary *binary)
{
    bool found[ARRAY_LENGTH(probes)] = {0};
    size_t others = binary ? find_probes(binary, found) : 0;

    document_table(document, "Probes");
    document_column(document, COLUMN_TEXT, "probe");
    document_column(document, COLUMN_TEXT, "fires when");
    for (size_t i = 0; i < ARRAY_LENGTH(probes); i++) {
        document_text(document, probes[i].name);
        if (binary && !binary->layout->header->python[0] && is_vm_alone(probes[i].name))
            document_text(document, "never: it needs the patched VM");
        else
            document_text(document,
                          !binary || found[i] ? probes[i].text : "never: the file lacks it");
    }
    document_note(document, "Arguments of provider " VMT_PROVIDER ": file, function, line, "
                            "bytecode offset, detail text, detail number.");
    if (others)
        document_note(document, "The file has %zu more probes, for the collector's use.", others);
}

void catalogue_describe(struct document *document, const struct binary *binary,
                        struct vmt_wants served)
{
    const struct vmt_layout *layout = binary ? binary->layout : &vmt_builtin_layout;
    bool is_agent = binary && !layout->header->python[0];

    if (binary)
        document_fact(document, "%s: %s", is_agent ? "agent" : "interpreter", binary->path);
    if (is_agent)
        document_fact(document, "gives: " VMT_AGENT_GIVES);
    else
        document_fact(document, "version: CPython %s", layout->header->python);
    if (binary && binary->build_id[0])
        document_fact(document, "build ID: %s", binary->build_id);
    describe_sets(document, binary, served);
    describe_counters(document, layout);
    if (!is_agent)
        describe_families(document, layout);
    describe_probes(document, binary);
}
