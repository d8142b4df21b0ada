/* The timeline in Chrome's Trace Event Format, which Perfetto opens. A thread's track has its
 * states on top, and beneath each the functions that it was in. The pool of threads is a graph. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/array.h"
#include "base/memory.h"
#include "base/text.h"
#include "present/format.h"
#include "present/formats/stack_text.h"

#define FRAMES_LIMIT 512      /* of one stack; halved until the next is met */
#define FUNCTIONS_LIMIT 80000 /* slices of functions in all */
#define NAME_LIMIT 200
#define POOL_STEPS 512

struct track {
    FILE *out; /* NULL while the slices are only counted */
    const struct timeline_thread *thread;
    size_t frames_limit, functions;

    /* The slices that have begun and not ended. */
    const struct timeline_span *state; /* or NULL */
    uint64_t state_ns;
    const struct stack_frame *frames[FRAMES_LIMIT + 1];
    size_t depth;
    uint64_t end_us;
};

static void put_name(FILE *out, const char *member, const char *name)
{
    char cut[NAME_LIMIT + 2];

    *stpncpy(cut, name, NAME_LIMIT + 1) = '\0';
    text_shorten(cut, NAME_LIMIT);
    fprintf(out, "\"%s\":", member);
    text_put_json(out, cut);
}

/* Each event but the first is opened thus. */
static void open_event(FILE *out, char phase, const struct timeline_thread *thread, uint64_t at_us)
{
    fprintf(out, ",\n{\"ph\":\"%c\",\"pid\":%" PRIu32 ",\"tid\":%" PRIu32 ",\"ts\":%" PRIu64, phase,
            thread->pid, thread->tid, at_us);
}

static const char *function_of(const struct stack_frame *frame)
{
    return frame ? frame->function : STACK_TEXT_GAP;
}

static const char *title_of(const struct timeline_span *span)
{
    const char *object = reason_object(span->detail);

    return object[0] ? span->detail : state_names(span->state).text;
}

/* Some readers match an end to its beginning by the name. */
static void open_slice_event(const struct track *track, char phase, uint64_t at_us,
                             const char *name)
{
    open_event(track->out, phase, track->thread, at_us);
    putc(',', track->out);
    put_name(track->out, "name", name);
}

static void end_functions(struct track *track, size_t depth)
{
    for (; track->depth > depth; track->depth--) {
        if (!track->out)
            continue;
        open_slice_event(track, 'E', track->end_us, function_of(track->frames[track->depth - 1]));
        putc('}', track->out);
    }
}

static void begin_function(struct track *track, const struct stack_frame *frame, uint64_t at_us)
{
    track->frames[track->depth++] = frame;
    track->functions++;
    if (!track->out)
        return;
    open_slice_event(track, 'B', at_us, function_of(frame));
    fprintf(track->out, ",\"cat\":\"%s\"", frame_kind_names[frame ? frame->kind : FRAME_PYTHON]);
    if (frame) {
        fputs(",\"args\":{", track->out);
        put_name(track->out, "file", frame->file);
        fprintf(track->out, ",\"line\":%" PRId32 "}", frame->first_line);
    }
    putc('}', track->out);
}

static void end_state(struct track *track)
{
    end_functions(track, 0);
    if (track->state && track->out) {
        open_slice_event(track, 'E', track->end_us, title_of(track->state));
        fprintf(track->out, ",\"args\":{\"ns\":%" PRIu64 "}}", track->state_ns);
    }
    track->state = NULL;
    track->state_ns = 0;
}

static void begin_state(struct track *track, const struct timeline_span *span, uint64_t at_us)
{
    track->state = span;
    if (!track->out)
        return;
    open_slice_event(track, 'B', at_us, title_of(span));
    fprintf(track->out, ",\"cat\":\"%s\"}", state_names(span->state).word);
}

static bool is_same_function(const struct stack_frame *a, const struct stack_frame *b)
{
    return a == b || (a && b && a->function == b->function && a->file == b->file &&
                      a->first_line == b->first_line);
}

/* Samples that follow each other share the slices that they have in common. */
static void add_span(struct track *track, const struct timeline_span *span, uint64_t from_us,
                     uint64_t to_us)
{
    const struct stack_frame *frames[STACK_TEXT_DEPTH + 1];
    size_t depth = span->stack ? stack_text_frames(span->stack, track->frames_limit, frames) : 0;
    size_t common = 0;

    if (track->state && track->state->state == span->state && span->state < STATE_WAITING &&
        from_us - track->end_us <= (to_us - from_us) / 10) {
        track->end_us = from_us;
    } else {
        end_state(track);
        begin_state(track, span, from_us);
    }
    while (common < MIN(depth, track->depth) &&
           is_same_function(frames[common], track->frames[common]))
        common++;
    end_functions(track, common);
    while (track->depth < depth)
        begin_function(track, frames[track->depth], from_us);
    track->state_ns += span->ns;
    track->end_us = to_us;
}

/* Whether it does not say when its time was. */
static bool is_vague(const struct timeline_span *span)
{
    return span->ns / 900 < span->to_us - span->from_us;
}

/* Cuts a running span where later ones lie within it, as a short wait between two of its samples
 * does. Returns its part after those, which has no `ns` if there is none. */
static struct timeline_span cut_span(struct timeline_span *span, const struct timeline_span *next,
                                     const struct timeline_span *end)
{
    struct timeline_span rest = *span;
    uint64_t before_us;

    if (span->state >= STATE_WAITING || is_vague(span) || next == end)
        return (struct timeline_span){0};
    rest.from_us = next->from_us;
    before_us = next->from_us - span->from_us;
    for (; next < end && next->from_us <= rest.from_us && rest.from_us < span->to_us; next++)
        rest.from_us = MAX(rest.from_us, next->from_us + next->ns / 1000 + 1);
    if (rest.from_us >= span->to_us || span->ns / 1000 <= before_us)
        return (struct timeline_span){0};
    span->to_us = span->from_us + before_us;
    span->ns = before_us * 1000;
    rest.ns -= span->ns;
    return rest;
}

/* Gives the pieces of a thread's spans, in order, in an array to free. */
static struct timeline_span *cut_spans(const struct timeline_span *span,
                                       const struct timeline_span *end, size_t *count)
{
    struct timeline_span *pieces = NULL, rest = {0};

    for (*count = 0; span < end || rest.ns;) {
        bool resumes = rest.ns && (span == end || rest.from_us < span->from_us);
        struct timeline_span piece = resumes ? rest : *span++;

        if (resumes || !rest.ns)
            rest = cut_span(&piece, span, end);
        ARRAY_APPEND(pieces, *count, piece);
    }
    return pieces;
}

/* Spans overlap, and slices may not. So each waits for the one before it to end, and is cut short
 * where it would put a later one out by more than the resolution. Waits are timed and samples are
 * not, so it is mostly a sample that is cut. The slice's `ns` has its whole time. */
static void add_spans(struct track *track, const struct timeline_span *first,
                      const struct timeline_span *last, uint64_t resolution_us)
{
    size_t count;
    struct timeline_span *pieces = cut_spans(first, last + 1, &count);
    const struct timeline_span *next_wait = pieces, *end = pieces + count;
    uint64_t vague_until_us = 0;

    track->end_us = 0;
    for (const struct timeline_span *span = pieces; span < end; span++) {
        uint64_t from_us = MAX(span->from_us, track->end_us), latest_us = span->to_us;

        while (next_wait < end && (next_wait <= span || next_wait->state < STATE_WAITING))
            next_wait++;
        if (span->state < STATE_WAITING && next_wait < end)
            latest_us = MIN(latest_us, next_wait->from_us);
        if (is_vague(span))
            vague_until_us = MAX(vague_until_us, span->to_us);
        latest_us = MAX(latest_us, vague_until_us) + resolution_us;
        add_span(track, span, from_us, MAX(MIN(from_us + span->ns / 1000, latest_us), from_us + 1));
    }
    end_state(track);
    free(pieces);
}

/* How many of the pool's threads were in each state, on average over each step. */
static void print_pool(FILE *out, const struct timeline *timeline, const struct timeline_span *span,
                       const struct timeline_span *end)
{
    const struct timeline_thread *pool = &timeline->threads[span->thread];
    const uint64_t step_us = timeline->length_us / POOL_STEPS + 1;
    double(*ns)[STATES] = memory_alloc(POOL_STEPS + 1, sizeof(*ns));
    bool occurs[STATES] = {0};

    for (; span < end; span++) {
        occurs[span->state] = true;
        for (uint64_t step = span->from_us / step_us; step * step_us < span->to_us; step++) {
            uint64_t part_us =
                MIN(span->to_us, (step + 1) * step_us) - MAX(span->from_us, step * step_us);

            ns[step][span->state] +=
                (double)span->ns * (double)part_us / (double)(span->to_us - span->from_us);
        }
    }
    for (size_t step = 0; step <= POOL_STEPS; step++) {
        const char *before = ",\"name\":\"other threads\",\"args\":{";

        open_event(out, 'C', pool, step * step_us);
        for (enum thread_state state = 0; state < STATES; state++) {
            if (!occurs[state])
                continue;
            fprintf(out, "%s\"%s\":%.6g", before, state_names(state).word,
                    ns[step][state] / 1000 / (double)step_us);
            before = ",";
        }
        fputs("}}", out);
    }
    free(ns);
}

static void print_thread_name(FILE *out, const struct timeline_thread *thread)
{
    open_event(out, 'M', thread, 0);
    fputs(",\"name\":\"thread_name\",\"args\":{", out);
    put_name(out, "name", thread->name[0] ? thread->name : "thread");
    fputs("}}", out);
}

/* Returns how many slices of functions there are. */
static size_t print_tracks(FILE *out, const struct timeline *timeline, size_t frames_limit)
{
    struct track track = {out, .frames_limit = frames_limit};

    for (size_t first = 0, end = 0; first < timeline->span_count; first = end) {
        const struct timeline_span *spans = timeline->spans;

        while (end < timeline->span_count && spans[end].thread == spans[first].thread)
            end++;
        track.thread = &timeline->threads[spans[first].thread];
        if (out && track.thread->tid)
            print_thread_name(out, track.thread);
        if (track.thread->tid)
            add_spans(&track, &spans[first], &spans[end - 1], timeline->resolution_us);
        else if (out)
            print_pool(out, timeline, &spans[first], &spans[end]);
    }
    return track.functions;
}

static int print_result(FILE *out, const struct printing *printing)
{
    const struct timeline *timeline = printing->result->timeline;
    size_t frames_limit = FRAMES_LIMIT;

    if (!timeline)
        return -ENODATA;
    while (frames_limit > 2 && print_tracks(NULL, timeline, frames_limit) > FUNCTIONS_LIMIT)
        frames_limit /= 2;
    fputs("{\"traceEvents\":[\n{\"ph\":\"M\",\"pid\":0,\"tid\":0,\"ts\":0,"
          "\"name\":\"process_name\",\"args\":{\"name\":\"vmtally\"}}",
          out);
    print_tracks(out, timeline, frames_limit);
    fprintf(out, "],\n\"otherData\":{\"start_us\":%" PRIu64 ",\"resolution_us\":%" PRIu64,
            timeline->start_us, timeline->resolution_us);
    fputs("}}\n", out);
    return 0;
}

const struct format format_timeline = {
    .name = "timeline",
    .extension = "trace.json",
    .wants_stacks = true,
    .wants_timeline = true,
    .callees = CALLEES_NEVER,
    .print_result = print_result,
};
