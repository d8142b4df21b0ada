#include "input/saved_timeline.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/array.h"
#include "input/values.h"

#define STATES_LIMIT 256
#define SPAN_SHAPE "[from_us, length_us, ns, state, detail, stack]"

struct reading {
    const struct saved_stacks *stacks;
    struct timeline *timeline;
    enum thread_state states[STATES_LIMIT];
    size_t state_count;
    struct strings details;
    size_t span_count;
    uint64_t running_ns, waiting_ns; /* that the totals have left */
};

/* Reads on to the value of each member in `names`. Those are bookmarks, in that order. */
static void find_members(struct json_reader *reader, const char *what, const char *const *names,
                         struct json_reader *values)
{
    for (json_open(reader, '{'); json_member(reader); json_skip(reader)) {
        for (size_t i = 0; names[i]; i++) {
            if (strcmp(reader->string, names[i]) != 0)
                continue;
            if (values[i].at)
                fault_set(reader->fault, reader->line, "%s has \"%s\" twice", what, names[i]);
            values[i] = *reader;
        }
    }
    for (size_t i = 0; names[i]; i++) {
        if (!values[i].at) {
            fault_set(reader->fault, reader->line, "%s lacks its \"%s\"", what, names[i]);
            values[i] = *reader;
        }
    }
}

static bool is_within(struct json_reader *reader, uint64_t count, uint64_t limit, const char *what)
{
    if (count > limit)
        fault_set(reader->fault, reader->line, "the timeline is past the limit of %" PRIu64 " %s",
                  limit, what);
    return !reader->fault->error;
}

static const char *read_text(struct json_reader *reader)
{
    json_string(reader);
    is_within(reader, reader->length, TIMELINE_TEXT_LIMIT, "bytes in a name or a detail");
    return reader->string;
}

/* A state of a later release is taken for a wait in the kernel. */
static void read_states(struct json_reader *reader, struct reading *reading)
{
    for (json_open(reader, '['); json_item(reader) && is_within(reader, reading->state_count + 1,
                                                                STATES_LIMIT, "states");) {
        const char *word = json_string(reader);
        enum thread_state state = 0;

        while (state < STATE_WAITING + REASON_OTHER && strcmp(word, state_names(state).word) != 0)
            state++;
        reading->states[reading->state_count++] = state;
    }
}

static void read_details(struct json_reader *reader, struct strings *details)
{
    /* The empty one is beside the limit. */
    for (json_open(reader, '[');
         json_item(reader) && is_within(reader, details->count, TIMELINE_DETAILS_LIMIT, "details");)
        strings_append(details, read_text(reader));
}

static struct json_reader *next_item(struct json_reader *reader, bool is_expected)
{
    if (json_item(reader) != is_expected)
        fault_set(reader->fault, reader->line, "a span must be " SPAN_SHAPE);
    return reader;
}

static size_t read_index(struct json_reader *reader, size_t count, const char *what)
{
    uint64_t index = json_count(next_item(reader, true));

    if (index >= count)
        fault_set(reader->fault, reader->line, "%s %" PRIu64 " is not in the timeline's \"%ss\"",
                  what, index, what);
    return index;
}

static void read_span(struct json_reader *reader, struct reading *reading, uint32_t thread)
{
    const uint64_t end_us = reading->timeline->length_us;

    json_open(reader, '[');

    const uint64_t from_us = json_count(next_item(reader, true));
    const uint64_t length_us = json_count(next_item(reader, true));
    const uint64_t ns = json_count(next_item(reader, true));
    const size_t state = read_index(reader, reading->state_count, "state");
    const size_t detail = read_index(reader, reading->details.count, "detail");
    const struct stack *stack = saved_stacks_read_index(next_item(reader, true), reading->stacks);

    next_item(reader, false);
    if (!length_us || from_us > end_us || length_us > end_us - from_us)
        fault_set(reader->fault, reader->line,
                  "the span at %" PRIu64 " is empty, or ends after the timeline", from_us);
    if (!is_within(reader, ++reading->span_count, TIMELINE_SPANS_LIMIT, "spans"))
        return;

    struct timeline_span span = {from_us, from_us + length_us,   ns, stack, "",
                                 thread,  reading->states[state]};
    uint64_t *left_ns = span.state < STATE_WAITING ? &reading->running_ns : &reading->waiting_ns;

    if (__builtin_sub_overflow(*left_ns, ns, left_ns))
        fault_set(reader->fault, reader->line, "the timeline adds up to more than the count of %s",
                  state_counter(span.state));
    span.stack = span.state == STATE_COUNTING ? NULL : stack;
    span.detail = span.state < STATE_WAITING ? "" : reading->details.items[detail];
    if (ns && !reader->fault->error)
        timeline_add(reading->timeline, span);
}

static void read_thread(struct json_reader *reader, struct reading *reading)
{
    enum { PID, TID, NAME, SPANS, MEMBERS };
    static const char *const names[] = {"pid", "tid", "name", "spans", NULL};
    struct json_reader at[MEMBERS] = {0};
    struct timeline_thread thread = {0};
    uint32_t index;

    find_members(reader, "a thread of the timeline", names, at);
    thread.pid = (uint32_t)values_key_number(&at[PID]);
    thread.tid = (uint32_t)values_key_number(&at[TID]);
    thread.name = read_text(&at[NAME]);
    index = timeline_add_thread(reading->timeline, thread);
    for (json_open(&at[SPANS], '['); json_item(&at[SPANS]);)
        read_span(&at[SPANS], reading, index);
}

void saved_timeline_read(struct json_reader *reader, const struct saved_stacks *stacks,
                         struct result *result)
{
    enum { START, LENGTH, RESOLUTION, STATE_WORDS, DETAILS, THREADS, MEMBERS };
    static const char *const names[] = {
        "start_us", "length_us", "resolution_us", "states", "details", "threads", NULL};
    struct json_reader at[MEMBERS] = {0};
    struct reading reading = {stacks,
                              .running_ns = result_total(result, state_counter(STATE_RUNNING)),
                              .waiting_ns = result_total(result, state_counter(STATE_WAITING))};
    struct timeline *timeline;
    size_t threads = 0;

    find_members(reader, "the timeline", names, at);
    timeline = timeline_new(result_stacks(result), json_count(&at[START]));
    timeline->length_us = json_count(&at[LENGTH]);
    timeline->resolution_us = json_count(&at[RESOLUTION]);
    result->timeline = reading.timeline = timeline;
    if (timeline->start_us > TIMELINE_END_LIMIT_US ||
        timeline->length_us > TIMELINE_END_LIMIT_US - timeline->start_us)
        fault_set(reader->fault, at[START].line, "the timeline ends after the year 2255");
    if (!timeline->resolution_us || timeline->resolution_us > TIMELINE_END_LIMIT_US)
        fault_set(reader->fault, at[RESOLUTION].line, "\"resolution_us\" is 0, or over 285 years");
    read_states(&at[STATE_WORDS], &reading);
    read_details(&at[DETAILS], &reading.details);
    /* The pool is beside the limit. */
    for (json_open(&at[THREADS], '[');
         json_item(&at[THREADS]) &&
         is_within(&at[THREADS], threads++, TIMELINE_THREADS_LIMIT, "threads");)
        read_thread(&at[THREADS], &reading);
    strings_clear(&reading.details);
}
