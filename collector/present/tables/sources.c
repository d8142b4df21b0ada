/* Source lines beside their counts, for the files that can be read. */
#include "present/tables/tables.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/array.h"
#include "base/text.h"
#include "present/tables/measures.h"
#include "symbols/source_file.h"

#define FILES_SHOWN 200
#define FILES_OPEN 3
#define CONTEXT 2 /* lines on each side of a count */
#define LINE_WIDTH 200
#define TAB_WIDTH 8
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* A line to show: it has a row, or it starts a function or calls one. */
struct listed_line {
    const char *file;
    const char *function;
    int32_t line;
    const struct row *row; /* or NULL */
};

struct sources {
    const struct summary *summary;
    struct measures measures;
    uint8_t *measure_of;       /* by counter */
    struct listed_line *lines; /* by file, line and function */
    size_t count;
};

/* The lines from `first` up to `end`, and what their rows add up to. */
struct span {
    size_t first;
    size_t end;
    uint64_t amounts[MEASURES_LIMIT];
};

static void add_line(struct sources *sources, const struct key *key, int32_t line,
                     const struct row *row)
{
    if (line > 0)
        ARRAY_APPEND(sources->lines, sources->count,
                     (struct listed_line){key->file, key->function, line, row});
}

static int compare_lines(const void *left, const void *right)
{
    const struct listed_line *a = left;
    const struct listed_line *b = right;
    int order = strcmp(a->file, b->file);

    if (order)
        return order;
    return a->line != b->line ? COMPARE(a->line, b->line) : strcmp(a->function, b->function);
}

static void gather(struct sources *sources)
{
    const struct result *result = sources->summary->result;
    const struct stacks *stacks = result_stacks(result);

    for (size_t i = 0; i < result_row_count(result); i++) {
        const struct row *row = result_row(result, i);
        struct key key = row->key;

        if (key.by & BY_STACK)
            key_set_frame(&key, key.stack->frame);
        if (key.by & BY_CODE) {
            add_line(sources, &key, key.by & (BY_STACK | BY_LINE) ? key.line : key.first_line, row);
            add_line(sources, &key, key.first_line, NULL);
        }
    }
    for (size_t i = 0; result->with_callees && i < result_row_count(result->with_callees); i++) {
        const struct key *key = &result_row(result->with_callees, i)->key;

        add_line(sources, key, key_line(key), NULL);
    }
    for (size_t i = 0; i < stacks_frame_count(stacks); i++) {
        struct key key = {0};

        key_set_frame(&key, stacks_frame_at(stacks, i));
        add_line(sources, &key, key.line, NULL);
        add_line(sources, &key, key.first_line, NULL);
    }
    if (sources->count)
        qsort(sources->lines, sources->count, sizeof(struct listed_line), compare_lines);
}

static void add_up(const struct sources *sources, struct span *span)
{
    for (size_t i = span->first; i < span->end; i++) {
        const struct row *row = sources->lines[i].row;

        for (uint32_t j = 0; row && j < row->cell_count; j++) {
            uint8_t measure = sources->measure_of[row->cells[j].counter];

            if (measure != MEASURES_LIMIT)
                span->amounts[measure] = document_sum(sources->summary->document,
                                                      span->amounts[measure], row->cells[j].value);
        }
    }
}

static struct span file_at(const struct sources *sources, size_t first)
{
    const struct listed_line *lines = sources->lines;
    struct span span = {.first = first, .end = first};

    while (span.end < sources->count && strcmp(lines[span.end].file, lines[first].file) == 0)
        span.end++;
    add_up(sources, &span);
    return span;
}

/* Tabs stop where Python's tokenizer has them. */
static void add_code(struct document *document, const char *text)
{
    char code[LINE_WIDTH + 2 * TAB_WIDTH];
    size_t size = 0;

    for (size_t column = 0; size <= LINE_WIDTH && !strchr("\r\n", *text); text++) {
        size_t width = *text == '\t' ? TAB_WIDTH - column % TAB_WIDTH : 1;

        memset(code + size, *text == '\t' ? ' ' : *text, width);
        size += width;
        column += (*text & 0xc0) == 0x80 ? 0 : width;
    }
    code[size] = '\0';
    text_shorten(code, LINE_WIDTH);
    document_text(document, code);
}

static void add_amounts(const struct sources *sources, const struct span *file,
                        const struct span *line)
{
    struct document *document = sources->summary->document;

    for (size_t i = 0; i < sources->measures.count; i++) {
        const struct measure *measure = &sources->measures.items[i];

        if (!file->amounts[i])
            continue;
        if (!line->amounts[i])
            document_text(document, "");
        else
            document_amount(document, line->amounts[i], measure->unit, measure->estimated);
    }
}

/* The listed line that a line is shown for, or NULL. `here` has those of the line itself, and
 * `behind` and `ahead` are the nearest that have rows, or NULL. */
static const struct listed_line *reason_to_show(const struct sources *sources, int32_t line,
                                                const struct span *here,
                                                const struct listed_line *behind,
                                                const struct listed_line *ahead)
{
    if (here->end > here->first)
        return &sources->lines[here->end - 1];
    if (behind && line - behind->line <= CONTEXT)
        return behind;
    return ahead && ahead->line - line <= CONTEXT ? ahead : NULL;
}

static void list_lines(const struct sources *sources, const struct span *file, FILE *stream)
{
    struct document *document = sources->summary->document;
    const struct listed_line *lines = sources->lines;
    const struct listed_line *behind = NULL;
    size_t ahead = file->first;
    size_t next = file->first;
    int32_t line = 0;
    char *text = NULL;
    size_t size = 0;

    while (getline(&text, &size, stream) > 0) {
        struct span here = {.first = next};

        for (line++; next < file->end && lines[next].line == line; next++)
            behind = lines[next].row ? &lines[next] : behind;
        here.end = next;
        while (ahead < file->end && (ahead < next || !lines[ahead].row))
            ahead++;

        const struct listed_line *reason =
            reason_to_show(sources, line, &here, behind, ahead < file->end ? &lines[ahead] : NULL);
        if (!reason)
            continue;
        add_up(sources, &here);
        add_amounts(sources, file, &here);
        document_entry(document, line, "%d", line);
        add_code(document, line == 1 && text_starts_with(text, BYTE_ORDER_MARK)
                               ? text + strlen(BYTE_ORDER_MARK)
                               : text);
        document_text(document, reason->function);
    }
    if (!feof(stream))
        document_check(document, -errno);
    document_last_table(document)->line_count = line;
    if (next < file->end)
        document_note(document, "This file has changed: it ends before line %d, which ran.",
                      lines[file->end - 1].line);
    free(text);
}

static void list_file(const struct sources *sources, size_t first, FILE *stream)
{
    struct document *document = sources->summary->document;
    struct span file = file_at(sources, first);

    document_table(document, "%s", sources->lines[first].file);
    for (size_t i = 0; i < sources->measures.count; i++) {
        if (file.amounts[i])
            document_column(document, COLUMN_BAR, sources->measures.items[i].name);
    }
    document_column(document, COLUMN_LINE, "line");
    document_column(document, COLUMN_CODE, "source");
    document_column(document, COLUMN_HIDDEN, "function");
    list_lines(sources, &file, stream);
}

/* Measures have different units, so a file ranks by its shares of them, and the first measures
 * weigh most. It goes by the index of its first line. */
static struct ranking rank_files(const struct sources *sources)
{
    struct span all = {.end = sources->count};
    struct ranking files = {0};

    add_up(sources, &all);
    for (size_t first = 0; first < sources->count;) {
        struct span file = file_at(sources, first);
        double weight = 0;

        for (size_t i = 0; i < sources->measures.count; i++)
            weight +=
                (double)file.amounts[i] / fmax((double)all.amounts[i], 1) / pow((double)i + 1, 2);
        ranking_add(&files, first, (uint64_t)ldexp(weight, 52));
        first = file.end;
    }
    ranking_sort(sources->summary, &files);
    return files;
}

static void list_files(const struct sources *sources)
{
    struct document *document = sources->summary->document;
    struct ranking files = rank_files(sources);
    size_t shown = 0;

    for (size_t i = 0; i < files.count && shown < MIN(files.shown, FILES_SHOWN); i++) {
        size_t first = files.ranks[i].index;
        FILE *stream = source_file_open(sources->lines[first].file);

        if (!stream)
            continue;
        list_file(sources, first, stream);
        fclose(stream);
        document_last_table(document)->folded = ++shown > FILES_OPEN;
    }
    ranking_release(&files);
}

void tables_add_sources(const struct summary *summary)
{
    struct sources sources = {.summary = summary};

    measures_choose(&sources.measures, summary->result, NULL);
    sources.measure_of = measures_index(&sources.measures, summary->result);
    gather(&sources);
    list_files(&sources);
    free(sources.lines);
    free(sources.measure_of);
}
