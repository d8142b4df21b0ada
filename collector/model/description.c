/* What a result says about its run, and how such descriptions add up. */
#include "model/result.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/array.h"
#include "base/memory.h"
#include "base/text.h"
#include "model/kind.h"

static int compare_interpreters(const void *left, const void *right)
{
    const struct interpreter *a = left;
    const struct interpreter *b = right;
    int order = strcmp(a->path, b->path);

    if (!order)
        order = strcmp(a->version, b->version);
    return order ? order : strcmp(a->build_id, b->build_id);
}

void result_add_interpreters(struct result *result, const struct interpreter *list, size_t count)
{
    static const struct array_order order = {sizeof(*list), compare_interpreters,
                                             interpreter_release};
    size_t sorted = result->interpreter_count;

    for (size_t i = 0; i < count; i++) {
        struct interpreter copy = {text_valid_copy(list[i].path), text_valid_copy(list[i].version),
                                   text_valid_copy(list[i].build_id)};

        ARRAY_APPEND(result->interpreters, result->interpreter_count, copy);
        result->mixed_versions |= strcmp(copy.version, result->interpreters[0].version) != 0;
    }
    array_settle(&order, result->interpreters, sorted, &result->interpreter_count);
}

void result_add_interpreter(struct result *result, const char *path, const char *version,
                            const char *build_id)
{
    const struct interpreter one = {(char *)path, (char *)version, (char *)build_id};

    result_add_interpreters(result, &one, 1);
}

void result_add_window(struct result *result, struct vmt_window window)
{
    ARRAY_APPEND(result->windows, result->window_count, window);
}

static int compare_windows(const void *left, const void *right)
{
    const struct vmt_window *a = left;
    const struct vmt_window *b = right;

    return COMPARE(a->source, b->source) ?: COMPARE(a->from_ns, b->from_ns);
}

bool result_join_windows(struct result *result)
{
    struct vmt_window *last = result->windows;
    bool overlapped = false;

    if (!result->window_count)
        return false;
    qsort(result->windows, result->window_count, sizeof(*last), compare_windows);
    for (size_t i = 1; i < result->window_count; i++) {
        const struct vmt_window *next = &result->windows[i];

        if (next->source != last->source || next->from_ns > last->to_ns) {
            *++last = *next;
            continue;
        }
        overlapped |= next->from_ns < last->to_ns;
        last->to_ns = MAX(last->to_ns, next->to_ns);
    }
    result->window_count = (size_t)(last - result->windows) + 1;
    return overlapped;
}

bool result_has_samples(const struct result *result)
{
    return result_is_estimate(result, KIND_CPU_TIME) || result_is_estimate(result, KIND_GIL_TIME) ||
           result_is_estimate(result, KIND_GC_TIME);
}

bool result_is_estimate(const struct result *result, const char *counter)
{
    return strings_contains(&result->estimated, counter);
}

void result_versions(const struct result *result, struct strings *set)
{
    struct strings versions = {0};

    for (size_t i = 0; i < result->interpreter_count; i++) {
        /* An agent that no process has loaded yet has none. */
        if (result->interpreters[i].version[0])
            strings_append(&versions, result->interpreters[i].version);
    }
    strings_insert_all(set, &versions);
    strings_clear(&versions);
}

bool result_has_long_list(const struct result *result)
{
    const size_t counts[] = {result->interpreter_count,     result->hosts.count,
                             result->selected.count,        result->unavailable.count,
                             result->problems.count,        result->estimated.count,
                             result->failure_numbers.count, result->sources.count};

    for (size_t i = 0; i < ARRAY_LENGTH(counts); i++) {
        if (counts[i] > STRINGS_LIMIT)
            return true;
    }
    return false;
}

void result_add_label(struct result *result, const char *name_equals_value)
{
    strings_insert_named(&result->labels, &(struct strings){(char **)&name_equals_value, 1});
}

void result_select(struct result *result, const struct vmt_selection *selection)
{
    const char *term;

    for (size_t i = 0; (term = vmt_selection_term(selection, i)); i++) {
        if (!strings_has(&result->selected, term))
            strings_append(&result->selected, term);
    }
}

void result_warn(struct result *result, enum problem_code code, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    char *text = memory_vprintf(format, arguments);
    va_end(arguments);

    problems_add(&result->problems, code, text);
    free(text);
}

/* The parts of a description that add up as sets. */
static void unite(struct result *into, const struct result *from)
{
    strings_insert_all(&into->hosts, &from->hosts);
    strings_insert_all(&into->unavailable, &from->unavailable);
    strings_insert_all(&into->sources, &from->sources);
    problems_add_all(&into->problems, &from->problems);
    strings_insert_all(&into->estimated, &from->estimated);
    strings_insert_all(&into->failure_numbers, &from->failure_numbers);
    result_add_interpreters(into, from->interpreters, from->interpreter_count);
    for (size_t i = 0; i < from->window_count; i++)
        result_add_window(into, from->windows[i]);
    into->regions |= from->regions;
    into->pystats |= from->pystats;
    into->tier2 |= from->tier2;
    into->by |= from->by;
    into->exact &= from->exact;
}

void result_describe_as(struct result *into, const struct result *from)
{
    result_clear_description(into);
    into->roots = from->roots;
    into->started = from->started;
    into->nanoseconds = from->nanoseconds;
    into->processes = from->processes;
    into->samples = from->samples;
    into->lost_samples = from->lost_samples;

    unite(into, from);
    strings_append_all(&into->labels, &from->labels);
    strings_append_all(&into->selected, &from->selected);
    strings_append_all(&into->command, &from->command);
}

/* Terms keep their order only while every input has the same list. */
static void merge_selected(struct result *into, const struct result *from)
{
    struct strings ours = {0};
    struct strings theirs = {0};

    if (strings_equal(&into->selected, &from->selected))
        return;

    strings_insert_all(&ours, &into->selected);
    strings_insert_all(&theirs, &from->selected);
    if (!strings_equal(&ours, &theirs)) {
        into->exact = false;
        result_warn(into, PROBLEM_INPUTS_DIFFER,
                    "the inputs have different selections, so some totals cover only "
                    "some of them");
    }
    strings_insert_all(&ours, &theirs);
    strings_clear(&theirs);
    strings_clear(&into->selected);
    into->selected = ours;
}

static bool is_in_set(const char *text, const void *set)
{
    return strings_contains(set, text);
}

void result_add_timeline(struct result *into, const struct result *from,
                         const struct timeline_filter *filter)
{
    if (!from->timeline)
        return;
    into->timeline = into->timeline ?: timeline_new(result_stacks(into), from->timeline->start_us);
    timeline_add_all(into->timeline, from->timeline, filter);
}

static bool lacks_timeline(const struct result *result)
{
    return !result->timeline &&
           (result_total(result, KIND_CPU_TIME) || result_total(result, KIND_WAIT_TIME));
}

/* A timeline of only some of the time would not agree with the rows. */
static int merge_figures(struct result *into, const struct result *from)
{
    bool is_partial = lacks_timeline(into) || lacks_timeline(from);
    int err = result_add_counts(into, from);

    if (is_partial || err) {
        timeline_free(into->timeline);
        into->timeline = NULL;
    } else {
        result_add_timeline(into, from, NULL);
    }
    return err;
}

int result_merge(struct result *into, const struct result *from)
{
    if (__builtin_add_overflow(into->nanoseconds, from->nanoseconds, &into->nanoseconds) ||
        __builtin_add_overflow(into->processes, from->processes, &into->processes) ||
        __builtin_add_overflow(into->samples, from->samples, &into->samples) ||
        __builtin_add_overflow(into->lost_samples, from->lost_samples, &into->lost_samples))
        return -EOVERFLOW;
    if (from->started && (!into->started || from->started < into->started))
        into->started = from->started;

    /* A command or a label stays only if it is true of every input. */
    if (!strings_equal(&into->command, &from->command))
        strings_clear(&into->command);
    strings_keep(&into->labels, is_in_set, &from->labels);

    unite(into, from);
    merge_selected(into, from);
    if (into->mixed_versions)
        result_warn(into, PROBLEM_INPUTS_DIFFER,
                    "the inputs come from different CPython versions; opcodes are "
                    "matched by name");
    return merge_figures(into, from);
}
