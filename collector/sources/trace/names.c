#include "sources/trace/names.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include <vmtally/counts.h>

#include "base/message.h"
#include "base/text.h"
#include "model/kind.h"
#include "model/opcodes.h"

#define GENERATION "generation "

_Static_assert(VMT_PROBE_COUNT <= 64, "probes fit a 64-bit mask");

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
    names->probes |= 1ULL << probe;
    if (!names->first[probe][0])
        snprintf(names->first[probe], VMT_NAME_LIMIT, "%s", counter->name);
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

        names->probes |= probe >= VMT_COUNTED_PROBES ? 1ULL << probe : 0;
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

static const char *bucket_of(const struct hit *hit)
{
#define AS_NAME(field, bound) #field,
    static const char *const names[] = {VMT_GC_BUCKETS(AS_NAME)};

    return names[vmt_bucket_of(hit->record->number)];
}

static bool name_pause(const struct names *names, const struct hit *hit, char *buffer)
{
    const char *generation;

    if (!text_starts_with(hit->detail, GENERATION))
        return false;
    generation = hit->detail + strlen(GENERATION);
    return offer(names, buffer, "gc.%.1s.collections", generation) ||
           offer(names, buffer, "gc.%.1s.pause_ns", generation) ||
           offer(names, buffer, "gc.%.1s.%s", generation, bucket_of(hit));
}

static bool name_wait(const struct names *names, const struct hit *hit, char *buffer)
{
    return offer(names, buffer, "gil.waits") || offer(names, buffer, "gil.wait_ns") ||
           offer(names, buffer, "gil.waits%s", strchr(bucket_of(hit), '_'));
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

    switch (probe) {
    case VMT_PROBE_GC_PAUSE:
        return name_pause(names, hit, buffer) ? buffer : NULL;
    case VMT_PROBE_GIL_WAIT:
        return name_wait(names, hit, buffer) ? buffer : NULL;
    case VMT_PROBE_SPECIALIZE_FAILURE:
    case VMT_PROBE_MISS:
    case VMT_PROBE_DEOPT:
        return name_specialization(names, layout, hit, buffer) ? buffer : NULL;
    default:
        return names->first[probe];
    }
}
