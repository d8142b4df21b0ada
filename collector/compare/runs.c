#include "compare/runs.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/array.h"
#include "base/memory.h"
#include "base/text.h"

#define TRY RUNS_ASIDE "try "
#define VOID RUNS_ASIDE "void="
#define THRESHOLD RUNS_ASIDE "fail over="
#define BEGAN "began="

/* One count of a region. They are sorted by name, and the one that stands for it comes first. */
struct run {
    const char *name;
    const struct row *row;
    double threshold;
};

static const char *skip_label(const char *region, const char *label)
{
    const char *end = text_starts_with(region, label) ? strstr(region + strlen(label), ": ") : NULL;

    return end ? end + 2 : region;
}

static const char *without_labels(const char *region)
{
    return skip_label(skip_label(region, RUNS_LATER), TRY);
}

static bool is_later(const struct run *run)
{
    return text_starts_with(run->row->key.region, RUNS_LATER);
}

static int compare_names(const void *left, const void *right)
{
    return strcmp(((const struct run *)left)->name, ((const struct run *)right)->name);
}

static int compare_runs(const void *left, const void *right)
{
    const struct run *a = left, *b = right;
    int order = compare_names(a, b);

    if (!order)
        order = COMPARE(is_later(a), is_later(b));
    return order ? order : COMPARE(a->name - a->row->key.region, b->name - b->row->key.region);
}

static struct run *first_run(const struct runs *runs, const char *name)
{
    size_t at;

    return ARRAY_FIND(runs->items, runs->count, &(struct run){.name = name}, compare_names, &at)
               ? &runs->items[at]
               : NULL;
}

const char *runs_name(const struct runs *runs, const char *region)
{
    const struct run *run = first_run(runs, without_labels(region));

    return run && !is_later(run) && strcmp(run->row->key.region, region) == 0 ? run->name : NULL;
}

bool runs_is_void(const struct runs *runs, const char *region)
{
    const char *name = without_labels(region);
    char note[1024];

    snprintf(note, sizeof(note), "%.*s" VOID "%s", (int)(name - region), region, name);
    return result_find_row(runs->sums, &(struct key){.by = BY_REGION, .region = note});
}

static void read_note(struct runs *runs, const char *region)
{
    if (text_starts_with(region, THRESHOLD)) {
        char *end;
        double percent = strtod(region + strlen(THRESHOLD), &end);
        struct run *run = *end == ' ' ? first_run(runs, end + 1) : NULL;

        if (run && percent >= 0)
            run->threshold = percent;
        return;
    }
    if (!text_starts_with(region, RUNS_ASIDE) || without_labels(region) != region ||
        text_starts_with(region, VOID) || !strchr(region, '='))
        return;
    strings_insert(&runs->notes, region + strlen(RUNS_ASIDE));
}

static void list_runs(struct runs *runs)
{
    runs->items = memory_alloc(result_row_count(runs->sums), sizeof(*runs->items));
    for (size_t i = 0; i < result_row_count(runs->sums); i++) {
        const struct row *row = result_row(runs->sums, i);
        const char *name = without_labels(row->key.region);

        if (!text_starts_with(name, RUNS_ASIDE) && !runs_is_void(runs, row->key.region))
            runs->items[runs->count++] = (struct run){name, row, NAN};
    }
    qsort(runs->items, runs->count, sizeof(*runs->items), compare_runs);
}

void runs_read(const struct result *input, struct runs *runs)
{
    *runs = (struct runs){.regions = result_new(), .sums = result_new()};
    for (size_t i = 0; i < result_row_count(input); i++) {
        const struct row *row = result_row(input, i);
        struct key key = key_of_region(row->key.region);

        if (row->key.by & BY_REGION && key.region[0])
            result_add_cells(runs->sums, &key, input, row);
    }
    list_runs(runs);
    for (size_t i = 0; i < result_row_count(runs->sums); i++) {
        const struct row *row = result_row(runs->sums, i);
        struct key key = key_of_region(runs_name(runs, row->key.region));

        if (key.region)
            result_add_cells(runs->regions, &key, runs->sums, row);
        else
            read_note(runs, row->key.region);
    }
}

void runs_release(struct runs *runs)
{
    result_free(runs->regions);
    result_free(runs->sums);
    strings_clear(&runs->notes);
    free(runs->items);
}

double runs_threshold(const struct runs *runs, const char *name)
{
    const struct run *run = first_run(runs, name);

    return run ? run->threshold : NAN;
}

struct range runs_range(const struct runs *runs, const char *name, const char *counter)
{
    struct range range = {0};

    for (const struct run *run = first_run(runs, name);
         run && run < runs->items + runs->count && strcmp(run->name, name) == 0; run++) {
        uint64_t value = row_value_named(runs->sums, run->row, counter);

        range.least = range.runs++ ? MIN(range.least, value) : value;
        range.most = MAX(range.most, value);
    }
    return range;
}

bool runs_are_cut_short(const struct runs *runs)
{
    for (size_t i = 0; i < runs->notes.count; i++) {
        char ended[64];

        if (!text_starts_with(runs->notes.items[i], BEGAN))
            continue;
        snprintf(ended, sizeof(ended), "ended=%s", runs->notes.items[i] + strlen(BEGAN));
        if (!strings_contains(&runs->notes, ended))
            return true;
    }
    return false;
}
