/* Counters side by side for each script, process, cgroup or region: with
 * --by script, the table by benchmark. */
#include "summary/summary.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/array.h"
#include "model/view.h"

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

/* Fills a result whose counters are the columns. */
static int pivot(const struct result *result, struct result *columns)
{
    struct headings headings = choose_headings(result);
    const char **column_of = calloc(result_counter_count(result) + 1, sizeof(*column_of));
    int err = column_of ? 0 : -ENOMEM;

    for (size_t i = 0; !err && i < result_counter_count(result); i++) {
        struct counter counter = result_counter(result, i);

        column_of[i] = heading_of(&headings, counter.name);
        if (column_of[i] && counter.total)
            err = result_add(columns, column_of[i], counter.total);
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
    free(column_of);
    return err;
}

/* Events go by their bare names, as in a SET, so that more of them fit. */
static const char *shortened(const char *heading)
{
    enum kind kind = kind_of(heading);

    return kind == KIND_EVENT || kind == KIND_RARE ? strchr(heading, '.') + 1 : heading;
}

static void list_columns(const struct summary *summary, const struct result *matrix, size_t first,
                         size_t end)
{
    struct document *document = summary->document;
    size_t shown = MIN(result_row_count(matrix), summary->room.rows);
    char names[BY_NAMES_SIZE];
    bool has_rest = false;

    document_table(document, "By %s%s", by_names(names, matrix->by), first ? " (continued)" : "");
    if (first)
        document_continue(document);
    document_key_columns(document, matrix->by);
    for (size_t i = first; i < end; i++) {
        document_column(document, COLUMN_BAR, shortened(result_counter(matrix, i).name));
        has_rest |= result_counter(matrix, i).unattributed != 0;
    }
    for (size_t row = 0; row < shown; row++) {
        document_key(document, matrix->by, &result_row(matrix, row)->key);
        for (size_t i = first; i < end; i++)
            summary_amount(summary, result_counter(matrix, i).name,
                           row_value(result_row(matrix, row), i));
    }
    if (has_rest)
        document_key(document, matrix->by, NULL);
    for (size_t i = first; has_rest && i < end; i++)
        summary_amount(summary, result_counter(matrix, i).name,
                       result_counter(matrix, i).unattributed);
    document_note_more(document, result_row_count(matrix), shown);
}

void summary_matrix(const struct summary *summary)
{
    if (!(summary->result->by & BY_COARSE))
        return;

    struct result *columns = result_new();
    struct result *matrix = NULL;
    int err = columns ? pivot(summary->result, columns) : -ENOMEM;

    if (!err)
        err = view_apply(&(struct view){0}, columns, &matrix);
    document_check(summary->document, err);

    size_t count = !err && result_row_count(matrix) ? result_counter_count(matrix) : 0;
    for (size_t first = 0; first < count; first += summary->room.columns)
        list_columns(summary, matrix, first, MIN(count, first + summary->room.columns));
    result_free(matrix);
    result_free(columns);
}
