/* From slots to named counters.
 *
 * The VM increments as little as it can, so several counters are sums here: executions come from
 * the pair table, and most hits, deferrals and inlined calls from executions and misses. */
#include "vmtally/counters.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define AS_NAME(ID, name, ...) #name,
static const char *const probe_names[] = {VMT_PROBES(AS_NAME)};

/* One visit. After the visitor has refused a counter, it is called no more. */
struct walk {
    const struct vmt_layout *layout;
    struct vmt_reading reading;
    vmt_visitor *visit;
    void *context;
    int status;
    char name[VMT_NAME_LIMIT];
    char pystats[VMT_NAME_LIMIT];
};

enum need { NEEDS_OPCODES = 1, NEEDS_SPEC = 2, NEEDS_BOTH = 3 };

__attribute__((format(printf, 2, 3))) static void format_name(char *buffer, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(buffer, VMT_NAME_LIMIT, format, arguments);
    va_end(arguments);
}

static bool skips(const struct walk *walk, __u64 value)
{
    return walk->status || (!value && walk->reading.zeros != VMT_ALL_ZEROS);
}

/* Visits the counter whose name and key are in `walk`. */
static void emit(struct walk *walk, struct vmt_counter counter, enum need needs)
{
    counter.name = walk->name;
    counter.pystats = walk->pystats;
    if (needs & NEEDS_OPCODES)
        vmt_wants_add(&counter.wants, walk->layout->header->opcodes_want);
    if (needs & NEEDS_SPEC)
        vmt_wants_add(&counter.wants, walk->layout->header->spec_want);
    if (!walk->status)
        walk->status = walk->visit(&counter, walk->context);
    walk->pystats[0] = '\0';
}

static struct vmt_counter unprobed(__u64 value, bool attributable)
{
    return (struct vmt_counter){.value = value, .probe = -1, .attributable = attributable};
}

static __u64 slot(const struct walk *walk, __u32 number)
{
    return walk->reading.slots ? walk->reading.slots[number] : 0;
}

/* A slot that is to be subtracted. */
static __u64 later_slot(const struct walk *walk, __u32 number)
{
    __u64 later = walk->reading.later_slots ? walk->reading.later_slots[number] : 0;

    return later > slot(walk, number) ? later : slot(walk, number);
}

static __u64 minus(__u64 whole, __u64 part)
{
    return whole > part ? whole - part : 0;
}

static const char *opcode_name(const struct walk *walk, unsigned opcode)
{
    return walk->layout->opcodes.at[opcode].name;
}

static __u64 executions(const struct walk *walk, unsigned opcode)
{
    return walk->reading.executions ? walk->reading.executions[opcode] : 0;
}

static __u64 completions(const struct walk *walk, unsigned opcode)
{
    return minus(executions(walk, opcode),
                 later_slot(walk, walk->layout->header->first_miss + opcode));
}

static int probe_number(const char *name)
{
    for (int probe = 0; name[0] && probe < VMT_COUNTED_PROBES; probe++) {
        if (strcmp(probe_names[probe], name) == 0)
            return probe;
    }
    return -1;
}

static bool holds(__u32 first, __u32 length, __u32 number)
{
    return number >= first && number - first < length;
}

static void emit_member(struct walk *walk, const struct vmt_declared_group *group, __u32 index,
                        __u64 value)
{
    const struct vmt_layout *layout = walk->layout;
    const struct vmt_declared_counter *member = &layout->counters.at[group->first_counter + index];
    bool shows_zero = walk->reading.zeros == VMT_EVENT_ZEROS && group->flags & VMT_GROUP_SHOWS_ZERO;
    bool follows_opcodes = holds(group->first_slot, group->length, layout->header->frames_pushed);
    struct vmt_counter counter = unprobed(value, group->flags & VMT_GROUP_HAS_PLACE);

    if (skips(walk, value) && !shows_zero)
        return;
    format_name(walk->name, "%s.%s", group->prefix, member->name);
    if (member->pystats[0])
        format_name(walk->pystats, "%s%s", group->pystats, member->pystats);
    vmt_wants_add(&counter.wants, group->want);
    vmt_wants_add(&counter.wants, member->want);
    counter.probe = probe_number(member->probe);
    emit(walk, counter, follows_opcodes ? NEEDS_BOTH : 0);
}

/* A slot with all that the reader must add to it. */
static __u64 completed_slot(const struct walk *walk, __u32 number)
{
    const struct vmt_layout *layout = walk->layout;
    bool inlined = number == layout->header->inlined_py_calls;
    bool pushed = number == layout->header->frames_pushed;
    __u64 added = slot(walk, number), subtracted = 0;

    for (__u32 i = 0; i < layout->terms.length; i++) {
        const struct vmt_declared_term *term = &layout->terms.at[i];

        if (term->slot == number && term->factor > 0)
            added += slot(walk, term->from);
        else if (term->slot == number)
            subtracted += later_slot(walk, term->from);
    }
    for (unsigned opcode = 0; (inlined || pushed) && opcode < layout->opcodes.length; opcode++) {
        const struct vmt_declared_opcode *form = &layout->opcodes.at[opcode];

        added +=
            (inlined ? form->inlined_py_calls : form->frames_pushed) * completions(walk, opcode);
    }
    return minus(added, subtracted);
}

static void walk_groups(struct walk *walk, bool those_that_show_zero)
{
    for (__u32 i = 0; i < walk->layout->groups.length; i++) {
        const struct vmt_declared_group *group = &walk->layout->groups.at[i];

        if (!(group->flags & VMT_GROUP_SHOWS_ZERO) == those_that_show_zero)
            continue;
        for (__u32 index = 0; index < group->length; index++)
            emit_member(walk, group, index, completed_slot(walk, group->first_slot + index));
    }
}

static void walk_opcodes(struct walk *walk)
{
    for (unsigned opcode = 0; opcode < walk->layout->opcodes.length; opcode++) {
        if (skips(walk, executions(walk, opcode)) || !opcode_name(walk, opcode)[0])
            continue;
        format_name(walk->name, "opcode.%s", opcode_name(walk, opcode));
        format_name(walk->pystats, "opcode[%s].execution_count ", opcode_name(walk, opcode));
        emit(walk, unprobed(executions(walk, opcode), false), NEEDS_OPCODES);
    }
}

static void emit_pair(struct walk *walk, __u32 index, __u64 value)
{
    const char *first = opcode_name(walk, index / walk->layout->opcodes.length);
    const char *second = opcode_name(walk, index % walk->layout->opcodes.length);

    if (!first[0] || !second[0])
        return;
    format_name(walk->name, "pair.%s.%s", first, second);
    format_name(walk->pystats, "opcode[%s].pair_count[%s] ", first, second);
    emit(walk, unprobed(value, false), NEEDS_OPCODES);
}

static __u32 pair_count(const struct vmt_layout *layout)
{
    return layout->opcodes.length * layout->opcodes.length;
}

static void emit_spec(struct walk *walk, const struct vmt_declared_family *family,
                      const char *field, struct vmt_counter counter, enum need needs)
{
    const char *name = vmt_family_name(walk->layout, family);

    if (skips(walk, counter.value))
        return;
    format_name(walk->name, "spec.%s.%s", name, field);
    format_name(walk->pystats, "opcode[%s].specialization.%s ", name, field);
    emit(walk, counter, needs);
}

static void emit_miss(struct walk *walk, unsigned opcode, __u64 value)
{
    if (skips(walk, value))
        return;
    format_name(walk->name, "miss.%s", opcode_name(walk, opcode));
    format_name(walk->pystats, "opcode[%s].specialization.miss ", opcode_name(walk, opcode));
    emit(walk, unprobed(value, true), NEEDS_SPEC);
}

static void emit_failure_reason(struct walk *walk, const struct vmt_declared_family *family,
                                unsigned kind, __u64 value)
{
    const char *name = vmt_family_name(walk->layout, family);

    if (skips(walk, value))
        return;
    format_name(walk->name, "spec.%s.failure_reason.%s", name,
                vmt_failure_kind_name(walk->layout, family, kind));
    format_name(walk->pystats, "opcode[%s].specialization.failure_kinds[%u] ", name, kind);
    emit(walk, unprobed(value, true), NEEDS_SPEC);
}

static void emit_miss_reason(struct walk *walk, const struct vmt_declared_family *family,
                             unsigned reason, __u64 value)
{
    if (skips(walk, value))
        return;
    format_name(walk->name, "spec.%s.miss_reason.%s", vmt_family_name(walk->layout, family),
                walk->layout->miss_reasons.at[family->miss_reasons.first_name + reason].name);
    emit(walk, unprobed(value, true), NEEDS_SPEC);
}

static void walk_family(struct walk *walk, const struct vmt_declared_family *family)
{
    const struct vmt_layout *layout = walk->layout;
    __u64 hits = slot(walk, family->hit), misses = 0, generic, tries;

    for (unsigned opcode = 0; opcode < layout->opcodes.length; opcode++) {
        __u64 own_misses = slot(walk, layout->header->first_miss + opcode);

        if (vmt_family_of(layout, opcode) != family || opcode == family->opcode)
            continue;
        hits += layout->opcodes.at[opcode].hits * completions(walk, opcode);
        misses += own_misses;
        emit_miss(walk, opcode, own_misses);
    }
    emit_spec(walk, family, "miss", unprobed(misses, true), NEEDS_SPEC);
    if (!family->adaptive)
        return;

    /* Each run of the generic form either calls the specializer or defers it. */
    generic = executions(walk, family->opcode) + misses + slot(walk, family->entered);
    tries = later_slot(walk, family->success) + later_slot(walk, family->failure);
    emit_spec(walk, family, "deferred", unprobed(minus(generic, tries), false), NEEDS_BOTH);
    emit_spec(walk, family, "hit", unprobed(hits, false), NEEDS_BOTH);
    emit_spec(walk, family, "success", unprobed(slot(walk, family->success), false), NEEDS_SPEC);
    emit_spec(walk, family, "failure", unprobed(slot(walk, family->failure), true), NEEDS_SPEC);
    emit_spec(walk, family, "deopt", unprobed(slot(walk, family->deopt), true), NEEDS_SPEC);
    for (unsigned i = 0; i < family->failure_kinds.length; i++)
        emit_failure_reason(walk, family, i, slot(walk, family->failure_kinds.first_slot + i));
    for (unsigned i = 0; i < family->miss_reasons.length; i++)
        emit_miss_reason(walk, family, i, slot(walk, family->miss_reasons.first_slot + i));
}

static void walk_slots(struct walk *walk)
{
    walk_groups(walk, true);
    walk_opcodes(walk);
    for (__u32 i = 0; i < walk->layout->families.length; i++)
        walk_family(walk, &walk->layout->families.at[i]);
    walk_groups(walk, false);
}

int vmt_counters_visit(const struct vmt_layout *layout, const struct vmt_reading *reading,
                       vmt_visitor *visit, void *context)
{
    struct walk walk = {.layout = layout, .reading = *reading, .visit = visit, .context = context};
    const __u32 side = layout->opcodes.length, pairs = reading->pairs ? pair_count(layout) : 0;
    __u64 column_sums[VMT_OPCODES_LIMIT] = {0};

    for (__u32 row = 0; row < pairs; row += side) {
        for (__u32 column = 0; column < side; column++)
            column_sums[column] += reading->pairs[row + column];
    }
    if (pairs)
        walk.reading.executions = column_sums;
    walk_slots(&walk);
    for (__u32 index = 0; index < pairs && !walk.status; index++) {
        if (reading->pairs[index])
            emit_pair(&walk, index, reading->pairs[index]);
    }
    return walk.status;
}

int vmt_counters_list(const struct vmt_layout *layout, bool with_pairs, vmt_visitor *visit,
                      void *context)
{
    struct walk walk = {
        .layout = layout, .reading.zeros = VMT_ALL_ZEROS, .visit = visit, .context = context};

    walk_slots(&walk);
    for (__u32 index = 0; with_pairs && index < pair_count(layout) && !walk.status; index++)
        emit_pair(&walk, index, 0);
    return walk.status;
}

static void walk_family_slot(struct walk *walk, const struct vmt_declared_family *family,
                             __u32 number, __u64 value)
{
    const struct vmt_declared_reasons *kinds = &family->failure_kinds;
    const struct vmt_declared_reasons *reasons = &family->miss_reasons;

    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a list with items is not NULL. */
    if (holds(reasons->first_slot, reasons->length, number))
        emit_miss_reason(walk, family, number - reasons->first_slot, value);
    else if (holds(kinds->first_slot, kinds->length, number))
        emit_failure_reason(walk, family, number - kinds->first_slot, value);
    else if (number == family->failure || number == family->deopt)
        emit_spec(walk, family, number == family->deopt ? "deopt" : "failure",
                  unprobed(value, true), NEEDS_SPEC);
}

int vmt_slot_visit(const struct vmt_layout *layout, __u32 number, __u64 value, vmt_visitor *visit,
                   void *context)
{
    struct walk walk = {.layout = layout, .visit = visit, .context = context};
    __u32 opcode = number - layout->header->first_miss;
    const struct vmt_declared_family *missed = vmt_family_of(layout, opcode);

    if (holds(layout->header->slots, pair_count(layout), number)) {
        emit_pair(&walk, number - layout->header->slots, value);
        return walk.status;
    }
    if (missed && missed->opcode != opcode) {
        emit_miss(&walk, opcode, value);
        emit_spec(&walk, missed, "miss", unprobed(value, true), NEEDS_SPEC);
    }
    for (__u32 i = 0; i < layout->groups.length; i++) {
        const struct vmt_declared_group *group = &layout->groups.at[i];

        if (holds(group->first_slot, group->length, number))
            emit_member(&walk, group, number - group->first_slot, value);
    }
    for (__u32 i = 0; i < layout->families.length; i++)
        walk_family_slot(&walk, &layout->families.at[i], number, value);
    return walk.status;
}
