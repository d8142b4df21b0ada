#include "trace/tracer.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/clock.h"
#include "base/message.h"
#include "base/output.h"
#include "base/strings.h"
#include "base/text.h"
#include "target/targets.h"
#include "trace/lines.h"
#include "trace/names.h"
#include "trace/ring.h"

#define BUSY_POLL_MS 5

struct tracer {
    const struct tracer_options *options;
    struct names names;
    struct targets *targets;
    struct ring *ring;
    struct output *output;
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
    const struct tracer_options *options = tracer->options;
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

static int start(struct tracer *tracer)
{
    const struct tracer_options *options = tracer->options;
    const struct targets_plan targets = {.options = options->target, .costly = true};
    const struct target_hooks hooks = {.attach = on_attach,
                                       .detach = on_detach,
                                       .release = on_release,
                                       .found = on_found,
                                       .gap = on_gap,
                                       .context = tracer};
    const struct ring_plan ring = {
        .probes = tracer->names.probes,
        .with_stack = options->stack > 0,
        .per_process = target_is_pids_alone(options->target),
        .bytes = options->buffer_mb << 20,
        .record = on_record,
        .context = tracer,
    };
    int err = output_open(options->path, options->target->command ? STDERR_FILENO : STDOUT_FILENO,
                          OUTPUT_STREAM, &tracer->output);

    if (!err)
        err = targets_open(&targets, &tracer->targets);
    if (!err)
        err = ring_open(&ring, &tracer->ring);
    if (!err)
        err = targets_start(tracer->targets, ring_filter(tracer->ring), &hooks);
    /* The file is there from now on, for whoever wants to follow it. */
    if (!err)
        err = output_write(tracer->output, "", 0);
    if (err)
        return err;
    update_epoch(tracer);
    ring_begin(tracer->ring);
    return targets_release(tracer->targets, "counting and tracing");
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
    err = output_write(tracer->output, tracer->batch.bytes, tracer->batch.size);
    targets_guard(tracer->targets, false);
    return err ? err : count;
}

/* The targets' own rest between wake-ups is long enough for a flood to fill the buffer. */
static int patience_ms(int last_count)
{
    if (last_count == RING_BATCH)
        return 0;
    return last_count ? BUSY_POLL_MS : -1;
}

static int follow(struct tracer *tracer)
{
    int fd = ring_fd(tracer->ring), count = 0;

    while (count >= 0 && targets_wait(tracer->targets, fd, -1, patience_ms(count)) != WAIT_STOPPED)
        count = write_batch(tracer);
    ring_end(tracer->ring);
    if (count < 0)
        return count;
    do
        count = write_batch(tracer);
    while (count > 0);
    return count;
}

static int conclude(const struct tracer *tracer)
{
    uint64_t dropped = ring_dropped(tracer->ring) + tracer->malformed;
    char shown[TEXT_COUNT_SIZE], lost[TEXT_COUNT_SIZE];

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

int tracer_run(const struct tracer_options *options)
{
    struct tracer tracer = {.options = options};
    int err;

    tzset();
    names_init(&tracer.names, options->selection);
    buffer_open(&tracer.batch);
    err = start(&tracer);
    if (!err)
        err = follow(&tracer);
    if (!err)
        err = conclude(&tracer);
    output_close(tracer.output);
    ring_close(tracer.ring);
    strings_clear(&tracer.gaps);
    buffer_close(&tracer.batch);
    return targets_finish(tracer.targets, options->target, err == -EPIPE ? 0 : err);
}
