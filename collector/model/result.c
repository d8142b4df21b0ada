/* What a result says about its run, and how such descriptions add up. */
#include "model/result.h"

#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/text.h"

static void release_interpreter(struct interpreter *interpreter)
{
    free(interpreter->path);
    free(interpreter->version);
    free(interpreter->build_id);
}

void result_clear_description(struct result *result)
{
    for (size_t i = 0; i < result->interpreter_count; i++)
        release_interpreter(&result->interpreters[i]);
    free(result->interpreters);
    strings_clear(&result->hosts);
    strings_clear(&result->labels);
    strings_clear(&result->selected);
    strings_clear(&result->command);
    strings_clear(&result->unavailable);
    strings_clear(&result->warnings);
    *result = (struct result){.exact = true, .store = result->store};
}

const char *result_strerror(int error)
{
    switch (error) {
    case -EOVERFLOW:
        return "overflow: a sum would not fit in 64 bits";
    case -E2BIG:
        return "past the limit of 1,048,576 counters, 4,194,304 rows or 65,536 items in a list";
    case -EILSEQ:
        return "a counter's name is not UTF-8";
    case -ENOMEM:
        return "out of memory";
    default:
        return strerror(-error);
    }
}

static int compare_interpreters(const struct interpreter *a, const struct interpreter *b)
{
    int order = strcmp(a->path, b->path);

    if (!order)
        order = strcmp(a->version, b->version);
    return order ? order : strcmp(a->build_id, b->build_id);
}

int result_add_interpreter(struct result *result, const char *path, const char *version,
                           const char *build_id)
{
    struct interpreter new = {text_valid_copy(path), text_valid_copy(version),
                              text_valid_copy(build_id)};
    size_t count = result->interpreter_count;
    size_t at = count;
    int order = 1;
    int err = -ENOMEM;

    if (!new.path || !new.version || !new.build_id)
        goto release;
    while (at > 0 && (order = compare_interpreters(&new, &result->interpreters[at - 1])) < 0)
        at--;
    if (order == 0 || count == STRINGS_LIMIT) {
        err = order ? -E2BIG : 0;
        goto release;
    }

    struct interpreter *all = array_grow(result->interpreters, count, sizeof(*all));
    if (!all)
        goto release;
    memmove(all + at + 1, all + at, (count - at) * sizeof(*all));
    all[at] = new;
    result->interpreters = all;
    result->interpreter_count++;
    return 0;

release:
    release_interpreter(&new);
    return err;
}

int result_add_label(struct result *result, const char *name_equals_value)
{
    size_t length = strcspn(name_equals_value, "=");

    if (!name_equals_value[length])
        return -EINVAL;
    for (size_t i = result->labels.count; i-- > 0;) {
        if (strncmp(result->labels.items[i], name_equals_value, length + 1) == 0)
            strings_remove(&result->labels, i);
    }
    return strings_insert(&result->labels, name_equals_value);
}

int result_select(struct result *result, const struct vmt_selection *selection)
{
    const char *term;
    int err = 0;

    for (size_t i = 0; !err && (term = vmt_selection_term(selection, i)); i++) {
        if (!strings_has(&result->selected, term))
            err = strings_append(&result->selected, term);
    }
    return err;
}

int result_warn(struct result *result, const char *format, ...)
{
    va_list arguments;
    char *text;

    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length < 0)
        return -ENOMEM;

    int err = strings_insert(&result->warnings, text);
    free(text);
    return err;
}

/* The parts of a description that add up as sets. */
static int unite(struct result *into, const struct result *from)
{
    int err = strings_insert_all(&into->hosts, &from->hosts);

    if (!err)
        err = strings_insert_all(&into->unavailable, &from->unavailable);
    if (!err)
        err = strings_insert_all(&into->warnings, &from->warnings);
    for (size_t i = 0; !err && i < from->interpreter_count; i++) {
        const struct interpreter *one = &from->interpreters[i];

        err = result_add_interpreter(into, one->path, one->version, one->build_id);
    }
    into->by |= from->by;
    into->exact &= from->exact;
    return err;
}

int result_describe_as(struct result *into, const struct result *from)
{
    result_clear_description(into);
    into->started = from->started;
    into->nanoseconds = from->nanoseconds;
    into->processes = from->processes;

    int err = unite(into, from);
    if (!err)
        err = strings_append_all(&into->labels, &from->labels);
    if (!err)
        err = strings_append_all(&into->selected, &from->selected);
    return err ? err : strings_append_all(&into->command, &from->command);
}

/* Terms keep their order only while every input has the same list. */
static int merge_selected(struct result *into, const struct result *from)
{
    struct strings ours = {0};
    struct strings theirs = {0};

    if (strings_equal(&into->selected, &from->selected))
        return 0;

    int err = strings_insert_all(&ours, &into->selected);
    if (!err)
        err = strings_insert_all(&theirs, &from->selected);
    if (!err && !strings_equal(&ours, &theirs))
        err = result_warn(into, "the inputs have different selections, so some totals cover only "
                                "some of them");
    if (!err)
        err = strings_insert_all(&ours, &theirs);
    strings_clear(&theirs);
    strings_clear(&into->selected);
    into->selected = ours;
    return err;
}

static bool has_one_version(const struct result *result)
{
    for (size_t i = 1; i < result->interpreter_count; i++) {
        if (strcmp(result->interpreters[i].version, result->interpreters[0].version) != 0)
            return false;
    }
    return true;
}

int result_merge(struct result *into, const struct result *from)
{
    if (__builtin_add_overflow(into->nanoseconds, from->nanoseconds, &into->nanoseconds) ||
        __builtin_add_overflow(into->processes, from->processes, &into->processes))
        return -EOVERFLOW;
    if (from->started && (!into->started || from->started < into->started))
        into->started = from->started;

    /* A command or a label stays only if it is true of every input. */
    if (!strings_equal(&into->command, &from->command))
        strings_clear(&into->command);
    for (size_t i = into->labels.count; i-- > 0;) {
        if (!strings_has(&from->labels, into->labels.items[i]))
            strings_remove(&into->labels, i);
    }

    int err = unite(into, from);
    if (!err)
        err = merge_selected(into, from);
    if (!err && !has_one_version(into))
        err = result_warn(into, "the inputs come from different CPython versions; opcodes are "
                                "matched by name");
    return err ? err : result_add_counts(into, from);
}
