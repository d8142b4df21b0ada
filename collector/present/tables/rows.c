#include "present/tables/rows.h"

#include <string.h>
#include <sys/param.h>

#include "base/text.h"
#include "present/tables/losses.h"
#include "present/tables/specialization.h"

#define CAUSES_SHOWN 3

/* One table in the making. */
struct listing {
    const struct figures *figures;
    const struct result *result;
    const struct result *callees; /* or NULL */
    struct strings reasons;       /* the miss reasons that it names */
    struct classes classes;       /* for a table of losses */
};

/* The row's counters at the most detailed level that it has. */
static struct ranking rank_causes(const struct figures *figures, const struct row *row)
{
    const struct summary *summary = figures->summary;
    struct ranking counters = {0};

    for (int level = LEVEL_REASONS; level >= LEVEL_WHOLE && !counters.count; level--) {
        for (const struct cell *cell = row->cells; cell < row->cells + row->cell_count; cell++) {
            const char *name = result_counter(summary->result, cell->counter).name;

            if ((int)topic_level(figures->topic, 0, name) == level)
                ranking_add(&counters, cell->counter, cell->value);
        }
    }
    ranking_sort(summary, &counters);
    return counters;
}

static void add_causes(struct listing *listing, const struct row *row)
{
    const struct summary *summary = listing->figures->summary;
    struct ranking counters = rank_causes(listing->figures, row);
    char text[CAUSES_SHOWN * (2 * VMT_NAME_LIMIT + TEXT_COUNT_SIZE + 8)] = "";
    char *end = text;

    for (size_t i = 0; i < MIN(counters.count, CAUSES_SHOWN); i++) {
        char number[TEXT_COUNT_SIZE];
        struct name_parts parts;

        ranking_split(summary, &counters, i, &parts);
        end += sprintf(end, "%s%s", i ? ", " : "", parts.subject);
        if (parts.kind == KIND_MISS_REASON || parts.kind == KIND_FAILURE_REASON)
            end += sprintf(end, " %.*s", VMT_NAME_LIMIT, parts.aspect);
        if (counters.count > 1)
            end += sprintf(end, " (%s)", text_count(number, counters.ranks[i].value));
        if (parts.kind == KIND_MISS_REASON)
            strings_insert(&listing->reasons, parts.aspect);
    }
    if (counters.count > CAUSES_SHOWN)
        stpcpy(end, ", ...");
    document_text(summary->document, text);
    ranking_release(&counters);
}

static void add_advice(const struct listing *listing)
{
    const struct summary *summary = listing->figures->summary;
    const char *reasons = listing->figures->topic->figures[0].globs[LEVEL_REASONS];

    if (reasons && kind_of(reasons) == KIND_FAILURE_REASON)
        specialization_note_extra_reasons(summary);
    if (reasons && kind_of(reasons) == KIND_MISS_REASON && summary->document->options.is_page)
        specialization_note_reasonless(summary);
    for (size_t i = 0; i < listing->reasons.count; i++)
        specialization_advise(summary, listing->reasons.items[i]);
    if (strings_contains(&listing->reasons, LOSSES_REASON))
        losses_note_largest(summary);
}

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

static void add_columns(const struct listing *listing)
{
    const struct figures *figures = listing->figures;
    struct document *document = figures->summary->document;
    bool is_named = figures->topic->figures[figures->lead].heading != NULL;

    figures_add_columns(figures, listing->callees && !is_named ? "self" : NULL);
    if (listing->callees)
        add_share_columns(document, is_named ? "with callees" : "total");
    if (figures->topic->outcome)
        document_column(document, COLUMN_TEXT, "cause");
    document_key_columns(document, listing->result->by, figures->topic->detail);
    losses_add_columns(figures->summary, &listing->classes);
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
    if (figures->topic->outcome && row)
        add_causes(listing, row);
    else if (figures->topic->outcome)
        document_text(document, "");
    document_key(document, listing->result->by, row ? &row->key : NULL);
    losses_add_entries(figures->summary, &listing->classes, row ? &row->key : NULL);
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
    struct listing listing = {.figures = figures, .result = result, .callees = callees};
    char names[BY_NAMES_SIZE];

    by_names(names, result->by);
    if (is_second)
        document_table(summary->document, "%s by %s, most %s first", topic->title, names,
                       topic->figures[figures->lead].heading);
    else
        document_table(summary->document, "%s by %s", topic->title, names);
    if (topic->is_of_losses && result->by & BY_DETAIL)
        listing.classes = losses_gather(summary->result);
    add_columns(&listing);
    for (size_t i = 0; i < rows->shown; i++) {
        const struct row *row = result_row(result, rows->ranks[i].index);
        struct amounts amounts = figures_of_row(figures, row);

        add_row(&listing, row, &amounts);
    }
    add_rest(&listing, rows);
    document_note_more(summary->document, rows->count);
    add_advice(&listing);
    strings_clear(&listing.reasons);
    classes_release(&listing.classes);
}

/* The page opens only so many rows of a table, and text has a few more. */
#define ROWS_VISIBLE 15

static bool is_visible(const struct ranking *rows, size_t index)
{
    for (size_t i = 0; i < MIN(rows->shown, ROWS_VISIBLE); i++) {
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
        if (rows.count && rows.ranks[0].value && !is_visible(first, rows.ranks[0].index))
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
    document_key_columns(document, callees->by, figures->topic->detail);
    for (size_t i = 0; i < rows->shown; i++) {
        const struct key *key = &result_row(callees, rows->ranks[i].index)->key;

        figures_add_lead(figures, rows->ranks[i].value);
        figures_add_lead(figures, lead_at(figures, result, key));
        document_key(document, callees->by, key);
    }
    document_note_more(document, rows->count);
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
        document_last_table(figures->summary->document)->folded = true;
    }
    ranking_release(&rows);
}
