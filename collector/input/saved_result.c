#include "input/saved_result.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/memory.h"
#include "input/saved_stacks.h"
#include "input/saved_timeline.h"
#include "input/values.h"
#include "model/coverage.h"

#define GLOBS_LIMIT 256 /* each is tried on every counter */

static bool is_member(const struct json_reader *reader, const char *name)
{
    return strcmp(reader->string, name) == 0;
}

static void read_interpreter(struct json_reader *reader, struct interpreter *one)
{
    *one = (struct interpreter){memory_strdup(""), memory_strdup(""), memory_strdup("")};
    for (json_open(reader, '{'); json_member(reader);) {
        if (is_member(reader, "path"))
            values_keep_string(reader, &one->path);
        else if (is_member(reader, "version"))
            values_keep_string(reader, &one->version);
        else if (is_member(reader, "build_id"))
            values_keep_string(reader, &one->build_id);
        else
            json_skip(reader);
    }
}

/* Each set is read whole and then sorted, since one insertion after another is quadratic. */
static void read_interpreters(struct json_reader *reader, struct result *result)
{
    struct interpreter *list = NULL;
    size_t count = 0;

    for (json_open(reader, '['); json_item(reader);) {
        values_check_length(reader, count + 1);
        list = array_grow(list, count, sizeof(*list));
        read_interpreter(reader, &list[count++]);
    }
    if (!reader->fault->error)
        result_add_interpreters(result, list, count);
    for (size_t i = 0; i < count; i++)
        interpreter_release(&list[i]);
    free(list);
}

static void read_host(struct json_reader *reader, struct result *result)
{
    struct strings hosts = {0};
    char *rest;

    json_string(reader);
    for (char *host = strtok_r(reader->string, ",", &rest); host && !reader->fault->error;
         host = strtok_r(NULL, ",", &rest)) {
        strings_append(&hosts, host);
        values_check_length(reader, hosts.count);
    }
    strings_insert_all(&result->hosts, &hosts);
    strings_clear(&hosts);
}

static void read_list(struct json_reader *reader, struct strings *list)
{
    for (json_open(reader, '['); json_item(reader);) {
        strings_append(list, json_string(reader));
        values_check_length(reader, list->count);
    }
}

static void read_set(struct json_reader *reader, struct strings *set)
{
    struct strings list = {0};

    read_list(reader, &list);
    strings_insert_all(set, &list);
    strings_clear(&list);
}

static void read_unavailable(struct json_reader *reader, struct result *result)
{
    size_t globs = 0;

    read_set(reader, &result->unavailable);
    for (size_t i = 0; i < result->unavailable.count; i++)
        globs += coverage_is_glob(result->unavailable.items[i]);
    if (globs > GLOBS_LIMIT)
        fault_set(reader->fault, reader->line, "\"unavailable\" is past the limit of %d globs",
                  GLOBS_LIMIT);
}

static struct problem read_warning(struct json_reader *reader)
{
    return (struct problem){PROBLEM_OTHER, memory_strdup(json_string(reader))};
}

static struct problem read_problem(struct json_reader *reader)
{
    struct problem problem = {0};

    for (json_open(reader, '{'); json_member(reader);) {
        if (is_member(reader, "code"))
            problem.code = problem_code_named(json_string(reader));
        else if (is_member(reader, "text") && !problem.text)
            problem.text = memory_strdup(json_string(reader));
        else
            json_skip(reader);
    }
    if (!problem.text)
        fault_set(reader->fault, reader->line, "a problem lacks its \"text\"");
    return problem;
}

/* For "problems", and for "warnings", which has only their texts. */
static void read_problems(struct json_reader *reader, struct result *result)
{
    bool has_codes = is_member(reader, "problems");
    struct problems list = {0};

    for (json_open(reader, '['); json_item(reader);) {
        ARRAY_APPEND(list.items, list.count,
                     has_codes ? read_problem(reader) : read_warning(reader));
        values_check_length(reader, list.count);
    }
    if (!reader->fault->error)
        problems_add_all(&result->problems, &list);
    problems_clear(&list);
}

static void read_started(struct json_reader *reader, struct result *result)
{
    const char *text = json_string(reader);
    struct tm time = {0};
    const char *rest = strptime(text, "%Y-%m-%d", &time);

    if (rest)
        rest = *rest == 'T' || *rest == ' ' ? strptime(rest + 1, "%H:%M:%S", &time) : NULL;
    if (rest && *rest == '.')
        rest += 1 + strspn(rest + 1, "0123456789");
    if (rest)
        rest = strptime(rest, "%z", &time);

    long offset = time.tm_gmtoff;
    if (rest && !*rest && time.tm_year >= 70 && time.tm_year < 8000)
        result->started = timegm(&time) - offset;
    else if (text[0])
        fault_set(reader->fault, reader->line,
                  "\"started\" is '%.40s', not a time such as 2026-01-02T03:04:05Z", text);
    if (result->started < 0)
        result->started = 0;
}

static void read_seconds(struct json_reader *reader, struct result *result)
{
    long double nanoseconds = roundl(json_number(reader) * 1e9L);

    if (nanoseconds >= 0 && nanoseconds < 0x1p64L)
        result->nanoseconds = (uint64_t)nanoseconds;
    else
        fault_set(reader->fault, reader->line, "\"seconds\" is negative, or over 584 years");
}

static void read_windows(struct json_reader *reader, struct result *result)
{
    for (json_open(reader, '['); json_item(reader);) {
        const char *text = json_string(reader);
        struct vmt_window window;
        int end = 0;

        /* NOLINTNEXTLINE(cert-err34-c): a number that is too large only names another window */
        if (sscanf(text, VMT_WINDOW_TEXT "%n", &window.source, &window.from_ns, &window.to_ns,
                   &end) == 3 &&
            !text[end] && window.from_ns <= window.to_ns)
            result_add_window(result, window);
        else
            fault_set(reader->fault, reader->line, "the window '%.60s' is not SOURCE:FROM-TO",
                      text);
    }
}

static void read_by(struct json_reader *reader, struct result *result)
{
    for (json_open(reader, '['); json_item(reader);)
        result->by |= by_from_name(json_string(reader));
}

/* The value of a member that is a counter. Its name stays in reader->string. */
static uint64_t read_count(struct json_reader *reader)
{
    if (reader->length == 0 || reader->length >= VMT_NAME_LIMIT)
        fault_set(reader->fault, reader->line, "a counter's name must have 1 to %d bytes",
                  VMT_NAME_LIMIT - 1);
    return json_count(reader);
}

static void read_counts(struct json_reader *reader, struct result *result)
{
    for (json_open(reader, '{'); json_member(reader);) {
        uint64_t count = read_count(reader);
        int err = result_add_once(result, reader->string, count);

        if (err == -EEXIST)
            fault_set(reader->fault, reader->line, "the counter %s is given twice", reader->string);
        else
            fault_check(reader->fault, err);
    }
}

static void read_key(struct json_reader *reader, const struct saved_stacks *stacks, struct key *key,
                     char *texts[KEY_FIELDS])
{
    bool has_place = false;

    for (json_open(reader, '{'); json_member(reader);) {
        size_t i = 0;

        while (i < KEY_FIELDS && !is_member(reader, key_fields[i].name))
            i++;
        if (i == KEY_FIELDS) {
            json_skip(reader);
            continue;
        }
        if (key_fields[i].type == KEY_STACK)
            key->stack = saved_stacks_read_index(reader, stacks);
        else if (key_fields[i].type == KEY_TEXT)
            key_set_text(key, &key_fields[i], values_keep_string(reader, &texts[i]));
        else
            key_set_number(key, &key_fields[i], values_key_number(reader));
        if (key_fields[i].by == BY_PLACE)
            has_place = true;
        else
            key->by |= key_fields[i].by;
    }
    if (!key->stack)
        key->by &= ~BY_STACK;
    if (has_place && !(key->by & BY_CODE))
        key->by |= BY_FUNCTION;
}

static void read_row(struct json_reader *reader, const struct saved_stacks *stacks,
                     struct result *result)
{
    struct json_reader counts = {0};
    char *texts[KEY_FIELDS] = {0};
    struct key key = {0};

    /* The counts may come before their key, so they are read last. */
    for (json_open(reader, '{'); json_member(reader);) {
        if (is_member(reader, "key")) {
            read_key(reader, stacks, &key, texts);
        } else if (is_member(reader, "first_line")) {
            key.first_line = values_key_number(reader);
        } else {
            if (is_member(reader, "counts"))
                counts = *reader;
            json_skip(reader);
        }
    }
    if (!counts.at) {
        fault_set(reader->fault, reader->line, "a row lacks its \"counts\"");
    } else {
        for (json_open(&counts, '{'); json_member(&counts);) {
            uint64_t count = read_count(&counts);

            fault_check(reader->fault, result_add_row(result, &key, counts.string, count));
        }
    }
    for (size_t i = 0; i < KEY_FIELDS; i++)
        free(texts[i]);
}

/* Each of these needs those before it, so they are read in this order wherever they stand. */
enum { FRAMES, STACKS, ROWS, TIMELINE, TABLES };

/* Takes a bookmark for each, which is all zeros if it is absent. */
static void read_tables(struct json_reader at[TABLES], struct result *result)
{
    struct saved_stacks stacks = {.table = result_stacks(result)};

    if (at[FRAMES].at)
        saved_stacks_read_frames(&at[FRAMES], &stacks);
    if (at[STACKS].at)
        saved_stacks_read(&at[STACKS], &stacks);
    if (at[ROWS].at) {
        for (json_open(&at[ROWS], '['); json_item(&at[ROWS]);)
            read_row(&at[ROWS], &stacks, result);
    }
    if (at[TIMELINE].at)
        saved_timeline_read(&at[TIMELINE], &stacks, result);
    saved_stacks_release(&stacks);
}

/* "unattributed" and "with_callees" are not among them, since they follow from the rows. */
#define FIELD(name, type) {#name, NULL, type, offsetof(struct result, name)}
static const struct member {
    const char *name;
    void (*read)(struct json_reader *reader, struct result *result);
    enum { OWN_READER, FLAG, COUNT, LIST, SET } type;
    size_t offset; /* of a field of that type */
} members[] = {
    [FRAMES] = {.name = "frames"},
    [STACKS] = {.name = "stacks"},
    [ROWS] = {.name = "rows"},
    [TIMELINE] = {.name = "timeline"},
    [TABLES] = {"counts", .read = read_counts},
    {"by", .read = read_by},
    {"interpreters", .read = read_interpreters},
    {"host", .read = read_host},
    {"labels", .read = values_read_labels},
    {"started", .read = read_started},
    {"seconds", .read = read_seconds},
    {"windows", .read = read_windows},
    {"unavailable", .read = read_unavailable},
    {"warnings", .read = read_problems},
    {"problems", .read = read_problems},
    FIELD(selected, LIST),
    FIELD(command, LIST),
    FIELD(regions, FLAG),
    FIELD(processes, COUNT),
    FIELD(exact, FLAG),
    FIELD(estimated, SET),
    FIELD(sources, SET),
    FIELD(samples, COUNT),
    FIELD(lost_samples, COUNT),
    FIELD(pystats, FLAG),
    FIELD(tier2, FLAG),
    FIELD(failure_numbers, SET),
};
#define COUNTS_SEEN (1U << TABLES)

static void read_member(struct json_reader *reader, const struct member *member,
                        struct result *result)
{
    void *field = (char *)result + member->offset;

    if (member->type == FLAG)
        *(bool *)field = json_boolean(reader);
    else if (member->type == COUNT)
        *(uint64_t *)field = json_count(reader);
    else if (member->type == LIST)
        read_list(reader, field);
    else if (member->type == SET)
        read_set(reader, field);
    else
        member->read(reader, result);
}

static void check_rows(struct json_reader *reader, const struct result *result)
{
    for (size_t i = 0; result_row_count(result) && i < result_counter_count(result); i++) {
        struct counter counter = result_counter(result, i);

        if (result_attributed(result, i) > counter.total)
            fault_set(reader->fault, 0, "the rows of %s add up to more than its count",
                      counter.name);
    }
}

void saved_result_read(struct json_reader *reader, struct result *result)
{
    struct json_reader tables[TABLES] = {0};
    unsigned seen = 0;

    for (json_open(reader, '{'); json_member(reader);) {
        size_t i = 0;

        while (i < ARRAY_LENGTH(members) && !is_member(reader, members[i].name))
            i++;
        if (i == ARRAY_LENGTH(members)) {
            json_skip(reader);
        } else if (seen & 1U << i) {
            fault_set(reader->fault, reader->line, "\"%s\" is given twice", members[i].name);
        } else if (!json_null(reader)) {
            seen |= 1U << i;
            if (i < TABLES) {
                tables[i] = *reader;
                json_skip(reader);
            } else {
                read_member(reader, &members[i], result);
            }
        }
    }
    if (!(seen & COUNTS_SEEN))
        fault_set(reader->fault, reader->line, "the result lacks its \"counts\"");
    read_tables(tables, result);
    check_rows(reader, result);
}
