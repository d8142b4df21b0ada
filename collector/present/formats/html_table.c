/* One table of the page. */
#include "present/formats/html_parts.h"

#include <math.h>
#include <string.h>

#include "base/text.h"

static const char *const column_classes[] = {
    [COLUMN_TEXT] = "text",       [COLUMN_CODE] = "code",     [COLUMN_PATH] = "path",
    [COLUMN_VERDICT] = "verdict", [COLUMN_HIDDEN] = "unseen", [COLUMN_LINE] = "line",
    [COLUMN_NUMBER] = "number",   [COLUMN_BAR] = "bar",       [COLUMN_RATE] = "bar",
    [COLUMN_HEAT] = "heat",       [COLUMN_PROSE] = "prose",
};

static void put_entity(FILE *out, char character)
{
    fprintf(out, "&#%d;", character);
}

void html_put(FILE *out, const char *before, const char *text, const char *after)
{
    fputs(before, out);
    text_put_escaped(out, text, "<>&\"'", put_entity);
    fputs(after, out);
}

static const struct column *column_of(const struct table *table, size_t entry)
{
    return &table->columns[entry % table->column_count];
}

/* The largest value in one column, or in all shaded ones, which share a scale. */
static double largest(const struct table *table, size_t column)
{
    bool shaded = table->columns[column].type == COLUMN_HEAT;
    double most = 0;

    for (size_t i = shaded ? 0 : column; i < table->entry_count;
         i += shaded ? 1 : table->column_count) {
        if (!shaded || column_of(table, i)->type == COLUMN_HEAT)
            most = fmax(most, fabs(table->entries[i].value));
    }
    return most;
}

static double fill_of(enum column_type type, double value, double most)
{
    if (!(most > 0) || !isfinite(most))
        return 0;
    if (type == COLUMN_HEAT)
        return pow(value / most, 0.25); /* counts span many decades */
    return type == COLUMN_BAR ? fabs(value) / most : value;
}

static const char *extra_class(const struct column *column, const struct entry *entry)
{
    if (column->type == COLUMN_VERDICT && entry->text[0])
        return strcmp(entry->text, "worse") == 0 ? " worse" : " better";
    if (column_is_text(column))
        return "";
    if (strchr(entry->text, '~'))
        return " estimate";
    return entry->value == 0 ? " zero" : "";
}

static void print_entry(FILE *out, const struct column *column, const struct entry *entry,
                        double most)
{
    if (!entry->text[0] && !column_is_text(column)) { /* as most of a listing's are */
        fputs("<td></td>", out);
        return;
    }
    fprintf(out, "<td class=\"%s%s\"", column_classes[column->type], extra_class(column, entry));
    if (!isnan(entry->value)) {
        fprintf(out, " data-value=\"%.15g\"", fmin(entry->value, 1e300));
        if (column->type >= COLUMN_BAR && entry->value != 0)
            fprintf(out, " style=\"--fill:%.3f\"", fill_of(column->type, entry->value, most));
    }
    html_put(out, ">", entry->text, "</td>");
}

/* Marks the lines that a listing leaves out between two others. */
static void print_gap(FILE *out, const struct table *table, double before, double after)
{
    double count = after - before - 1;

    if (count > 0)
        fprintf(out, "<tr class=\"gap\"><td colspan=\"%zu\">%.0f line%s left out</td></tr>\n",
                table->column_count - 1, count, count == 1 ? "" : "s");
}

static void print_rows(FILE *out, const struct table *table, const double most[])
{
    size_t width = table->column_count;
    double last_line = 0;

    for (size_t first = 0; first < table->entry_count; first += width) {
        const struct entry *row = &table->entries[first];

        for (size_t i = 0; i < width; i++) {
            if (table->columns[i].type == COLUMN_LINE) {
                print_gap(out, table, last_line, row[i].value);
                last_line = row[i].value;
            }
        }
        fputs("<tr>", out);
        for (size_t i = 0; i < width; i++)
            print_entry(out, &table->columns[i], &row[i], most[i]);
        fputs("</tr>\n", out);
    }
    print_gap(out, table, last_line, table->line_count + 1);
}

void html_print_table(FILE *out, const struct table *table)
{
    size_t width = table->column_count;
    double most[width];

    if (table->chapter == CHAPTER_SOURCE)
        fprintf(out, "<div class=\"listing\" data-lines=\"%d\">", table->line_count);
    else
        fprintf(out, "<div class=\"%s\">",
                table->columns[width - 1].type == COLUMN_HEAT ? "map" : "grid");
    fputs("<table>\n<thead><tr>", out);
    for (size_t i = 0; i < width; i++) {
        most[i] = largest(table, i);
        fprintf(out, "<th class=\"%s\" scope=\"col\">", column_classes[table->columns[i].type]);
        html_put(out, "<span>", table->columns[i].name, "</span></th>");
    }
    fputs("</tr></thead>\n<tbody>\n", out);
    print_rows(out, table, most);
    fputs("</tbody></table></div>\n", out);
}
