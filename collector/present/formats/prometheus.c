/* Running totals in Prometheus's text format.
 *
 * Prometheus measures an increase between two samples, so a series that began at 500 would
 * never show those 500. Among intervals, a new series is therefore 0 in its first file. */
#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "base/array.h"
#include "base/interner.h"
#include "base/text.h"
#include "model/buckets.h"
#include "model/coverage.h"
#include "model/kind.h"
#include "present/format.h"
#include "present/formats/prometheus_totals.h"

#define ESTIMATE "estimate"

struct metric {
    char name[2 * VMT_NAME_LIMIT]; /* "" for a bucket of a histogram */
    const char *help;
    const char *aspect_label;
    bool in_seconds;
};

/* Each of these is a metric by itself, with the generation as its label. */
static const struct {
    const char *aspect;
    struct metric metric;
} gc_metrics[] = {
    {"collections", {"vmtally_gc_collections_total", "Garbage collections", "", false}},
    {"collected", {"vmtally_gc_collected_total", "Unreachable objects found", "", false}},
    {"visits", {"vmtally_gc_visits_total", "References that the GC followed", "", false}},
    {"pause_ns", {"vmtally_gc_pause_seconds_total", "Time spent collecting", "", true}},
};

static const struct metric live_bytes = {
    "vmtally_memory_live_bytes",
    "Memory held at the end of the latest result beyond that at its start", "", false};

/* The series of one metric are adjacent. */
#define PAUSES(n)                                                                                  \
    {"vmtally_gc_pause_length_seconds", "Lengths of garbage collections", #n, "gc." #n ".pauses_", \
     "gc." #n ".pause_ns"}
static const struct lengths {
    const char *metric;
    const char *help;
    const char *generation; /* or NULL */
    const char *buckets;    /* how their counters start */
    const char *sum;
} histograms[] = {
    PAUSES(0),
    PAUSES(1),
    PAUSES(2),
    {"vmtally_gil_wait_length_seconds", "Lengths of waits for the GIL", NULL, BUCKETS_OF_GIL,
     "gil.wait_ns"},
    {"vmtally_region_wall_length_seconds", "Wall times of regions", NULL, BUCKETS_OF_REGIONS,
     "region.wall_ns"},
};
_Static_assert(VMT_GENERATIONS == 3, "each generation has a histogram");

struct metrics_file {
    FILE *out;
    const struct result *totals;
    const struct result *before; /* the totals of the last file; NULL if nothing is held at 0 */
    struct coverage *coverage;   /* of the totals */
    bool intervals;
    struct interner label_names; /* of the result's own labels, made legal */
    bool in_labels;              /* the brace is open */
};

static struct metric metric_of(const char *counter, const struct name_parts *parts)
{
    static const char *const suffixes[UNITS] = {"", "_bytes", "_seconds"};
    const struct group *group = kind_group(parts->kind);
    bool has_many_units =
        (group->is_plain && parts->kind != KIND_OTHER) || parts->kind == KIND_WAIT;
    enum unit unit = has_many_units ? kind_unit(counter) : group->traits.unit;
    struct metric metric = {"", group->title, group->aspect_label, unit == UNIT_NANOSECONDS};

    for (size_t i = 0; parts->kind == KIND_GC && i < ARRAY_LENGTH(gc_metrics); i++) {
        if (strcmp(gc_metrics[i].aspect, parts->aspect) == 0)
            return gc_metrics[i].metric;
    }
    if (strcmp(counter, KIND_LIVE_BYTES) == 0)
        return live_bytes;
    if (!bucket_of_counter(counter))
        snprintf(metric.name, sizeof(metric.name), "vmtally_%s%s_total", group->metric,
                 suffixes[unit]);
    return metric;
}

static bool is_taken(const struct metrics_file *file, const char *label)
{
    uint32_t number;
    bool taken = strcmp(label, "le") == 0 || strcmp(label, "quantile") == 0 ||
                 (file->totals->estimated.count && strcmp(label, ESTIMATE) == 0) ||
                 interner_find(&file->label_names, label, strlen(label), &number);

    for (size_t i = 0; i < KEY_FIELDS; i++)
        taken |= (file->totals->by & key_fields[i].by) && strcmp(label, key_fields[i].name) == 0;
    for (enum kind kind = 0; kind < KINDS; kind++)
        taken |= strcmp(label, kind_group(kind)->subject_label) == 0 ||
                 strcmp(label, kind_group(kind)->aspect_label) == 0;
    return taken;
}

static void name_label(struct metrics_file *file, const char *label)
{
    char legal[VMT_NAME_LIMIT];
    char name[2 * VMT_NAME_LIMIT];

    snprintf(legal, sizeof(legal), "%.*s", (int)strcspn(label, "="), label);
    for (char *at = legal; *at; at++)
        *at = isalnum((unsigned char)*at) ? (char)tolower(*at) : '_';

    bool usable = isalpha(legal[0]) && !is_taken(file, legal);
    snprintf(name, sizeof(name), "%s%s", usable ? "" : "label_", legal);
    for (size_t n = file->label_names.count; is_taken(file, name); n++)
        snprintf(name, sizeof(name), "label_%s_%zu", legal, n);
    interner_add(&file->label_names, name, strlen(name));
}

static void put_backslashed(FILE *out, char character)
{
    fprintf(out, "\\%c", character);
}

static void put_label(struct metrics_file *file, const char *name, const char *value)
{
    fprintf(file->out, "%c%s=\"", file->in_labels ? ',' : '{', name);
    text_put_escaped(file->out, value, "\\\"", put_backslashed);
    putc('"', file->out);
    file->in_labels = true;
}

/* All series of a metric have the same labels; they are empty for the rest, a NULL row. */
static void put_row_labels(struct metrics_file *file, const struct row *row)
{
    for (const struct key_field *field = key_fields; field < key_fields + KEY_FIELDS; field++) {
        char number[TEXT_COUNT_SIZE] = "";
        const char *value = number;

        if (!(file->totals->by & field->by))
            continue;
        if (row && field->type == KEY_NUMBER && key_number(&row->key, field))
            snprintf(number, sizeof(number), "%" PRId32, key_number(&row->key, field));
        if (row && field->type == KEY_TEXT)
            value = key_text(&row->key, field);
        if (row && field->type == KEY_STACK)
            value = row->key.stack->frame->function;
        put_label(file, field->name, value);
    }
}

static void end_series(struct metrics_file *file, uint64_t value, bool in_seconds)
{
    for (size_t i = 0; i < file->label_names.count; i++)
        put_label(file, file->label_names.entries[i].bytes,
                  strchr(file->totals->labels.items[i], '=') + 1);
    fputs(file->in_labels ? "} " : " ", file->out);
    file->in_labels = false;
    if (in_seconds)
        fprintf(file->out, "%" PRIu64 ".%09" PRIu64 "\n", value / 1000000000, value % 1000000000);
    else
        fprintf(file->out, "%" PRIu64 "\n", value);
}

static bool is_counter(const char *metric)
{
    return text_ends_with(metric, "_total");
}

static void put_header(const struct metrics_file *file, const char *name, const char *type,
                       const char *help)
{
    fprintf(file->out, "# HELP %s %s.\n# TYPE %s %s\n", name, help, name, type);
}

/* The rows, and one past them the rest. */
static const struct row *row_or_rest(const struct metrics_file *file, size_t index)
{
    return index < result_row_count(file->totals) ? result_row(file->totals, index) : NULL;
}

struct sample {
    bool exists;
    uint64_t value;
};

/* What `totals` have for a counter in a row, or in the rest. Among intervals a series
 * exists from as early as it can be foreseen, so that a scrape is sure to find it at 0. */
static struct sample sample_of(const struct metrics_file *file, const struct result *totals,
                               const struct row *row, const char *name)
{
    const struct row *own =
        row && totals != file->totals ? result_find_row(totals, &row->key) : row;
    size_t number;

    if (!result_find(totals, name, &number) || (row && !own))
        return (struct sample){0};

    struct counter counter = result_counter(totals, number);
    uint64_t value = own ? row_value(own, number) : counter.unattributed;
    bool foreseen =
        own ? file->intervals && kind_is_event(kind_of(name)) : file->intervals || !counter.total;
    return (struct sample){value || (foreseen && !coverage_lacks(file->coverage, name)), value};
}

static void print_counter(struct metrics_file *file, const char *counter,
                          const struct name_parts *parts, const struct metric *metric)
{
    for (size_t i = 0; i <= result_row_count(file->totals); i++) {
        const struct row *row = row_or_rest(file, i);
        struct sample sample = sample_of(file, file->totals, row, counter);
        bool is_new = is_counter(metric->name) && file->before &&
                      !sample_of(file, file->before, row, counter).exists;

        if (!sample.exists)
            continue;
        fputs(metric->name, file->out);
        put_label(file, kind_group(parts->kind)->subject_label, parts->subject);
        if (metric->aspect_label[0])
            put_label(file, metric->aspect_label, parts->aspect);
        if (result_is_estimate(file->totals, counter))
            put_label(file, ESTIMATE, "true");
        put_row_labels(file, row);
        end_series(file, is_new ? 0 : sample.value, metric->in_seconds);
    }
}

/* Prints the metric of the counter `first`, with all that belong to it. */
static void print_metric(struct metrics_file *file, const struct metric *metric, size_t first)
{
    put_header(file, metric->name, is_counter(metric->name) ? "counter" : "gauge", metric->help);
    for (size_t number = first; number < result_counter_count(file->totals); number++) {
        const char *counter = result_counter(file->totals, number).name;
        struct name_parts parts;

        kind_split(counter, &parts);
        if (strcmp(metric_of(counter, &parts).name, metric->name) != 0)
            continue;
        if (metric->in_seconds && text_ends_with(parts.subject, "_ns"))
            *strrchr(parts.subject, '_') = '\0';
        else if (metric->in_seconds && strcmp(parts.subject, "ns") == 0)
            snprintf(parts.subject, sizeof(parts.subject), "time");
        print_counter(file, counter, &parts, metric);
    }
}

static void print_metrics(struct metrics_file *file)
{
    struct interner printed = {0};

    for (size_t i = 0; i < result_counter_count(file->totals); i++) {
        const char *counter = result_counter(file->totals, i).name;
        uint32_t known = printed.count;
        struct name_parts parts;

        kind_split(counter, &parts);

        struct metric metric = metric_of(counter, &parts);
        if (interner_add(&printed, metric.name, strlen(metric.name)) == known && metric.name[0])
            print_metric(file, &metric, i);
    }
    interner_clear(&printed);
}

/* In one row, or in the rest. */
struct histogram {
    bool exists;
    uint64_t below[BUCKETS];
    uint64_t count;
    uint64_t nanoseconds;
};

static struct histogram histogram_of(const struct metrics_file *file, const struct result *totals,
                                     const struct row *row, const struct lengths *lengths)
{
    struct histogram histogram = {.nanoseconds = sample_of(file, totals, row, lengths->sum).value};
    char name[VMT_NAME_LIMIT];

    for (size_t i = 0; i < BUCKETS; i++) {
        snprintf(name, sizeof(name), "%s%s", lengths->buckets, buckets[i].name);

        struct sample sample = sample_of(file, totals, row, name);
        histogram.exists |= sample.exists;
        histogram.below[i] = histogram.count += sample.value;
    }
    return histogram;
}

static void start_lengths(struct metrics_file *file, const char *suffix, const struct row *row,
                          const struct lengths *lengths)
{
    fprintf(file->out, "%s_%s", lengths->metric, suffix);
    if (lengths->generation)
        put_label(file, "generation", lengths->generation);
    put_row_labels(file, row);
}

static void print_histogram(struct metrics_file *file, const struct row *row,
                            const struct lengths *lengths, const struct histogram *histogram)
{
    for (size_t i = 0; i < BUCKETS; i++) {
        char bound[TEXT_COUNT_SIZE] = "+Inf";

        if (buckets[i].bound != UINT64_MAX)
            snprintf(bound, sizeof(bound), "%g", (double)buckets[i].bound / 1e9);
        start_lengths(file, "bucket", row, lengths);
        put_label(file, "le", bound);
        end_series(file, histogram->below[i], false);
    }
    start_lengths(file, "sum", row, lengths);
    end_series(file, histogram->nanoseconds, true);
    start_lengths(file, "count", row, lengths);
    end_series(file, histogram->count, false);
}

static void print_histograms(struct metrics_file *file)
{
    const char *started = "";

    for (const struct lengths *one = histograms; one < histograms + ARRAY_LENGTH(histograms);
         one++) {
        for (size_t i = 0; i <= result_row_count(file->totals); i++) {
            const struct row *row = row_or_rest(file, i);
            struct histogram histogram = histogram_of(file, file->totals, row, one);

            if (!histogram.exists)
                continue;
            if (file->before && !histogram_of(file, file->before, row, one).exists)
                histogram = (struct histogram){0};
            if (strcmp(started, one->metric) != 0)
                put_header(file, one->metric, "histogram", one->help);
            started = one->metric;
            print_histogram(file, row, one, &histogram);
        }
    }
}

static void print_single(struct metrics_file *file, const char *name, const char *help,
                         uint64_t value)
{
    bool is_time = text_ends_with(name, "_seconds_total");

    put_header(file, name, is_counter(name) ? "counter" : "gauge", help);
    fputs(name, file->out);
    end_series(file, value, is_time);
}

static void print_file(struct metrics_file *file, bool is_first)
{
    const struct result *totals = file->totals;

    for (size_t i = 0; i < totals->labels.count; i++)
        name_label(file, totals->labels.items[i]);
    print_metrics(file);
    print_histograms(file);
    print_single(file, "vmtally_counted_seconds_total", "Time spent counting",
                 is_first && file->before ? 0 : totals->nanoseconds);
    if (result_has_samples(totals)) {
        print_single(file, "vmtally_samples_total", "Samples that the estimates rest on",
                     totals->samples);
        print_single(file, "vmtally_lost_samples_total", "Samples dropped or unreadable",
                     totals->lost_samples);
    }
    print_single(file, "vmtally_processes", "Processes in the latest result", totals->processes);
    print_single(file, "vmtally_exact", "1 unless a total may be short", totals->exact);
    interner_clear(&file->label_names);
}

static int print_result(FILE *out, const struct printing *printing)
{
    struct result *totals = printing->totals;
    struct result *before = result_new();
    size_t top = printing->view->top;
    struct metrics_file file = {.out = out,
                                .totals = totals,
                                .before = printing->intervals && !printing->last ? before : NULL,
                                .intervals = printing->intervals};
    int err = result_add_counts(before, totals);

    if (!err)
        err = prometheus_add(totals, printing->result, top ? top : PROMETHEUS_ROWS);
    if (!err && printing->intervals && !printing->written)
        err = prometheus_add_zeros(totals);
    file.coverage = coverage_new(totals);
    if (!err)
        print_file(&file, !printing->written);
    coverage_free(file.coverage);
    result_free(before);
    return err;
}

const struct format format_prometheus = {
    .name = "prometheus",
    .extension = "prom",
    .intervals = INTERVALS_TOTALLED,
    .callees = CALLEES_NEVER,
    .print_result = print_result,
};
