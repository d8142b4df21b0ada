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

/* In a locale that is not UTF-8, libsmartcols misaligns such a name, or never returns. */
static bool can_measure(const char *text)
{
    while (*text && isascii(*text))
        text++;
    return !*text || mbrlen("\xc3\xa9", 2, &(mbstate_t){0}) == 2;
}

static int fill(struct libscols_table *grid, const struct table *table)
{
    scols_table_enable_noencoding(grid, 1);
    scols_table_set_termforce(grid, SCOLS_TERMFORCE_NEVER);
    if (scols_table_set_column_separator(grid, "  "))
        return -ENOMEM;
    for (size_t i = 0; i < table->column_count; i++) {
        const struct column *column = &table->columns[i];

        if (!can_measure(column->name))
            return -ENOTSUP;
        if (!scols_table_new_column(grid, column->name, 0,
                                    column_is_text(column) ? 0 : SCOLS_FL_RIGHT))
            return -ENOMEM;
    }
    for (size_t row = 0; row < table->entry_count; row += table->column_count) {
        struct libscols_line *line = scols_table_new_line(grid, NULL);

        for (size_t i = 0; i < table->column_count; i++) {
            if (!can_measure(table->entries[row + i].text))
                return -ENOTSUP;
            if (!line || scols_line_set_data(line, i, table->entries[row + i].text))
                return -ENOMEM;
        }
    }
    return 0;
}

static void put_indented(FILE *out, const char *lines)
{
    while (*lines) {
        size_t length = strcspn(lines, "\n");
        size_t trimmed = length;

        while (trimmed > 0 && lines[trimmed - 1] == ' ')
            trimmed--;
        fprintf(out, "  %.*s\n", (int)trimmed, lines);
        lines += length + (lines[length] != '\0');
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
        put_indented(out, lines.bytes);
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

const struct table_style text_style = {print_document, {.rows = 15, .columns = 6}};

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
    .print_result = print_result,
    .print_comparison = print_comparison,
};
