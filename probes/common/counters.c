/* From slots to named counters.
 *
 * The VM increments as little as it can, so several counters are sums here:
 * executions come from the pair table, and most hits, deferrals and inlined
 * calls from executions and misses. */
#include "vmtally/counters.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define WANTS_DERIVED_SPEC (VMT_WANT(SPEC) | VMT_WANT(OPCODES))

struct field {
    const char *name;
    const char *pystats;
};

#define AS_NAME(ID, name, ...) #name,
#define AS_FIELD(field, pystats, text) {#field, pystats},
#define AS_BUCKET(field, bound) {#field, ""},

static const char *const probe_names[] = {VMT_PROBES(AS_NAME)};
static const char *const miss_reasons[] = {VMT_MISS_REASONS(AS_NAME)};
static const struct field frame_fields[] = {VMT_FRAME_COUNTERS(AS_FIELD)};
static const struct field object_fields[] = {VMT_OBJECT_COUNTERS(AS_FIELD)};
static const struct field gc_fields[] = {VMT_GC_COUNTERS(AS_FIELD) VMT_GC_BUCKETS(AS_BUCKET)};

/* One visit. After the visitor has refused a counter, it is offered no more. */
struct walk {
    const struct vmt_schema *schema;
    bool with_zeros;
    vmt_visitor *visit;
    void *context;
    int status;
    char name[VMT_NAME_LIMIT];
    char pystats[VMT_NAME_LIMIT];
};

__attribute__((format(printf, 2, 3))) static void spell(char *buffer, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(buffer, VMT_NAME_LIMIT, format, arguments);
    va_end(arguments);
}

static bool skips(const struct walk *walk, __u64 value)
{
    return walk->status || (!value && !walk->with_zeros);
}

/* Offers the counter that has been spelled into `walk`. */
static void offer(struct walk *walk, __u64 value, __u32 wants, int probe, bool attributable)
{
    const struct vmt_counter counter = {walk->name, walk->pystats, value,
                                        wants,      probe,         attributable};

    if (!walk->status)
        walk->status = walk->visit(&counter, walk->context);
    walk->pystats[0] = '\0';
}

/* A snapshot of a running process is not atomic, so a part can exceed its whole. */
static __u64 minus(__u64 whole, __u64 part)
{
    return whole > part ? whole - part : 0;
}

static const char *opcode_name(const struct walk *walk, unsigned opcode)
{
    return walk->schema->opcodes[opcode].name;
}

static const char *family_name(const struct walk *walk, unsigned family)
{
    return opcode_name(walk, walk->schema->families[family].opcode);
}

static bool is_specialized(const struct vmt_schema *schema, unsigned opcode)
{
    const struct vmt_schema_opcode *form = &schema->opcodes[opcode];

    return form->name[0] && form->family != VMT_NO_FAMILY &&
           schema->families[form->family].opcode != opcode;
}

static void offer_probe(struct walk *walk, int probe, __u64 value)
{
    __u32 wants = 1U << probe;

    if (probe < VMT_PROBE_EXCEPTION_ORIGIN) {
        spell(walk->name, "event.%s", probe_names[probe]);
    } else if (probe == VMT_PROBE_EXCEPTION_ORIGIN) {
        spell(walk->name, "exception.origin");
    } else {
        spell(walk->name, "rare.%s", probe_names[probe]);
        spell(walk->pystats, "Rare event (%s)", probe_names[probe]);
        wants = VMT_WANT(RARE);
    }
    offer(walk, value, wants, probe, true);
}

static void offer_spec(struct walk *walk, unsigned family, const char *field, __u64 value,
                       __u32 wants, bool attributable)
{
    if (skips(walk, value))
        return;
    spell(walk->name, "spec.%s.%s", family_name(walk, family), field);
    spell(walk->pystats, "opcode[%s].specialization.%s ", family_name(walk, family), field);
    offer(walk, value, wants, -1, attributable);
}

static void offer_miss(struct walk *walk, unsigned opcode, __u64 value)
{
    if (skips(walk, value))
        return;
    spell(walk->name, "miss.%s", opcode_name(walk, opcode));
    spell(walk->pystats, "opcode[%s].specialization.miss ", opcode_name(walk, opcode));
    offer(walk, value, VMT_WANT(SPEC), -1, true);
}

static void offer_failure_reason(struct walk *walk, unsigned family, unsigned kind, __u64 value)
{
    if (skips(walk, value))
        return;
    spell(walk->name, "spec.%s.failure_reason.%s", family_name(walk, family),
          walk->schema->families[family].failure_kinds[kind]);
    spell(walk->pystats, "opcode[%s].specialization.failure_kinds[%u] ", family_name(walk, family),
          kind);
    offer(walk, value, VMT_WANT(SPEC), -1, true);
}

static void offer_miss_reason(struct walk *walk, unsigned family, unsigned reason, __u64 value)
{
    const char *name = family_name(walk, family);

    if (skips(walk, value) || (strcmp(name, "LOAD_ATTR") != 0 && strcmp(name, "STORE_ATTR") != 0))
        return;
    spell(walk->name, "spec.%s.miss_reason.%s", name, miss_reasons[reason]);
    offer(walk, value, VMT_WANT(SPEC), -1, true);
}

static void offer_fields(struct walk *walk, const char *prefix, const char *pystats_prefix,
                         const struct field *fields, size_t length, const void *values, __u32 wants)
{
    for (size_t i = 0; i < length; i++) {
        __u64 value;

        memcpy(&value, (const char *)values + i * sizeof(value), sizeof(value));
        if (skips(walk, value))
            continue;
        spell(walk->name, "%s.%s", prefix, fields[i].name);
        if (fields[i].pystats[0])
            spell(walk->pystats, "%s%s", pystats_prefix, fields[i].pystats);
        offer(walk, value, wants, -1, false);
    }
}

static void walk_opcodes(struct walk *walk, const __u64 *executions)
{
    for (unsigned opcode = 0; opcode < VMT_OPCODES; opcode++) {
        if (skips(walk, executions[opcode]) || !opcode_name(walk, opcode)[0])
            continue;
        spell(walk->name, "opcode.%s", opcode_name(walk, opcode));
        spell(walk->pystats, "opcode[%s].execution_count ", opcode_name(walk, opcode));
        offer(walk, executions[opcode], VMT_WANT(OPCODES), -1, false);
    }
}

static void walk_pairs(struct walk *walk, const struct vmt_pair_counts *pairs)
{
    for (unsigned a = 0; a < VMT_OPCODES; a++) {
        const char *first = opcode_name(walk, a);

        for (unsigned b = 0; first[0] && b < VMT_OPCODES; b++) {
            __u64 value = pairs ? pairs->counts[a][b] : 0;

            if (skips(walk, value) || !opcode_name(walk, b)[0])
                continue;
            spell(walk->name, "pair.%s.%s", first, opcode_name(walk, b));
            spell(walk->pystats, "opcode[%s].pair_count[%s] ", first, opcode_name(walk, b));
            offer(walk, value, VMT_WANT(OPCODES), -1, false);
        }
    }
}

static void walk_family(struct walk *walk, unsigned family, const struct vmt_counts *counts,
                        const __u64 *executions)
{
    const struct vmt_schema *schema = walk->schema;
    const struct vmt_family_counts *own = &counts->families[family];
    __u64 hits = own->hit, misses = 0, generic;

    for (unsigned opcode = 0; opcode < VMT_OPCODES; opcode++) {
        if (schema->opcodes[opcode].family != family || !is_specialized(schema, opcode))
            continue;
        hits += schema->opcodes[opcode].hits * minus(executions[opcode], counts->misses[opcode]);
        misses += counts->misses[opcode];
        offer_miss(walk, opcode, counts->misses[opcode]);
    }
    offer_spec(walk, family, "miss", misses, VMT_WANT(SPEC), true);
    if (!schema->families[family].adaptive)
        return;

    /* Each run of the generic form either calls the specializer or defers it. */
    generic = executions[schema->families[family].opcode] + misses + own->entered;
    offer_spec(walk, family, "deferred", minus(generic, own->success + own->failure),
               WANTS_DERIVED_SPEC, false);
    offer_spec(walk, family, "hit", hits, WANTS_DERIVED_SPEC, false);
    offer_spec(walk, family, "success", own->success, VMT_WANT(SPEC), false);
    offer_spec(walk, family, "failure", own->failure, VMT_WANT(SPEC), true);
    offer_spec(walk, family, "deopt", own->deopt, VMT_WANT(SPEC), true);
    for (unsigned kind = 0; kind < VMT_FAILURE_KINDS; kind++)
        offer_failure_reason(walk, family, kind, own->failure_kinds[kind]);
    for (unsigned reason = 0; reason < VMT_MISS_REASON_COUNT; reason++)
        offer_miss_reason(walk, family, reason, own->miss_reasons[reason]);
}

static void walk_frames(struct walk *walk, const struct vmt_counts *counts, const __u64 *executions)
{
    struct vmt_frame_counts frame = counts->frame;

    for (unsigned opcode = 0; opcode < VMT_OPCODES; opcode++) {
        __u64 completed = minus(executions[opcode], counts->misses[opcode]);

        frame.inlined_py_calls += walk->schema->opcodes[opcode].inlined_py_calls * completed;
        frame.frames_pushed += walk->schema->opcodes[opcode].frames_pushed * completed;
    }
    frame.eval_calls_total = frame.eval_calls_vector + frame.eval_calls_generator;
    /* The vectorcall slot holds only the calls whose arguments did not fit. */
    frame.eval_calls_function_vectorcall =
        minus(frame.eval_calls_vector + frame.eval_calls_function_vectorcall,
              frame.eval_calls_legacy + frame.eval_calls_build_class);
    offer_fields(walk, "frame", "", frame_fields, ARRAY_LENGTH(frame_fields), &frame,
                 VMT_WANT(FRAMES) | WANTS_DERIVED_SPEC);
}

static void walk_objects(struct walk *walk, const struct vmt_counts *counts)
{
    struct vmt_object_counts object = counts->object;

    object.allocations = object.allocations512 + object.allocations4k + object.allocations_big;
    offer_fields(walk, "object", "", object_fields, ARRAY_LENGTH(object_fields), &object,
                 VMT_WANT(OBJECTS));
}

static void walk_gc(struct walk *walk, const struct vmt_counts *counts)
{
    for (unsigned generation = 0; generation < VMT_GENERATIONS; generation++) {
        char prefix[VMT_NAME_LIMIT], pystats_prefix[VMT_NAME_LIMIT];

        spell(prefix, "gc.%u", generation);
        spell(pystats_prefix, "GC[%u] ", generation);
        offer_fields(walk, prefix, pystats_prefix, gc_fields, ARRAY_LENGTH(gc_fields),
                     &counts->gc[generation], VMT_WANT(GC));
    }
}

static void walk_counts(struct walk *walk, const struct vmt_counts *counts, const __u64 *executions)
{
    for (int probe = 0; probe < VMT_COUNTED_PROBES; probe++)
        offer_probe(walk, probe, counts->probes[probe]);
    walk_opcodes(walk, executions);
    for (unsigned family = 0; family < VMT_FAMILIES; family++) {
        if (walk->schema->families[family].opcode)
            walk_family(walk, family, counts, executions);
    }
    walk_frames(walk, counts, executions);
    walk_objects(walk, counts);
    walk_gc(walk, counts);
}

static int walk_reading(struct walk *walk, const struct vmt_counts *counts,
                        const struct vmt_pair_counts *pairs)
{
    __u64 executions[VMT_OPCODES] = {0};

    for (unsigned a = 0; pairs && a < VMT_OPCODES; a++) {
        for (unsigned b = 0; b < VMT_OPCODES; b++)
            executions[b] += pairs->counts[a][b];
    }
    walk_counts(walk, counts, executions);
    walk->with_zeros = false;
    if (pairs)
        walk_pairs(walk, pairs);
    return walk->status;
}

int vmt_counters_visit(const struct vmt_schema *schema, const struct vmt_counts *counts,
                       const struct vmt_pair_counts *pairs, vmt_visitor *visit, void *context)
{
    struct walk walk = {.schema = schema, .visit = visit, .context = context};

    return walk_reading(&walk, counts, pairs);
}

int vmt_counters_visit_all(const struct vmt_schema *schema, const struct vmt_counts *counts,
                           const struct vmt_pair_counts *pairs, vmt_visitor *visit, void *context)
{
    struct walk walk = {.schema = schema, .with_zeros = true, .visit = visit, .context = context};

    return walk_reading(&walk, counts, pairs);
}

int vmt_counters_list(const struct vmt_schema *schema, bool with_pairs, vmt_visitor *visit,
                      void *context)
{
    struct walk walk = {.schema = schema, .with_zeros = true, .visit = visit, .context = context};
    const struct vmt_counts counts = {0};
    const __u64 executions[VMT_OPCODES] = {0};

    walk_counts(&walk, &counts, executions);
    if (with_pairs)
        walk_pairs(&walk, NULL);
    return walk.status;
}

#define FAMILY_SLOT(member) (VMT_SLOT(families[0].member) - VMT_SLOT(families))

static void walk_family_slot(struct walk *walk, unsigned family, unsigned slot, __u64 value)
{
    if (!walk->schema->families[family].opcode)
        return;
    if (slot >= FAMILY_SLOT(miss_reasons))
        offer_miss_reason(walk, family, slot - FAMILY_SLOT(miss_reasons), value);
    else if (slot >= FAMILY_SLOT(failure_kinds))
        offer_failure_reason(walk, family, slot - FAMILY_SLOT(failure_kinds), value);
    else if (slot == FAMILY_SLOT(failure))
        offer_spec(walk, family, "failure", value, VMT_WANT(SPEC), true);
    else if (slot == FAMILY_SLOT(deopt))
        offer_spec(walk, family, "deopt", value, VMT_WANT(SPEC), true);
}

int vmt_slot_visit(const struct vmt_schema *schema, __u32 slot, __u64 value, vmt_visitor *visit,
                   void *context)
{
    const unsigned per_family = sizeof(struct vmt_family_counts) / sizeof(__u64);
    struct walk walk = {.schema = schema, .visit = visit, .context = context};

    if (slot < VMT_COUNTED_PROBES) {
        offer_probe(&walk, (int)slot, value);
    } else if (slot >= VMT_SLOT(families) && slot < VMT_SLOTS) {
        slot -= VMT_SLOT(families);
        walk_family_slot(&walk, slot / per_family, slot % per_family, value);
    } else if (slot >= VMT_SLOT(misses) && slot < VMT_SLOT(families)) {
        unsigned opcode = slot - VMT_SLOT(misses);

        if (is_specialized(schema, opcode)) {
            offer_miss(&walk, opcode, value);
            offer_spec(&walk, schema->opcodes[opcode].family, "miss", value, VMT_WANT(SPEC), true);
        }
    }
    return walk.status;
}
