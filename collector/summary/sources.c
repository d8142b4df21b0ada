/* Source lines beside their counts, for the files that can be read. */
#include "summary/summary.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/source.h"
#include "base/text.h"

#define FILES_SHOWN 30
#define CONTEXT 2 /* lines on each side */
#define LINE_WIDTH 200

/* The families of one outcome share a column, and breakdowns have none. */
static const char *heading_of(const char *counter)
{
    enum kind kind = kind_of(counter);

    if (kind_is_breakdown(kind))
        return NULL;
    return kind == KIND_SPEC ? strrchr(counter, '.') + 1 : counter;
}

/* Adds a row to `to`: under its file's name as a total, or else as a row by line. */
static int gather_row(const struct result *from, const struct row *row, bool by_file,
                      struct result *to)
{
    struct key key = {.by = BY_LINE, .line = key_line(&row->key)};
    int err = 0;

    for (uint32_t i = 0; !err && key.line > 0 && i < row->cell_count; i++) {
        const char *heading = heading_of(result_counter(from, row->cells[i].counter).name);

        if (heading)
            err = by_file ? result_add(to, row->key.file, row->cells[i].value)
                          : result_add_row(to, &key, heading, row->cells[i].value);
    }
    return err;
}

/* The totals of all files if `file` is NULL, else the lines of that one. */
static struct result *gather(const struct summary *summary, const char *file)
{
    struct result *gathered = result_new();
    int err = gathered ? 0 : -ENOMEM;

    for (size_t i = 0; !err && i < result_row_count(summary->result); i++) {
        const struct row *row = result_row(summary->result, i);

        if ((row->key.by & BY_PLACE) && (!file || strcmp(row->key.file, file) == 0))
            err = gather_row(summary->result, row, !file, gathered);
    }
    document_check(summary->document, err);
    if (!err)
        return gathered;
    result_free(gathered);
    return NULL;
}

static const struct row *row_at(const struct result *lines, int32_t line)
{
    return result_find_row(lines, &(struct key){.by = BY_LINE, .line = line});
}

static bool is_near_a_count(const struct result *lines, int32_t line)
{
    for (int32_t other = line - CONTEXT; other <= line + CONTEXT; other++) {
        if (row_at(lines, other))
            return true;
    }
    return false;
}

static void add_line(struct document *document, const struct result *lines, size_t columns,
                     int32_t line, char *text)
{
    const struct row *row = row_at(lines, line);

    for (size_t i = 0; i < columns; i++) {
        if (row && row_value(row, i))
            document_count(document, row_value(row, i));
        else
            document_text(document, "");
    }
    document_entry(document, line, "%d", line);

    text[strcspn(text, "\r\n")] = '\0';
    for (char *tab = text; (tab = strchr(tab, '\t'));)
        *tab = ' ';
    text_shorten(text, LINE_WIDTH);
    document_text(document, text);
}

static void list_file(const struct summary *summary, const char *path, FILE *file)
{
    struct document *document = summary->document;
    struct result *lines = gather(summary, path);
    char *text = NULL;
    size_t size = 0;

    if (!lines)
        return;

    size_t columns = MIN(result_counter_count(lines), summary->room.columns);
    document_table(document, "Source of %s", path);
    for (size_t i = 0; i < columns; i++)
        document_column(document, COLUMN_BAR, result_counter(lines, i).name);
    document_column(document, COLUMN_NUMBER, "line");
    document_column(document, COLUMN_CODE, "source");
    for (int32_t line = 1; getline(&text, &size, file) > 0; line++) {
        if (is_near_a_count(lines, line))
            add_line(document, lines, columns, line, text);
    }
    if (!feof(file))
        document_check(document, -errno);
    document_note(document, "The file as it is now, which may differ from the one that ran.");
    free(text);
    result_free(lines);
}

void summary_sources(const struct summary *summary)
{
    struct result *files = gather(summary, NULL);
    struct ranking order = {0};
    size_t shown = 0;

    for (size_t i = 0; files && i < result_counter_count(files); i++)
        ranking_add(summary, &order, i, result_counter(files, i).total);
    ranking_sort(summary, &order);

    for (size_t i = 0; i < order.count && shown < MIN(order.shown, FILES_SHOWN); i++) {
        const char *path = result_counter(files, order.ranks[i].index).name;
        FILE *file;

        document_check(summary->document, source_open(path, &file));
        if (file) {
            list_file(summary, path, file);
            fclose(file);
            shown++;
        }
    }
    ranking_release(&order);
    result_free(files);
}
