#include "present/document.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/buffer.h"
#include "base/memory.h"
#include "base/text.h"

#define CALLERS_SHOWN 4

static void release_table(struct table *table)
{
    for (size_t i = 0; i < table->column_count; i++)
        free(table->columns[i].name);
    for (size_t i = 0; i < table->entry_count; i++)
        free(table->entries[i].text);
    free(table->columns);
    free(table->entries);
    free(table->title);
    strings_clear(&table->notes);
}

void document_release(struct document *document)
{
    for (size_t i = 0; i < document->table_count; i++)
        release_table(&document->tables[i]);
    free(document->tables);
    flame_release(&document->flame);
    strings_clear(&document->changed_files);
    strings_clear(&document->facts);
    strings_clear(&document->warnings);
}

void document_check(struct document *document, int error)
{
    if (!document->error)
        document->error = error;
}

uint64_t document_sum(struct document *document, uint64_t a, uint64_t b)
{
    document_check(document, b > UINT64_MAX - a ? -EOVERFLOW : 0);
    return a + b;
}

/* Printable text to free. */
static PRINTF_LIKE(1, 0) char *compose(const char *format, va_list arguments)
{
    char *text = memory_vprintf(format, arguments);
    char *printable = text_printable_copy(text);

    free(text);
    return printable;
}

struct table *document_last_table(const struct document *document)
{
    return &document->tables[document->table_count - 1];
}

void document_fact(struct document *document, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    char *text = compose(format, arguments);
    va_end(arguments);
    strings_append(&document->facts, text);
    free(text);
}

void document_table(struct document *document, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    char *title = compose(format, arguments);
    va_end(arguments);
    ARRAY_APPEND(document->tables, document->table_count,
                 (struct table){.title = title, .chapter = document->chapter});
}

void document_column(struct document *document, enum column_type type, const char *name)
{
    struct table *table = document_last_table(document);

    ARRAY_APPEND(table->columns, table->column_count,
                 (struct column){text_printable_copy(name), type});
}

void document_note(struct document *document, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    char *text = compose(format, arguments);
    va_end(arguments);
    if (!document->error) /* or there may be no table */
        strings_append(&document_last_table(document)->notes, text);
    free(text);
}

void document_note_more(struct document *document, size_t count)
{
    size_t shown = document->options.rows;
    char number[TEXT_COUNT_SIZE];

    if (count <= shown || document->error)
        return;
    document_last_table(document)->rows_left_out = count - shown;
    document_note(document, "and %s more (--top N)", text_count(number, count - shown));
}

void document_entry(struct document *document, double value, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    char *text = compose(format, arguments);
    va_end(arguments);
    struct table *table = document_last_table(document);
    ARRAY_APPEND(table->entries, table->entry_count, (struct entry){text, value});
}

void document_text(struct document *document, const char *text)
{
    document_entry(document, NAN, "%s", text);
}

void document_count(struct document *document, uint64_t count)
{
    char number[TEXT_COUNT_SIZE];

    document_entry(document, (double)count, "%s", text_count(number, count));
}

void document_estimate(struct document *document, const char *sign, long double size, bool is_time)
{
    uint64_t rounded = (uint64_t)fminl(roundl(is_time ? size / 1e5L : size), UINT64_MAX);
    double value = (double)(sign[0] == '-' ? -size : size);
    char number[TEXT_COUNT_SIZE];

    if (is_time && size > 0 && size < 1e6L)
        document_entry(document, value, "%s~%.3Lg ms", sign, size / 1e6L);
    else if (is_time)
        document_entry(document, value, "%s~%s.%u ms", sign, text_count(number, rounded / 10),
                       (unsigned)(rounded % 10));
    else
        document_entry(document, value, "%s~%s", sign, text_count(number, rounded));
}

void document_amount(struct document *document, uint64_t amount, enum unit unit, bool is_estimate)
{
    if (is_estimate)
        document_estimate(document, "", amount, unit == UNIT_NANOSECONDS);
    else if (unit == UNIT_NANOSECONDS)
        document_mean_time(document, amount, 1);
    else
        document_count(document, amount);
}

void document_mean_time(struct document *document, uint64_t nanoseconds, uint64_t count)
{
    char number[TEXT_COUNT_SIZE];

    if (!count) {
        document_unknown(document);
        return;
    }

    uint64_t mean = nanoseconds / count;
    uint64_t microseconds = mean / 1000 + (mean % 1000 >= 500);
    document_entry(document, (double)mean, "%s.%03u ms", text_count(number, microseconds / 1000),
                   (unsigned)(microseconds % 1000));
}

void document_bucket(struct document *document, const struct bucket *bucket)
{
    const char *length = strchr(bucket->name, '_') + 1;
    int digits = (int)strspn(length, "0123456789");

    document_entry(document, (double)bucket->bound, "%c %.*s %s",
                   bucket->bound == UINT64_MAX ? '>' : '<', digits, length, length + digits);
}

void document_share(struct document *document, double part, double whole)
{
    if (whole > 0)
        document_entry(document, part / whole, "%.1f%%", 100 * part / whole);
    else
        document_unknown(document);
}

void document_unknown(struct document *document)
{
    document_text(document, "-");
}

/* In the order shown. A file and its line share a column, as editors like them. */
static const struct key_column {
    const char *name;
    unsigned by;
} key_columns[] = {
    {"pid", BY_PROCESS},   {"tid", BY_THREAD},    {"thread", BY_THREAD}, {"cgroup", BY_CGROUP},
    {"script", BY_SCRIPT}, {"region", BY_REGION}, {"function", BY_CODE}, {"detail", BY_DETAIL},
    {"place", BY_CODE},    {"callers", BY_STACK},
};
enum { PID, TID, THREAD, CGROUP, SCRIPT, REGION, FUNCTION, DETAIL, PLACE, CALLERS };

void document_key_columns(struct document *document, unsigned by, const char *detail)
{
    for (size_t i = 0; i < ARRAY_LENGTH(key_columns); i++) {
        if (by & key_columns[i].by)
            document_column(document, i == PLACE || i == SCRIPT ? COLUMN_PATH : COLUMN_TEXT,
                            i == DETAIL && detail ? detail : key_columns[i].name);
    }
}

/* The nearest few, as in "parse:12 < load:40 (x3) < 9 more", where load has called itself. */
static void callers_entry(struct document *document, const struct stack *stack)
{
    struct buffer text;

    buffer_open(&text);
    for (unsigned shown = 0; stack && shown < CALLERS_SHOWN; shown++) {
        const struct stack_frame *frame = stack->frame;
        unsigned repeats = 0;

        for (; stack && stack->frame == frame; stack = stack->caller)
            repeats++;
        fputs(frame->function, text.stream);
        if (frame->line)
            fprintf(text.stream, ":%d", frame->line);
        if (repeats > 1)
            fprintf(text.stream, " (x%u)", repeats);
        fputs(stack ? " < " : "", text.stream);
    }
    if (stack)
        fprintf(text.stream, "%u more", stack->depth);
    buffer_flush(&text);
    document_text(document, text.size ? text.bytes : "-");
    buffer_close(&text);
}

static void key_entry(struct document *document, size_t column, const struct key *key)
{
    const char *texts[ARRAY_LENGTH(key_columns)] = {
        [THREAD] = key->thread, [CGROUP] = key->cgroup,     [SCRIPT] = key->script,
        [REGION] = key->region, [FUNCTION] = key->function, [DETAIL] = key->detail,
        [PLACE] = key->file};
    int line = key_line(key);

    if (column == PID && (key->by & BY_PROCESS))
        document_entry(document, key->pid, "%u", key->pid);
    else if (column == TID && key->tid)
        document_entry(document, key->tid, "%u", key->tid);
    else if (column == CALLERS && key->stack)
        callers_entry(document, key->stack->caller);
    else if (column == PLACE && line)
        document_entry(document, line, "%s:%d", key->file, line);
    else if (texts[column] && texts[column][0])
        document_text(document, texts[column]);
    else
        document_unknown(document);
}

void document_place(struct document *document, const struct key *key)
{
    key_entry(document, PLACE, key);
}

void document_key(struct document *document, unsigned by, const struct key *key)
{
    const char *label = document->filtered ? "(elsewhere)" : "(unattributed)";

    for (size_t i = 0; i < ARRAY_LENGTH(key_columns); i++) {
        if (!(by & key_columns[i].by))
            continue;
        if (key)
            key_entry(document, i, key);
        else
            document_text(document, label);
        label = "";
    }
}
