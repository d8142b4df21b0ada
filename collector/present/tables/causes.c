#include "present/tables/causes.h"

#include <string.h>
#include <sys/param.h>

#include "base/text.h"
#include "present/tables/losses.h"

#define CAUSES_SHOWN 3

/* The row's counters at the most telling level that it has. */
static struct ranking rank_causes(const struct causes *causes, const struct row *row)
{
    const struct summary *summary = causes->summary;
    struct ranking counters = {0};

    for (int level = LEVEL_REASONS; level >= LEVEL_WHOLE && !counters.count; level--) {
        for (const struct cell *cell = row->cells; cell < row->cells + row->cell_count; cell++) {
            const char *name = result_counter(summary->result, cell->counter).name;

            if ((int)topic_level(causes->topic, 0, name) == level)
                ranking_add(&counters, cell->counter, cell->value);
        }
    }
    ranking_sort(summary, &counters);
    return counters;
}

static void add_causes(struct causes *causes, const struct row *row)
{
    const struct summary *summary = causes->summary;
    struct ranking counters = rank_causes(causes, row);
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
            strings_insert(&causes->reasons, parts.aspect);
    }
    if (counters.count > CAUSES_SHOWN)
        stpcpy(end, ", ...");
    document_text(summary->document, text);
    ranking_release(&counters);
}

void causes_add_columns(struct causes *causes)
{
    if (causes->topic->beside == BESIDE_CAUSES)
        document_column(causes->summary->document, COLUMN_TEXT, "cause");
}

void causes_add_entries(struct causes *causes, const struct row *row)
{
    if (causes->topic->beside != BESIDE_CAUSES)
        return;
    if (row)
        add_causes(causes, row);
    else
        document_text(causes->summary->document, "");
}

void causes_finish(struct causes *causes)
{
    if (causes->topic->figures[0].globs[LEVEL_REASONS] &&
        kind_of(causes->topic->figures[0].globs[LEVEL_REASONS]) == KIND_FAILURE_REASON)
        summary_note_extra_reasons(causes->summary);
    for (size_t i = 0; i < causes->reasons.count; i++)
        summary_advise(causes->summary, causes->reasons.items[i]);
    if (strings_contains(&causes->reasons, LOSSES_REASON))
        losses_note_largest(causes->summary);
    strings_clear(&causes->reasons);
}
