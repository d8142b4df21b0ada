#include "format/csv.h"

#include <inttypes.h>
#include <string.h>

#include "base/text.h"

static void put_doubled(FILE *out, char character)
{
    putc(character, out);
    putc(character, out);
}

void csv_print_text(FILE *out, const char *text)
{
    const char *quote = strpbrk(text, "\",; ") ? "\"" : "";
    char first = text[strspn(text, " ")];

    /* A spreadsheet would run it as a formula; the apostrophe keeps it text. */
    fprintf(out, "%s%s", quote, first && strchr("=+-@", first) ? "'" : "");
    text_put_escaped(out, text, "\"", put_doubled);
    fprintf(out, "%s,", quote);
}

void csv_print_key_header(FILE *out, unsigned by)
{
    for (size_t i = 0; i < KEY_FIELDS; i++) {
        if (by & key_fields[i].by)
            csv_print_text(out, key_fields[i].name);
    }
}

void csv_print_key(FILE *out, unsigned by, const struct key *key)
{
    for (const struct key_field *field = key_fields; field < key_fields + KEY_FIELDS; field++) {
        if (!(by & field->by))
            continue;
        if (!key || !(key->by & field->by))
            putc(',', out);
        else if (field->type == KEY_TEXT)
            csv_print_text(out, key_text(key, field));
        else
            fprintf(out, "%" PRId32 ",", key_number(key, field));
    }
}

static void print_line(FILE *out, const struct csv_options *options, const struct key *key,
                       const char *counter, uint64_t count)
{
    if (options->elapsed)
        fprintf(out, "%.3f,", *options->elapsed);
    csv_print_key(out, options->by, key);
    csv_print_text(out, counter);
    fprintf(out, "%" PRIu64 "\n", count);
}

void csv_print_result(FILE *out, const struct result *result, const struct csv_options *options)
{
    if (options->header) {
        fputs(options->elapsed ? "seconds," : "", out);
        csv_print_key_header(out, options->by);
        fputs("counter,count\n", out);
    }
    for (size_t i = 0; i < result_row_count(result); i++) {
        const struct row *row = result_row(result, i);

        for (const struct cell *cell = row->cells; cell < row->cells + row->cell_count; cell++)
            print_line(out, options, &row->key, result_counter(result, cell->counter).name,
                       cell->value);
    }
    for (size_t i = 0; i < result_counter_count(result); i++) {
        struct counter counter = result_counter(result, i);

        if (counter.unattributed || !counter.total)
            print_line(out, options, NULL, counter.name, counter.unattributed);
    }
}
