#include "trace/names.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/message.h"
#include "base/text.h"
#include "model/kind.h"
#include "model/opcodes.h"

#define GENERATION "generation "

#define AS_BUCKET(field, bound) {#field, bound},

static const struct {
    const char *name;
    uint64_t bound;
} buckets[] = {VMT_GC_BUCKETS(AS_BUCKET)};

_Static_assert(VMT_PROBE_COUNT <= 32, "probes fit a 32-bit mask");

/* The probe that fires whenever the counter grows, or -1. */
static int probe_of(const struct vmt_counter *counter)
{
    return counter->probe >= 0 ? counter->probe : kind_traits(counter->name).probe;
}

static int add_counter(const struct vmt_counter *counter, void *context)
{
    struct names *names = context;
    int probe = probe_of(counter);

    if (probe < 0 || !vmt_selection_has(names->selection, counter->name))
        return 0;
    names->probes |= 1U << probe;
    if (probe < VMT_COUNTED_PROBES)
        snprintf(names->counted[probe], VMT_NAME_LIMIT, "%s", counter->name);
    return 0;
}

void names_init(struct names *names, const struct vmt_selection *selection)
{
    const char *term;

    *names = (struct names){.selection = selection};
    opcodes_visit_counters(add_counter, names);
    /* A term may name an opcode that only the target's CPython has. */
    for (size_t i = 0; (term = vmt_selection_term(selection, i)); i++) {
        int probe = kind_traits(term).probe;

        names->probes |= probe >= VMT_COUNTED_PROBES ? 1U << probe : 0;
    }
}

const char *names_untraceable(const struct vmt_selection *selection)
{
    const char *term;

    for (size_t i = 0; (term = vmt_selection_term(selection, i)); i++) {
        struct vmt_selection *alone;
        struct names names;
        char reason[1];

        if (vmt_selection_parse(NULL, term, &alone, reason, sizeof(reason)))
            continue;
        names_init(&names, alone);
        vmt_selection_free(alone);
        if (!names.probes)
            break;
    }
    return term;
}

/* Spells a name into `buffer`, and says whether it is selected. */
PRINTF_LIKE(3, 4)
static bool offer(const struct names *names, char *buffer, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(buffer, VMT_NAME_LIMIT, format, arguments);
    va_end(arguments);
    return vmt_selection_has(names->selection, buffer);
}

static bool name_pause(const struct names *names, const struct hit *hit, char *buffer)
{
    const char *generation;
    size_t bucket = 0;

    if (!text_starts_with(hit->detail, GENERATION))
        return false;
    generation = hit->detail + strlen(GENERATION);
    while (buckets[bucket].bound != UINT64_MAX && hit->record->number >= buckets[bucket].bound)
        bucket++;
    return offer(names, buffer, "gc.%.1s.collections", generation) ||
           offer(names, buffer, "gc.%.1s.pause_ns", generation) ||
           offer(names, buffer, "gc.%.1s.%s", generation, buckets[bucket].name);
}

static bool name_specialization(const struct names *names, const struct vmt_layout *layout,
                                const struct hit *hit, char *buffer)
{
    unsigned form = (unsigned)(hit->record->number % VMT_OPCODES_LIMIT);
    const struct vmt_declared_family *declared = vmt_family_of(layout, form);
    const char *family, *dot = strchr(hit->detail, '.');

    if (!declared)
        return false;
    family = vmt_family_name(layout, declared);
    switch (hit->record->probe.role) {
    case VMT_PROBE_SPECIALIZE_FAILURE:
        return offer(names, buffer, "spec.%s.failure", family) ||
               (dot && offer(names, buffer, "spec.%s.failure_reason%s", family, dot));
    case VMT_PROBE_MISS:
        return offer(names, buffer, "spec.%s.miss", family) ||
               offer(names, buffer, "miss.%s", layout->opcodes.at[form].name);
    default:
        return offer(names, buffer, "spec.%s.deopt", family);
    }
}

const char *names_of_hit(const struct names *names, const struct vmt_layout *layout,
                         const struct hit *hit, char buffer[VMT_NAME_LIMIT])
{
    uint32_t probe = hit->record->probe.role;

    if (probe < VMT_COUNTED_PROBES)
        return names->counted[probe];
    if (probe == VMT_PROBE_GC_PAUSE)
        return name_pause(names, hit, buffer) ? buffer : NULL;
    return name_specialization(names, layout, hit, buffer) ? buffer : NULL;
}
