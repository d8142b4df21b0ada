/* A document for the terminal. */
#include <ctype.h>
#include <errno.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <wchar.h>

#include "base/memory.h"
#include "base/text.h"
#include "present/format.h"

#define GAP 2 /* before each column */
#define PROSE_INDENT 10
#define PROSE_WIDTH 90

/* In cells of a terminal, or -ENOTSUP if the locale is not UTF-8 and the text needs that. */
static int width_of(const char *text)
{
    mbstate_t state = {0};
    int width = 0;

    for (size_t left = strlen(text); left;) {
        wchar_t character = (unsigned char)*text;
        size_t size = isascii(*text) ? 1 : mbrtowc(&character, text, left, &state);

        if (size > left)
            return -ENOTSUP;
        width += abs(wcwidth(character)); /* -1 for one that is newer than the C library */
        text += size;
        left -= size;
    }
    return width;
}

/* Row 0 has the columns' names. */
static const char *text_at(const struct table *table, size_t row, size_t column)
{
    return row ? table->entries[(row - 1) * table->column_count + column].text
               : table->columns[column].name;
}

static void put_wrapped(FILE *out, const char *text)
{
    while (*text) {
        size_t length = strnlen(text, PROSE_WIDTH + 1);
        const char *end = length > PROSE_WIDTH ? memrchr(text, ' ', length) : NULL;

        end = end ?: strchrnul(text + length, ' ');
        fprintf(out, "%*s%.*s\n", PROSE_INDENT, "", (int)(end - text), text);
        text = end + strspn(end, " ");
    }
}

/* Blanks wait for the text after them, so that no line ends in any. */
static void print_row(FILE *out, const struct table *table, size_t row, const int *widths)
{
    size_t last = table->column_count - 1;
    bool has_prose = table->columns[last].type == COLUMN_PROSE;
    int blanks = 0;

    for (size_t i = 0; i < table->column_count - has_prose; i++) {
        const char *text = text_at(table, row, i);
        int spare = widths[i] - width_of(text);
        int before = column_is_text(&table->columns[i]) ? 0 : spare;

        blanks += GAP + before;
        if (*text) {
            fprintf(out, "%*s%s", blanks, "", text);
            blanks = 0;
        }
        blanks += spare - before;
    }
    putc('\n', out);
    if (row && has_prose)
        put_wrapped(out, text_at(table, row, last));
}

static int print_grid(FILE *out, const struct table *table)
{
    size_t rows = 1 + table->entry_count / table->column_count;
    int *widths = memory_alloc(table->column_count, sizeof(*widths));
    int err = 0;

    for (size_t row = 0; !err && row < rows; row++) {
        for (size_t i = 0; !err && i < table->column_count; i++) {
            int width = width_of(text_at(table, row, i));

            widths[i] = MAX(widths[i], width);
            err = MIN(width, 0);
        }
    }
    for (size_t row = 0; !err && row < rows; row++)
        print_row(out, table, row, widths);
    free(widths);
    return err;
}

static void put_note(FILE *out, const char *note)
{
    int length = (int)strlen(note);

    while (length > 0 && note[length - 1] == ' ')
        length--;
    fprintf(out, "  %.*s\n", length, note);
}

static int print_table(FILE *out, const struct table *table)
{
    fprintf(out, "\n%s\n", table->title);

    int err = table->entry_count ? print_grid(out, table) : 0;
    for (size_t i = 0; i < table->notes.count; i++)
        put_note(out, table->notes.items[i]);
    return err;
}

static int print_document(FILE *out, const struct document *document)
{
    /* Names are UTF-8 whatever the user's locale, and must be measured as such. */
    locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
    int err = 0;

    if (!utf8 && errno == ENOMEM)
        memory_exhausted();

    locale_t before = uselocale(utf8);
    for (size_t i = 0; i < document->facts.count; i++)
        fprintf(out, "%s\n", document->facts.items[i]);
    for (size_t i = 0; !err && i < document->table_count; i++)
        err = print_table(out, &document->tables[i]);

    /* Last, where the eye is when a long result has scrolled by. */
    for (size_t i = 0; i < document->warnings.count; i++) {
        fputs(i ? "warning: " : "\nwarning: ", out);
        text_put_printable(out, document->warnings.items[i]);
        putc('\n', out);
    }

    uselocale(before);
    if (utf8)
        freelocale(utf8);
    return err;
}

const struct format format_text = {
    .name = "text",
    .extension = "txt",
    .intervals = INTERVALS_APPENDED,
    .for_terminal = true,
    .print_document = print_document,
    .document = {.rows = 15, .columns = 6, .is_brief = true},
};
