/* Counters side by side for each script, process, cgroup or region: with
 * --by script, the table by benchmark. */
#include "present/tables/tables.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/array.h"
#include "base/memory.h"
#include "base/text.h"
#include "model/view.h"
#include "present/tables/specialization.h"
#include "present/tables/topics.h"

#define BY_COARSE (BY_PROCESS | BY_THREAD | BY_CGROUP | BY_SCRIPT | BY_REGION)

/* Up to this many VM counters each get a column; more are summed under these globs. */
#define FEW 8
static const char *const sums[] = {
    "opcode.*",         "spec.*.hit",     "spec.*.miss",         "spec.*.deferred",
    "spec.*.deopt",     "spec.*.failure", "frame.frames_pushed", "object.allocations",
    "gc.*.collections", "gc.*.pause_ns",
};

/* These count the same things again, so they serve only where nothing above does. */
static const char *const other_sums[] = {"pair.*", "miss.*", "spec.*.failure_reason.*",
                                         "spec.*.miss_reason.*"};

struct headings {
    const char *const *globs; /* NULL for a column for each counter */
    size_t count;
};

/* Whether the counter's group is among those above. Any other counter has its own column. */
static bool is_summed(const char *counter)
{
    size_t length = strlen(kind_group(kind_of(counter))->prefix);
    bool summed = kind_is_breakdown(kind_of(counter));

    for (size_t i = 0; length && !summed && i < ARRAY_LENGTH(sums); i++)
        summed = strncmp(sums[i], counter, length) == 0;
    return summed;
}

static const char *heading_of(const struct headings *headings, const char *counter)
{
    if (!headings->globs || !is_summed(counter))
        return counter;
    for (size_t i = 0; i < headings->count; i++) {
        if (fnmatch(headings->globs[i], counter, 0) == 0)
            return headings->globs[i];
    }
    return NULL;
}

static struct headings choose_headings(const struct result *result)
{
    struct headings usual = {sums, ARRAY_LENGTH(sums)};
    size_t count = 0;
    bool served = false;

    for (size_t i = 0; i < result_counter_count(result); i++) {
        const char *name = result_counter(result, i).name;

        if (is_summed(name)) {
            count++;
            served = served || heading_of(&usual, name);
        }
    }
    if (count <= FEW)
        return (struct headings){0};
    return served ? usual : (struct headings){other_sums, ARRAY_LENGTH(other_sums)};
}

/* Fills a result whose counters are the columns. `column_of` has a name or NULL for each counter.
 */
static int pivot(const struct result *result, const char *const *column_of, struct result *columns)
{
    int err = 0;

    for (size_t i = 0; !err && i < result_counter_count(result); i++) {
        if (column_of[i] && result_counter(result, i).total)
            err = result_add(columns, column_of[i], result_counter(result, i).total);
    }
    for (size_t i = 0; !err && i < result_row_count(result); i++) {
        const struct row *row = result_row(result, i);
        struct key key = row->key;

        key.by &= BY_COARSE;
        for (uint32_t j = 0; !err && j < row->cell_count; j++) {
            const char *column = column_of[row->cells[j].counter];

            if (column)
                err = result_add_row(columns, &key, column, row->cells[j].value);
        }
    }
    return err;
}

#define HITS "hits"
#define OTHER_RUNS "other runs"

struct matrix {
    const struct summary *summary;
    struct result *counts; /* its counters are the columns */
    struct result *runs;   /* HITS and OTHER_RUNS, by the same keys */
    struct ranking rows;
    struct matrix_column {
        enum { OF_COUNTER, OF_TIME_EACH, OF_HIT_RATE } type;
        const char *name;
    } *columns;
    size_t column_count;
};

static int fill(struct matrix *matrix)
{
    const struct result *result = matrix->summary->result;
    struct headings headings = choose_headings(result);
    size_t count = result_counter_count(result);
    const char **column_of = memory_alloc(count, sizeof(*column_of));

    for (size_t i = 0; i < count; i++) {
        const char *name = result_counter(result, i).name;

        column_of[i] = bucket_repeats_a_count(result, name) ? NULL : heading_of(&headings, name);
    }

    struct result *unsorted = result_new();
    int err = pivot(result, column_of, unsorted);
    if (!err)
        matrix->counts = view_apply(&(struct view){0}, unsorted);
    result_free(unsorted);

    for (size_t i = 0; i < count; i++) {
        const char *name = result_counter(result, i).name;
        const char *run = text_ends_with(name, ".hit") ? HITS : OTHER_RUNS;

        column_of[i] = specialization_is_rated(matrix->summary, name) ? run : NULL;
    }
    matrix->runs = result_new();
    if (!err)
        err = pivot(result, column_of, matrix->runs);
    free(column_of);
    return err;
}

static void choose_columns(struct matrix *matrix)
{
    static const char *const first[] = {TOPIC_REGION_ENTRIES, TOPIC_REGION_TIME};
    const struct result *counts = matrix->counts;
    struct matrix_column *next = memory_alloc(result_counter_count(counts) + 2, sizeof(*next));

    matrix->columns = next;
    for (size_t i = 0; i < ARRAY_LENGTH(first); i++) {
        if (result_total(counts, first[i]))
            *next++ = (struct matrix_column){OF_COUNTER, first[i]};
    }
    if (next == matrix->columns + ARRAY_LENGTH(first))
        *next++ = (struct matrix_column){OF_TIME_EACH, "each"};
    if (result_row_count(matrix->runs))
        *next++ = (struct matrix_column){OF_HIT_RATE, "hit rate"};
    for (size_t i = 0; i < result_counter_count(counts); i++) {
        const char *name = result_counter(counts, i).name;

        if (strcmp(name, first[0]) != 0 && strcmp(name, first[1]) != 0)
            *next++ = (struct matrix_column){OF_COUNTER, name};
    }
    matrix->column_count = (size_t)(next - matrix->columns);
}

/* By the CPU time of regions, and where there is none, as they are: by their counts. */
static void rank_rows(struct matrix *matrix)
{
    for (size_t i = 0; i < result_row_count(matrix->counts); i++)
        ranking_add(
            &matrix->rows, i,
            result_value(matrix->counts, &result_row(matrix->counts, i)->key, TOPIC_REGION_TIME));
    ranking_sort(matrix->summary, &matrix->rows);
}

/* A NULL key is the unattributed rest. */
static uint64_t value_at(const struct result *result, const struct key *key, const char *counter)
{
    size_t number;

    if (key)
        return result_value(result, key, counter);
    return result_find(result, counter, &number) ? result_counter(result, number).unattributed : 0;
}

static void add_entry(const struct matrix *matrix, const struct matrix_column *column,
                      const struct key *key)
{
    struct document *document = matrix->summary->document;

    if (column->type == OF_COUNTER) {
        summary_amount(matrix->summary, column->name, value_at(matrix->counts, key, column->name));
    } else if (column->type == OF_TIME_EACH) {
        document_mean_time(document, value_at(matrix->counts, key, TOPIC_REGION_TIME),
                           value_at(matrix->counts, key, TOPIC_REGION_ENTRIES));
    } else {
        double hits = (double)value_at(matrix->runs, key, HITS);

        document_share(document, hits, hits + (double)value_at(matrix->runs, key, OTHER_RUNS));
    }
}

/* Events go by their bare names, as in a SET, so that more of them fit. */
static const char *shortened(const char *heading)
{
    enum kind kind = kind_of(heading);

    return kind == KIND_EVENT || kind == KIND_RARE ? strchr(heading, '.') + 1 : heading;
}

static void add_row(const struct matrix *matrix, const struct key *key, size_t first, size_t end)
{
    document_key(matrix->summary->document, matrix->counts->by, key);
    for (size_t i = first; i < end; i++)
        add_entry(matrix, &matrix->columns[i], key);
}

static void list_columns(const struct matrix *matrix, size_t first, size_t end)
{
    struct document *document = matrix->summary->document;
    const struct result *counts = matrix->counts;
    char names[BY_NAMES_SIZE];
    bool has_rest = false;

    document_table(document, "By %s%s", by_names(names, counts->by), first ? " (continued)" : "");
    document_last_table(document)->continues = first > 0;
    document_key_columns(document, counts->by, NULL);
    for (size_t i = first; i < end; i++) {
        const struct matrix_column *column = &matrix->columns[i];

        document_column(document, column->type == OF_HIT_RATE ? COLUMN_RATE : COLUMN_BAR,
                        shortened(column->name));
        has_rest |= column->type == OF_COUNTER && value_at(counts, NULL, column->name);
    }
    for (size_t i = 0; i < matrix->rows.shown; i++)
        add_row(matrix, &result_row(counts, matrix->rows.ranks[i].index)->key, first, end);
    if (has_rest)
        add_row(matrix, NULL, first, end);
    document_note_more(document, matrix->rows.count);
}

void tables_add_matrix(const struct summary *summary)
{
    if (!(summary->result->by & BY_COARSE))
        return;

    struct matrix matrix = {.summary = summary};
    size_t width = summary->document->options.columns;
    int err = fill(&matrix);

    if (!err) {
        choose_columns(&matrix);
        rank_rows(&matrix);
    }
    document_check(summary->document, err);
    for (size_t first = 0; matrix.rows.count && first < matrix.column_count; first += width)
        list_columns(&matrix, first, MIN(matrix.column_count, first + width));
    ranking_release(&matrix.rows);
    free(matrix.columns);
    result_free(matrix.runs);
    result_free(matrix.counts);
}
