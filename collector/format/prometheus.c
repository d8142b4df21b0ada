/* Counters as metrics and labels. */
#include "format/prometheus.h"

#include <ctype.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <string.h>

#include "base/array.h"
#include "base/text.h"
#include "model/kind.h"

#define PAUSES "vmtally_gc_pause_length_seconds"

/* A counter belongs to the first metric of its kind whose `only` fits its aspect. */
static const struct metric {
    enum kind kind;
    const char *only;
    const char *name; /* NULL for the buckets of the histogram */
    const char *subject_label;
    const char *aspect_label;
    const char *help;
} metrics[] = {
    {KIND_EVENT, "*", "events", "event", NULL, "sys.monitoring events"},
    {KIND_EXCEPTION, "*", "exceptions", "stage", NULL, "Exceptions, each counted once"},
    {KIND_RARE, "*", "rare_events", "event", NULL, "Changes that defeat optimizations"},
    {KIND_OPCODE, "*", "opcodes", "opcode", NULL, "Bytecode instructions executed"},
    {KIND_SPEC, "*", "specialization", "family", "outcome", "Outcomes of specialization"},
    {KIND_FAILURE_REASON, "*", "failure_reasons", "family", "reason", "Failures, by reason"},
    {KIND_MISS_REASON, "*", "miss_reasons", "family", "reason", "Attribute misses, by reason"},
    {KIND_FORM_MISS, "*", "misses", "opcode", NULL, "Misses, by specialized form"},
    {KIND_FRAME, "*", "frames", "kind", NULL, "Calls and frames"},
    {KIND_OBJECT, "*", "objects", "kind", NULL, "Allocations, dicts and the type cache"},
    {KIND_GC, "collections", "gc_collections", "generation", NULL, "Garbage collections"},
    {KIND_GC, "collected", "gc_collected", "generation", NULL, "Unreachable objects found"},
    {KIND_GC, "visits", "gc_visits", "generation", NULL, "References that the GC followed"},
    {KIND_GC, "pause_ns", "gc_pause_seconds", "generation", NULL, "Time spent collecting"},
    {KIND_GC, "pauses_*", NULL, "generation", NULL, NULL},
    {KIND_GC, "*", "gc_other", "generation", "kind", "GC counters of another version"},
    {KIND_OTHER, "*", "other", "name", NULL, "Counters of another version"},
};

#define AS_BUCKET(field, bound) {#field, bound},
static const struct bucket {
    const char *field;
    uint64_t bound;
} buckets[] = {VMT_GC_BUCKETS(AS_BUCKET)};

struct page {
    FILE *out;
    const struct result *totals;
    struct strings label_names; /* of the result's own labels, made legal */
    bool in_labels;             /* the brace is open */
};

static const struct metric *metric_of(const struct name_parts *parts)
{
    for (size_t i = 0; i < ARRAY_LENGTH(metrics); i++) {
        if (metrics[i].kind == parts->kind && fnmatch(metrics[i].only, parts->aspect, 0) == 0)
            return &metrics[i];
    }
    return NULL;
}

static bool is_taken(const struct page *page, const char *label)
{
    bool taken = strcmp(label, "le") == 0 || strcmp(label, "quantile") == 0 ||
                 strings_has(&page->label_names, label);

    for (size_t i = 0; i < KEY_FIELDS; i++)
        taken |= (page->totals->by & key_fields[i].by) && strcmp(label, key_fields[i].name) == 0;
    for (const struct metric *one = metrics; one < metrics + ARRAY_LENGTH(metrics); one++)
        taken |= strcmp(label, one->subject_label) == 0 ||
                 (one->aspect_label && strcmp(label, one->aspect_label) == 0);
    return taken;
}

static int name_label(struct page *page, const char *label)
{
    char legal[VMT_NAME_LIMIT];
    char name[2 * VMT_NAME_LIMIT];

    snprintf(legal, sizeof(legal), "%.*s", (int)strcspn(label, "="), label);
    for (char *at = legal; *at; at++)
        *at = isalnum((unsigned char)*at) ? (char)tolower(*at) : '_';

    bool usable = isalpha(legal[0]) && !is_taken(page, legal);
    snprintf(name, sizeof(name), "%s%s", usable ? "" : "label_", legal);
    for (size_t n = page->label_names.count; is_taken(page, name); n++)
        snprintf(name, sizeof(name), "label_%s_%zu", legal, n);
    return strings_append(&page->label_names, name);
}

static void put_backslashed(FILE *out, char character)
{
    fprintf(out, "\\%c", character);
}

static void put_label(struct page *page, const char *name, const char *value)
{
    fprintf(page->out, "%c%s=\"", page->in_labels ? ',' : '{', name);
    text_put_escaped(page->out, value, "\\\"", put_backslashed);
    putc('"', page->out);
    page->in_labels = true;
}

/* All series of a metric have the same labels; they are empty for the rest, a NULL row. */
static void put_row_labels(struct page *page, const struct row *row)
{
    for (const struct key_field *field = key_fields; field < key_fields + KEY_FIELDS; field++) {
        char number[TEXT_COUNT_SIZE] = "";

        if (!(page->totals->by & field->by))
            continue;
        if (row && field->type == KEY_NUMBER && key_number(&row->key, field))
            snprintf(number, sizeof(number), "%" PRId32, key_number(&row->key, field));
        put_label(page, field->name,
                  row && field->type == KEY_TEXT ? key_text(&row->key, field) : number);
    }
}

static void end_series(struct page *page, uint64_t value, bool as_seconds)
{
    for (size_t i = 0; i < page->label_names.count; i++)
        put_label(page, page->label_names.items[i], strchr(page->totals->labels.items[i], '=') + 1);
    fputs(page->in_labels ? "} " : " ", page->out);
    page->in_labels = false;
    if (as_seconds)
        fprintf(page->out, "%" PRIu64 ".%09" PRIu64 "\n", value / 1000000000, value % 1000000000);
    else
        fprintf(page->out, "%" PRIu64 "\n", value);
}

static void put_header(const struct page *page, const char *name, const char *type,
                       const char *help)
{
    fprintf(page->out, "# HELP %s %s.\n# TYPE %s %s\n", name, help, name, type);
}

/* The rows, and one past them the rest. */
static const struct row *row_or_rest(const struct page *page, size_t index)
{
    return index < result_row_count(page->totals) ? result_row(page->totals, index) : NULL;
}

static uint64_t value_in(const struct page *page, const struct row *row, size_t number)
{
    return row ? row_value(row, number) : result_counter(page->totals, number).unattributed;
}

static void print_metric(struct page *page, const struct metric *metric)
{
    char name[VMT_NAME_LIMIT];
    bool started = false;

    snprintf(name, sizeof(name), "vmtally_%s_total", metric->name);
    for (size_t number = 0; number < result_counter_count(page->totals); number++) {
        struct counter counter = result_counter(page->totals, number);
        struct name_parts parts;

        kind_split(counter.name, &parts);
        if (metric_of(&parts) != metric)
            continue;
        if (!started)
            put_header(page, name, "counter", metric->help);
        started = true;

        for (size_t i = 0; i <= result_row_count(page->totals); i++) {
            const struct row *row = row_or_rest(page, i);

            if (!value_in(page, row, number) && (row || counter.total))
                continue;
            fputs(name, page->out);
            put_label(page, metric->subject_label, parts.subject);
            if (metric->aspect_label)
                put_label(page, metric->aspect_label, parts.aspect);
            put_row_labels(page, row);
            end_series(page, value_in(page, row, number), text_ends_with(metric->name, "seconds"));
        }
    }
}

static uint64_t gc_value(const struct page *page, const struct row *row, unsigned generation,
                         const char *field)
{
    char name[VMT_NAME_LIMIT];
    size_t number;

    snprintf(name, sizeof(name), "gc.%u.%s", generation, field);
    return result_find(page->totals, name, &number) ? value_in(page, row, number) : 0;
}

static void start_pauses(struct page *page, const char *suffix, const struct row *row,
                         unsigned generation)
{
    fprintf(page->out, PAUSES "_%s", suffix);
    put_label(page, "generation", (char[]){(char)('0' + generation), '\0'});
    put_row_labels(page, row);
}

static void print_pauses(struct page *page, const struct row *row, unsigned generation,
                         bool *started)
{
    uint64_t below[ARRAY_LENGTH(buckets)];
    uint64_t count = 0;

    for (size_t i = 0; i < ARRAY_LENGTH(buckets); i++)
        below[i] = count += gc_value(page, row, generation, buckets[i].field);
    if (!count)
        return;
    if (!*started)
        put_header(page, PAUSES, "histogram", "Lengths of garbage collections");
    *started = true;

    for (size_t i = 0; i < ARRAY_LENGTH(buckets); i++) {
        char bound[TEXT_COUNT_SIZE] = "+Inf";

        if (buckets[i].bound != UINT64_MAX)
            snprintf(bound, sizeof(bound), "%g", (double)buckets[i].bound / 1e9);
        start_pauses(page, "bucket", row, generation);
        put_label(page, "le", bound);
        end_series(page, below[i], false);
    }
    start_pauses(page, "sum", row, generation);
    end_series(page, gc_value(page, row, generation, "pause_ns"), true);
    start_pauses(page, "count", row, generation);
    end_series(page, count, false);
}

static void print_single(struct page *page, const char *name, const char *help, uint64_t value)
{
    bool is_time = text_ends_with(name, "_seconds_total");

    put_header(page, name, is_time ? "counter" : "gauge", help);
    fputs(name, page->out);
    end_series(page, value, is_time);
}

int prometheus_print(FILE *out, const struct result *totals)
{
    struct page page = {.out = out, .totals = totals};
    bool started = false;
    int err = 0;

    for (size_t i = 0; !err && i < totals->labels.count; i++)
        err = name_label(&page, totals->labels.items[i]);
    for (size_t i = 0; i < ARRAY_LENGTH(metrics); i++) {
        if (metrics[i].name)
            print_metric(&page, &metrics[i]);
    }
    for (size_t i = 0; i <= result_row_count(totals); i++) {
        for (unsigned generation = 0; generation < VMT_GENERATIONS; generation++)
            print_pauses(&page, row_or_rest(&page, i), generation, &started);
    }
    print_single(&page, "vmtally_counted_seconds_total", "Time spent counting",
                 totals->nanoseconds);
    print_single(&page, "vmtally_processes", "Processes in the latest result", totals->processes);
    print_single(&page, "vmtally_exact", "1 unless a total may be short", totals->exact);
    strings_clear(&page.label_names);
    return err;
}
