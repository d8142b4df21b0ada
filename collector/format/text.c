/* A document for the terminal. */
#include "format/text.h"

#include <ctype.h>
#include <errno.h>
#include <libsmartcols.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

#include "base/buffer.h"
#include "base/text.h"

#define PROSE_INDENT 10
#define PROSE_WIDTH 90

/* In a locale that is not UTF-8, libsmartcols misaligns such a name, or never returns. */
static bool can_measure(const char *text)
{
    while (*text && isascii(*text))
        text++;
    return !*text || mbrlen("\xc3\xa9", 2, &(mbstate_t){0}) == 2;
}

static bool has_prose(const struct table *table)
{
    return table->columns[table->column_count - 1].type == COLUMN_PROSE;
}

static int fill(struct libscols_table *grid, const struct table *table)
{
    size_t width = table->column_count - has_prose(table);

    scols_table_enable_noencoding(grid, 1);
    scols_table_set_termforce(grid, SCOLS_TERMFORCE_NEVER);
    if (scols_table_set_column_separator(grid, "  "))
        return -ENOMEM;
    for (size_t i = 0; i < width; i++) {
        const struct column *column = &table->columns[i];

        if (!can_measure(column->name))
            return -ENOTSUP;
        if (!scols_table_new_column(grid, column->name, 0,
                                    column_is_text(column) ? 0 : SCOLS_FL_RIGHT))
            return -ENOMEM;
    }
    for (size_t row = 0; row < table->entry_count; row += table->column_count) {
        struct libscols_line *line = scols_table_new_line(grid, NULL);

        for (size_t i = 0; i < width; i++) {
            if (!can_measure(table->entries[row + i].text))
                return -ENOTSUP;
            if (!line || scols_line_set_data(line, i, table->entries[row + i].text))
                return -ENOMEM;
        }
    }
    return 0;
}

/* Returns the next line. */
static const char *put_line(FILE *out, const char *lines)
{
    size_t length = strcspn(lines, "\n");
    size_t trimmed = length;

    while (trimmed > 0 && lines[trimmed - 1] == ' ')
        trimmed--;
    fprintf(out, "  %.*s\n", (int)trimmed, lines);
    return lines + length + (lines[length] != '\0');
}

static void put_indented(FILE *out, const char *lines)
{
    while (*lines)
        lines = put_line(out, lines);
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

/* The first line has the headings. */
static void put_rows(FILE *out, const struct table *table, const char *lines)
{
    for (size_t row = 0; *lines; row++) {
        lines = put_line(out, lines);
        if (row && has_prose(table))
            put_wrapped(out, table->entries[row * table->column_count - 1].text);
    }
}

/* Through a buffer of ours: scols_print_table_to_string() cuts a table that does not fit. */
static int print_grid(FILE *out, const struct table *table)
{
    struct libscols_table *grid = scols_new_table();
    struct buffer lines = {0};
    int err = grid ? fill(grid, table) : -ENOMEM;

    if (!err)
        err = buffer_open(&lines);
    if (!err && (scols_table_set_stream(grid, lines.stream) || scols_print_table(grid)))
        err = -ENOMEM;
    if (!err)
        err = buffer_flush(&lines);
    if (!err)
        put_rows(out, table, lines.bytes);
    buffer_close(&lines);
    scols_unref_table(grid);
    return err;
}

static int print_table(FILE *out, const struct table *table)
{
    fprintf(out, "\n%s\n", table->title);

    int err = table->entry_count ? print_grid(out, table) : 0;
    for (size_t i = 0; i < table->notes.count; i++)
        put_indented(out, table->notes.items[i]);
    return err;
}

static int print_document(FILE *out, const struct document *document)
{
    /* Names are UTF-8 whatever the user's locale, and must be measured as such. */
    locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
    locale_t before = uselocale(utf8);
    int err = 0;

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

const struct table_style text_style = {print_document,
                                       {.rows = 15, .columns = 6, .one_screen = true}};

static int print_result(FILE *out, const struct printing *printing)
{
    return tables_print_result(out, &text_style, printing);
}

static int print_comparison(FILE *out, const struct comparison *comparison)
{
    return tables_print_comparison(out, &text_style, comparison);
}

const struct format format_text = {
    .name = "text",
    .extension = "txt",
    .intervals = INTERVALS_APPENDED,
    .for_terminal = true,
    .holds_findings = true,
    .print_result = print_result,
    .print_comparison = print_comparison,
};
