/* Results and comparisons as CSV. Each field but a line's last is printed with its comma. */
#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "format/changes.h"
#include "format/format.h"

static void put_doubled(FILE *out, char character)
{
    putc(character, out);
    putc(character, out);
}

static void print_text(FILE *out, const char *text)
{
    const char *quote = strpbrk(text, "\",; ") ? "\"" : "";
    char first = text[strspn(text, " ")];

    /* A spreadsheet would run it as a formula; the apostrophe keeps it text. */
    fprintf(out, "%s%s", quote, first && strchr("=+-@", first) ? "'" : "");
    text_put_escaped(out, text, "\"", put_doubled);
    fprintf(out, "%s,", quote);
}

static void print_key_header(FILE *out, unsigned by)
{
    for (size_t i = 0; i < KEY_FIELDS; i++) {
        if (by & key_fields[i].by)
            print_text(out, key_fields[i].name);
    }
}

/* A NULL key leaves its fields empty. */
static void print_key(FILE *out, unsigned by, const struct key *key)
{
    for (const struct key_field *field = key_fields; field < key_fields + KEY_FIELDS; field++) {
        if (!(by & field->by))
            continue;
        if (!key || !(key->by & field->by))
            putc(',', out);
        else if (field->type == KEY_TEXT)
            print_text(out, key_text(key, field));
        else
            fprintf(out, "%" PRId32 ",", key_number(key, field));
    }
}

/* All intervals have the key columns of the header. */
static void print_line(FILE *out, const struct printing *printing, const struct key *key,
                       const char *counter, uint64_t count)
{
    if (printing->intervals)
        fprintf(out, "%.3f,", printing->elapsed);
    print_key(out, printing->first_by, key);
    print_text(out, counter);
    fprintf(out, "%" PRIu64 "\n", count);
}

/* A line for each counter of each row, and one with empty keys for its
 * unattributed rest, so that any sum over a counter's lines is its total. */
static int print_result(FILE *out, const struct printing *printing)
{
    const struct result *result = printing->result;

    if (!printing->written) {
        fputs(printing->intervals ? "seconds," : "", out);
        print_key_header(out, printing->first_by);
        fputs("counter,count\n", out);
    }
    for (size_t i = 0; i < result_row_count(result); i++) {
        const struct row *row = result_row(result, i);

        for (const struct cell *cell = row->cells; cell < row->cells + row->cell_count; cell++)
            print_line(out, printing, &row->key, result_counter(result, cell->counter).name,
                       cell->value);
    }
    for (size_t i = 0; i < result_counter_count(result); i++) {
        struct counter counter = result_counter(result, i);

        if (counter.unattributed || !counter.total)
            print_line(out, printing, NULL, counter.name, counter.unattributed);
    }
    return 0;
}

static void print_changes(FILE *out, const struct comparison *comparison,
                          const struct changes *changes)
{
    for (size_t i = 0; i < changes_shown(comparison, changes); i++) {
        const struct change *change = &changes->items[i];

        if (comparison->by)
            print_text(out, change->key ? "row" : "total");
        print_key(out, comparison->by, change->key);
        print_text(out, change->counter);
        fprintf(out, "%" PRIu64 ",%" PRIu64 ",", change->base, change->head);
        if (comparison->options->per)
            fprintf(out, "%.9Lg,%.9Lg,", change->before, change->after);
        change_print_difference(out, comparison, change);
        putc(',', out);
        change_print_percent(out, change, "");
        fprintf(out, ",%s,%s\n", change_verdict(change), change->fails ? "true" : "false");
    }
}

static int print_comparison(FILE *out, const struct comparison *comparison)
{
    fputs(comparison->by ? "scope," : "", out);
    print_key_header(out, comparison->by);
    fprintf(out, "counter,base,head,%schange,percent,verdict,fails\n",
            comparison->options->per ? "base_rate,head_rate," : "");
    print_changes(out, comparison, &comparison->totals);
    print_changes(out, comparison, &comparison->rows);
    return 0;
}

const struct format format_csv = {
    .name = "csv",
    .intervals = INTERVALS_APPENDED,
    .wants_top_rows = true,
    .print_result = print_result,
    .print_comparison = print_comparison,
};
