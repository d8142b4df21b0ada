#include "present/tables/losses.h"

#include <sys/param.h>

#include "present/tables/topics.h"

#define NOTES 3

/* If this sum overflows, so does that of the table of misses, which refuses it. */
struct classes losses_gather(const struct result *result)
{
    struct classes classes = {0};

    for (size_t i = 0; i < result_row_count(result); i++) {
        const struct row *row = result_row(result, i);
        const char *class = classes_name_in_miss(row->key.detail);
        uint64_t misses =
            row_value_named(result, row, "spec.LOAD_ATTR.miss_reason." LOSSES_REASON) +
            row_value_named(result, row, "spec.STORE_ATTR.miss_reason." LOSSES_REASON);

        if (misses && class)
            classes_add_miss(&classes, class, (struct class_row){i, misses});
    }
    return classes;
}

void losses_add_columns(const struct summary *summary, const struct classes *classes)
{
    if (!classes->items)
        return;
    document_column(summary->document, COLUMN_NUMBER, "misses of class");
    if (summary->result->by & BY_CODE)
        document_column(summary->document, COLUMN_PATH, "missed at");
}

void losses_add_entries(const struct summary *summary, const struct classes *classes,
                        const struct key *key)
{
    struct document *document = summary->document;
    struct class_counts class = {0};

    if (!classes->items)
        return;
    if (key) {
        class = classes_of_loss(classes, key->detail);
        document_count(document, class.misses);
    } else {
        document_text(document, "");
    }
    if (!(summary->result->by & BY_CODE))
        return;
    if (class.misses)
        document_place(document, &result_row(summary->result, class.most_misses.index)->key);
    else
        document_text(document, "");
}

void losses_note_largest(const struct summary *summary)
{
    const struct result *result = summary->result;
    struct classes classes = losses_gather(result);
    struct ranking rows = {0};

    for (size_t i = 0; i < result_row_count(result); i++) {
        const struct row *row = result_row(result, i);
        uint64_t lost = row_value_named(result, row, TOPIC_LOSSES);
        uint64_t misses = lost ? classes_of_loss(&classes, row->key.detail).misses : 0;

        if (misses)
            ranking_append(&rows, (struct rank){i, misses, lost});
    }
    ranking_sort(summary, &rows);
    for (size_t i = 0; i < MIN(rows.count, NOTES); i++) {
        const struct key *key = &result_row(result, rows.ranks[i].index)->key;

        if (key->by & BY_CODE)
            document_note(summary->document, "lost by setting %s in %s, line %d", key->detail,
                          key->function, key_line(key));
        else
            document_note(summary->document, "lost by setting %s", key->detail);
    }
    ranking_release(&rows);
    classes_release(&classes);
}
