#include "present/tables/losses.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/hash.h"
#include "base/memory.h"
#include "present/tables/topics.h"

#define NOTES 3

struct class_misses {
    uint64_t misses;
    uint64_t most; /* in one row */
    const struct key *worst;
    UT_hash_handle hh;
};

static void add_misses(struct losses *losses, const struct key *key, uint64_t misses)
{
    const char *form_end = strchr(key->detail, ' '); /* as in "LOAD_ATTR_WITH_HINT Square" */
    struct class_misses *class;

    if (!form_end)
        return;
    HASH_FIND_STR(losses->classes, form_end + 1, class);
    if (!class) {
        class = memory_alloc(1, sizeof(*class));
        HASH_ADD_KEYPTR(hh, losses->classes, form_end + 1, strlen(form_end + 1), class);
    }
    class->misses = document_sum(losses->summary->document, class->misses, misses);
    if (misses > class->most) {
        class->most = misses;
        class->worst = key;
    }
}

struct losses losses_gather(const struct summary *summary)
{
    const struct result *result = summary->result;
    struct losses losses = {.summary = summary};

    for (size_t i = 0; i < result_row_count(result); i++) {
        const struct row *row = result_row(result, i);
        uint64_t misses = document_sum(
            summary->document,
            row_value_named(result, row, "spec.LOAD_ATTR.miss_reason." LOSSES_REASON),
            row_value_named(result, row, "spec.STORE_ATTR.miss_reason." LOSSES_REASON));

        if (misses)
            add_misses(&losses, &row->key, misses);
    }
    return losses;
}

void losses_release(struct losses *losses)
{
    struct class_misses *class = losses->classes;

    HASH_CLEAR(hh, losses->classes);
    for (struct class_misses *next; class; class = next) {
        next = class->hh.next;
        free(class);
    }
}

/* The detail of a loss is as in "Square.colour". */
static const struct class_misses *class_of(const struct losses *losses, const struct key *loss)
{
    const char *dot = strrchr(loss->detail, '.');
    struct class_misses *class;

    HASH_FIND(hh, losses->classes, loss->detail,
              dot ? (size_t)(dot - loss->detail) : strlen(loss->detail), class);
    return class;
}

void losses_add_columns(const struct losses *losses)
{
    struct document *document = losses->summary->document;

    if (!losses->classes)
        return;
    document_column(document, COLUMN_NUMBER, "misses of class");
    if (losses->summary->result->by & BY_CODE)
        document_column(document, COLUMN_PATH, "missed at");
}

void losses_add_entries(const struct losses *losses, const struct key *key)
{
    struct document *document = losses->summary->document;
    const struct class_misses *class = key ? class_of(losses, key) : NULL;

    if (!losses->classes)
        return;
    if (key)
        document_count(document, class ? class->misses : 0);
    else
        document_text(document, "");
    if (!(losses->summary->result->by & BY_CODE))
        return;
    if (class)
        document_place(document, class->worst);
    else
        document_text(document, "");
}

void losses_note_largest(const struct summary *summary)
{
    const struct result *result = summary->result;
    struct losses losses = losses_gather(summary);
    struct ranking rows = {0};

    for (size_t i = 0; i < result_row_count(result); i++) {
        const struct row *row = result_row(result, i);
        uint64_t lost = row_value_named(result, row, TOPIC_LOSSES);
        const struct class_misses *class = lost ? class_of(&losses, &row->key) : NULL;

        if (class)
            ranking_append(&rows, (struct rank){i, class->misses, lost});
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
    losses_release(&losses);
}
