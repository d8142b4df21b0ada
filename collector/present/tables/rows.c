#include "present/tables/rows.h"

#include <sys/param.h>

#include "present/tables/causes.h"
#include "present/tables/losses.h"

/* One table in the making. */
struct listing {
    const struct figures *figures;
    const struct result *result;
    const struct result *callees; /* or NULL */
    struct causes causes;
    struct losses losses;
};

static uint64_t lead_at(const struct figures *figures, const struct result *result,
                        const struct key *key)
{
    return figures_of_row(figures, result_find_row(result, key)).of[figures->lead];
}

static void add_share_columns(struct document *document, const char *name)
{
    document_column(document, COLUMN_NUMBER, name);
    document_column(document, COLUMN_BAR, "share");
}

static void add_columns(struct listing *listing)
{
    const struct figures *figures = listing->figures;
    struct document *document = figures->summary->document;
    bool is_named = figures->topic->figures[figures->lead].heading != NULL;

    figures_add_columns(figures, listing->callees && !is_named ? "self" : NULL);
    if (listing->callees)
        add_share_columns(document, is_named ? "with callees" : "total");
    causes_add_columns(&listing->causes);
    document_key_columns_as(document, listing->result->by, figures->topic->detail);
    losses_add_columns(&listing->losses);
}

/* A NULL row is the unattributed rest. */
static void add_row(struct listing *listing, const struct row *row, const struct amounts *amounts)
{
    const struct figures *figures = listing->figures;
    struct document *document = figures->summary->document;

    figures_add_entries(figures, amounts);
    if (listing->callees && row) {
        figures_add_lead(figures, lead_at(figures, listing->callees, &row->key));
    } else if (listing->callees) {
        document_text(document, "");
        document_text(document, "");
    }
    causes_add_entries(&listing->causes, row);
    document_key(document, listing->result->by, row ? &row->key : NULL);
    losses_add_entries(&listing->losses, row ? &row->key : NULL);
}

static void add_rest(struct listing *listing, const struct ranking *rows)
{
    const struct figures *figures = listing->figures;
    struct amounts rest = figures->totals;
    bool any = false;

    for (size_t i = 0; i < rows->count; i++) {
        struct amounts amounts =
            figures_of_row(figures, result_row(listing->result, rows->ranks[i].index));

        for (size_t j = 0; j < FIGURES; j++)
            rest.of[j] -= MIN(rest.of[j], amounts.of[j]);
    }
    for (size_t i = 0; i < FIGURES; i++) {
        enum figure_type type = figures->topic->figures[i].type;

        any |= type == FIGURE_AMOUNT && figures->shown[i] && rest.of[i];
        if (type == FIGURE_LONGEST)
            rest.of[i] = 0;
    }
    if (any)
        add_row(listing, NULL, &rest);
}

static void list_rows(const struct figures *figures, const struct result *result,
                      const struct result *callees, const struct ranking *rows, bool is_second)
{
    const struct summary *summary = figures->summary;
    const struct topic *topic = figures->topic;
    struct listing listing = {.figures = figures,
                              .result = result,
                              .callees = callees,
                              .causes = {.summary = summary, .topic = topic},
                              .losses = {.summary = summary}};
    char names[BY_NAMES_SIZE];

    by_names(names, result->by);
    if (is_second)
        document_table(summary->document, "%s by %s, most %s first", topic->title, names,
                       topic->figures[figures->lead].heading);
    else
        document_table(summary->document, "%s by %s", topic->title, names);
    if (topic->beside == BESIDE_MISSES && result->by & BY_DETAIL)
        listing.losses = losses_gather(summary);
    add_columns(&listing);
    for (size_t i = 0; i < rows->shown; i++) {
        const struct row *row = result_row(result, rows->ranks[i].index);
        struct amounts amounts = figures_of_row(figures, row);

        add_row(&listing, row, &amounts);
    }
    add_rest(&listing, rows);
    document_note_more(summary->document, rows->count, rows->shown);
    causes_finish(&listing.causes);
    losses_release(&listing.losses);
}

/* The page opens only so many rows of a table, and text has a few more. */
#define ROWS_IN_SIGHT 15

static bool is_in_sight(const struct ranking *rows, size_t index)
{
    for (size_t i = 0; i < MIN(rows->shown, ROWS_IN_SIGHT); i++) {
        if (rows->ranks[i].index == index)
            return true;
    }
    return false;
}

/* One large buffer, or an import in a hot function, is far down in the lead's order. */
static void list_hidden(const struct figures *figures, const struct result *result,
                        const struct ranking *first)
{
    struct figures second = *figures;

    while (++second.lead < FIGURES) {
        if (!figures->shown[second.lead] || !figures->topic->figures[second.lead].ranks)
            continue;

        struct ranking rows = figures_rank(&second, result, second.lead);
        if (rows.count && rows.ranks[0].value && !is_in_sight(first, rows.ranks[0].index))
            list_rows(&second, result, NULL, &rows, true);
        ranking_release(&rows);
    }
}

/* The rows that are largest with their callees, which may have counted nothing themselves. */
static void list_callers(const struct figures *figures, const struct result *result,
                         const struct result *callees, const struct ranking *rows)
{
    struct document *document = figures->summary->document;
    const char *heading = figures->topic->figures[figures->lead].heading;
    char names[BY_NAMES_SIZE];

    document_table(document, "%s by %s, with callees", figures->topic->title,
                   by_names(names, callees->by));
    add_share_columns(document, heading ? heading : "total");
    add_share_columns(document, "self");
    document_key_columns_as(document, callees->by, figures->topic->detail);
    for (size_t i = 0; i < rows->shown; i++) {
        const struct key *key = &result_row(callees, rows->ranks[i].index)->key;

        figures_add_lead(figures, rows->ranks[i].value);
        figures_add_lead(figures, lead_at(figures, result, key));
        document_key(document, callees->by, key);
    }
    document_note_more(document, rows->count, rows->shown);
}

bool rows_list(const struct figures *figures, const struct result *result,
               const struct result *callees)
{
    struct ranking rows = figures_rank(figures, result, figures->lead);
    struct ranking callers = figures_rank(figures, callees, figures->lead);

    /* That table has only the lead. */
    while (callers.count && !callers.ranks[callers.count - 1].value)
        callers.count--;
    callers.shown = MIN(callers.shown, callers.count);

    bool has_callers = callers.count > 0;
    if (rows.count) {
        list_rows(figures, result, has_callers ? callees : NULL, &rows, false);
        list_hidden(figures, result, &rows);
    }
    if (has_callers)
        list_callers(figures, result, callees, &callers);
    ranking_release(&rows);
    ranking_release(&callers);
    return has_callers;
}

void rows_list_stacks(const struct figures *figures, const struct result *result)
{
    struct ranking rows = figures_rank(figures, result, figures->lead);

    if (rows.count) {
        list_rows(figures, result, NULL, &rows, false);
        document_fold(figures->summary->document);
    }
    ranking_release(&rows);
}
