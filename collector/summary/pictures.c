/* How the page says where the counts came from: a flame graph, tables and source listings. */
#include "summary/summary.h"

#include "model/view.h"

/* Scripts, threads and details split a line's count among several rows. So places are ranked
 * by their totals first, and the rows as they were counted follow, folded. */
static void list_places(const struct summary *summary)
{
    struct document *document = summary->document;
    unsigned by = summary->result->by;

    document->chapter = CHAPTER_PLACES;
    if (!(by & BY_CODE) || !(by & ~BY_CODE)) {
        summary_places(summary);
        return;
    }

    struct summary whole = *summary;
    struct result *regrouped = NULL;
    const struct view view = {.by = by & BY_CODE};

    document_check(document, view_apply(&view, summary->result, &regrouped));
    whole.result = regrouped;
    if (regrouped)
        summary_places(&whole);
    result_free(regrouped);

    size_t first = document->table_count;
    document->chapter = CHAPTER_BREAKDOWNS;
    summary_places(summary);
    for (size_t i = first; i < document->table_count; i++)
        document->tables[i].folded = true;
}

void summary_pictures(const struct summary *summary)
{
    struct document *document = summary->document;

    if (summary->result->by & BY_STACK)
        document_check(document, flame_of_result(summary->result, &document->flame));
    list_places(summary);
    document->chapter = CHAPTER_SOURCE;
    summary_sources(summary);
}
