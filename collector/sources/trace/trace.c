/* The source that prints a line for each probe hit, and adds nothing to a result. */
#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/clock.h"
#include "base/message.h"
#include "base/strings.h"
#include "base/text.h"
#include "sources/source.h"
#include "sources/trace/lines.h"
#include "sources/trace/names.h"
#include "sources/trace/options.h"
#include "sources/trace/ring.h"

#define BUSY_POLL_MS 5

struct tracer {
    struct source_head head;
    const struct trace_options *options;
    struct names names;
    struct targets *targets;
    struct ring *ring;
    int last_count;      /* of the records that were last read, or an error */
    struct strings gaps; /* those that the user has been told of */
    bool came_late;      /* so something may have run unseen */
    bool found;          /* a target was running a probed interpreter already */

    /* Whole lines gather here, and are written a batch at a time. */
    struct buffer batch;

    uint64_t epoch_ns; /* from the records' clock to the time of day */
    uint64_t shown;
    uint64_t marked; /* drops that a line has told of */
    uint64_t malformed;
};

static void on_record(void *context, const void *data, size_t size)
{
    struct tracer *tracer = context;
    const struct trace_options *options = tracer->options;
    const struct binary *binary = NULL;
    char name[VMT_NAME_LIMIT];
    struct hit hit;
    struct line line = {.hit = &hit, .with_stack = options->stack > 0};

    if (hit_decode(data, size, options->stack, &hit))
        binary = binaries_get(targets_binaries(tracer->targets), hit.record->probe.binary);
    if (!binary) {
        tracer->malformed++;
        return;
    }
    line.event = names_of_hit(&tracer->names, binary->layout, &hit, name);
    if (!line.event || (options->file && !text_path_matches(options->file, hit.place.file)))
        return;
    line.time_ns = tracer->epoch_ns + hit.record->time_ns;
    if (hit.record->dropped > tracer->marked)
        line.dropped = hit.record->dropped - tracer->marked;
    tracer->marked += line.dropped;
    if (!tracer->shown++ && !options->json)
        lines_print_heading(tracer->batch.stream);
    (options->json ? lines_print_json : lines_print_text)(tracer->batch.stream, &line);
}

static int on_attach(void *context, const struct binary *binary, pid_t pid)
{
    const struct tracer *tracer = context;

    return ring_attach(tracer->ring, binary, pid);
}

static void on_detach(void *context, const struct binary *binary)
{
    struct tracer *tracer = context;

    ring_detach(tracer->ring, binary);
}

/* A record that we have yet to read may be from this binary. */
static bool on_release(void *context, const struct binary *binary)
{
    const struct tracer *tracer = context;

    (void)binary;
    return poll(&(struct pollfd){ring_fd(tracer->ring), POLLIN, 0}, 1, 0) == 0;
}

static int on_found(void *context, const struct binary *binary, pid_t pid, uint64_t anchor)
{
    struct tracer *tracer = context;

    (void)binary, (void)pid, (void)anchor;
    tracer->found = true;
    return 0;
}

static void on_gap(void *context, enum extent extent, enum problem_code code, const char *why)
{
    struct tracer *tracer = context;

    (void)extent;
    tracer->came_late |= code != PROBLEM_LEFT_OUT;
    if (strings_contains(&tracer->gaps, why))
        return;
    strings_insert(&tracer->gaps, why);
    message_warning("%s", why);
}

/* The time of day can be set while we run. We can also be preempted between two clocks,
 * so a reading gives only bounds, and the offset moves only if it is outside them. */
static void update_epoch(struct tracer *tracer)
{
    uint64_t before = clock_now(), day, least, most;
    struct timespec now;

    clock_gettime(CLOCK_REALTIME, &now);
    day = (uint64_t)now.tv_sec * SECOND + (uint64_t)now.tv_nsec;
    least = day - clock_now();
    most = day - before;
    if (tracer->epoch_ns < least || tracer->epoch_ns > most)
        tracer->epoch_ns = least;
}

static void plan(void *self, struct targets_plan *targets, struct stream_plan *stream)
{
    struct tracer *tracer = self;

    (void)stream;
    targets->is_probeless = false;
    targets->costly = true;
    tracer->options = tracer->head.run->options->trace;
    tzset();
    names_init(&tracer->names, tracer->head.run->options->selection);
    buffer_open(&tracer->batch);
}

static int open_ring(void *self)
{
    struct tracer *tracer = self;
    const struct session_options *options = tracer->head.run->options;
    const struct target_hooks hooks = {.attach = on_attach,
                                       .detach = on_detach,
                                       .release = on_release,
                                       .found = on_found,
                                       .gap = on_gap,
                                       .context = tracer};
    const struct ring_plan ring = {
        .probes = tracer->names.probes,
        .with_stack = options->trace->stack > 0,
        .per_process = target_is_pids_alone(options->target),
        .bytes = options->buffer_mb << 20,
        .record = on_record,
        .context = tracer,
    };
    int err = ring_open(&ring, &tracer->ring);

    if (err)
        return err;
    tracer->targets = tracer->head.run->targets;
    targets_add_data(tracer->targets, ring_fd(tracer->ring));
    /* The file is there from now on, for whoever wants to follow it. */
    return targets_start(tracer->targets, ring_filter(tracer->ring), &hooks)
               ?: output_write(tracer->options->output, "", 0);
}

static void start(void *self)
{
    struct tracer *tracer = self;

    update_epoch(tracer);
    ring_begin(tracer->ring);
}

/* Returns the number of records read, or an error. */
static int write_batch(struct tracer *tracer)
{
    int count, err;

    update_epoch(tracer);
    buffer_empty(&tracer->batch);
    count = ring_read(tracer->ring);
    buffer_flush(&tracer->batch);
    if (!tracer->batch.size)
        return count;
    targets_guard(tracer->targets, true);
    err = output_write(tracer->options->output, tracer->batch.bytes, tracer->batch.size);
    targets_guard(tracer->targets, false);
    return err ? err : count;
}

/* The targets' own rest between wake-ups is long enough for a flood to fill the buffer. */
static uint64_t due(void *self)
{
    const struct tracer *tracer = self;

    if (tracer->last_count == RING_BATCH)
        return 0;
    return tracer->last_count ? clock_deadline(BUSY_POLL_MS) : NEVER;
}

static void update(void *self, bool last)
{
    struct tracer *tracer = self;

    if (last)
        ring_end(tracer->ring);
    do
        tracer->last_count = write_batch(tracer);
    while (last && tracer->last_count > 0);
    tracer->head.run->has_failed = tracer->last_count < 0;
}

static int check(void *self)
{
    const struct tracer *tracer = self;
    uint64_t dropped = ring_dropped(tracer->ring) + tracer->malformed;
    char shown[TEXT_COUNT_SIZE], lost[TEXT_COUNT_SIZE];

    if (tracer->last_count < 0)
        return tracer->last_count;
    if (!tracer->found && !ring_has_seen_target(tracer->ring) && !tracer->came_late)
        return targets_explain_none(tracer->targets);
    text_count(shown, tracer->shown);
    if (dropped)
        message_warning("%s shown, %s dropped; narrow -e, raise --buffer, or count with `vmtally "
                        "stat`",
                        shown, text_count(lost, dropped));
    else
        message_note("%s shown, 0 dropped", shown);
    return 0;
}

static void close_ring(void *self)
{
    struct tracer *tracer = self;

    ring_close(tracer->ring);
    strings_clear(&tracer->gaps);
    buffer_close(&tracer->batch);
}

const struct source source_trace = {
    .size = sizeof(struct tracer),
    .plan = plan,
    .open = open_ring,
    .start = start,
    .due = due,
    .update = update,
    .check = check,
    .close = close_ring,
};
