/* Results and comparisons as CSV. Each field but a line's last is printed with its comma. */
#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "present/format.h"
#include "present/formats/changes.h"
#include "present/formats/stack_text.h"

struct csv {
    FILE *out;
    unsigned by;
    struct stack_text stacks;
};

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
static void print_key(struct csv *csv, const struct key *key)
{
    for (const struct key_field *field = key_fields; field < key_fields + KEY_FIELDS; field++) {
        if (!(csv->by & field->by))
            continue;
        if (!key || !(key->by & field->by))
            putc(',', csv->out);
        else if (field->type == KEY_STACK)
            print_text(csv->out, stack_text_of(&csv->stacks, key->stack, STACK_TEXT_DEPTH));
        else if (field->type == KEY_TEXT)
            print_text(csv->out, key_text(key, field));
        else
            fprintf(csv->out, "%" PRId32 ",", key_number(key, field));
    }
}

static const char *boolean(bool value)
{
    return value ? "true" : "false";
}

/* All intervals have the columns of the header. */
static void print_line(struct csv *csv, const struct printing *printing, const struct key *key,
                       const char *counter, uint64_t count)
{
    const struct result *result = printing->result;
    uint64_t with_callees =
        key && result->with_callees ? result_value(result->with_callees, key, counter) : 0;
    FILE *out = csv->out;

    if (printing->intervals)
        fprintf(out, "%.3f,", printing->elapsed);
    print_key(csv, key);
    print_text(out, counter);
    fprintf(out, "%" PRIu64 "%s", count, printing->first_callees ? "," : "");
    if (printing->first_callees && with_callees)
        fprintf(out, "%" PRIu64, with_callees);
    if (printing->first_estimates)
        fprintf(out, ",%s", boolean(result_is_estimate(result, counter)));
    putc('\n', out);
}

/* The lines for what only called others, and counted nothing itself. */
static void print_callers(struct csv *csv, const struct printing *printing)
{
    const struct result *callers = printing->result->with_callees;

    for (size_t i = 0; callers && i < result_row_count(callers); i++) {
        const struct row *row = result_row(callers, i);

        for (const struct cell *cell = row->cells; cell < row->cells + row->cell_count; cell++) {
            const char *counter = result_counter(callers, cell->counter).name;

            if (!result_value(printing->result, &row->key, counter))
                print_line(csv, printing, &row->key, counter, 0);
        }
    }
}

/* A line for each counter of each row, and one with empty keys for its
 * unattributed rest, so that any sum over a counter's lines is its total. */
static int print_result(FILE *out, const struct printing *printing)
{
    const struct result *result = printing->result;
    struct csv csv = {.out = out, .by = printing->first_by};

    if (!printing->written) {
        fputs(printing->intervals ? "seconds," : "", out);
        print_key_header(out, csv.by);
        fprintf(out, "counter,count%s%s\n", printing->first_callees ? ",with_callees" : "",
                printing->first_estimates ? ",estimate" : "");
    }
    for (size_t i = 0; i < result_row_count(result); i++) {
        const struct row *row = result_row(result, i);

        for (const struct cell *cell = row->cells; cell < row->cells + row->cell_count; cell++)
            print_line(&csv, printing, &row->key, result_counter(result, cell->counter).name,
                       cell->value);
    }
    if (printing->first_callees && !printing->view->top)
        print_callers(&csv, printing);
    for (size_t i = 0; i < result_counter_count(result); i++) {
        struct counter counter = result_counter(result, i);

        if (counter.unattributed || !counter.total)
            print_line(&csv, printing, NULL, counter.name, counter.unattributed);
    }
    stack_text_release(&csv.stacks);
    return 0;
}

static bool has_estimates(const struct comparison *comparison)
{
    return comparison->base->estimated.count || comparison->head->estimated.count;
}

static void print_changes(struct csv *csv, const struct comparison *comparison,
                          const struct changes *changes)
{
    FILE *out = csv->out;

    for (size_t i = 0; i < changes_shown(comparison, changes); i++) {
        const struct change *change = &changes->items[i];

        if (comparison->by)
            print_text(out, change->key ? "row" : "total");
        print_key(csv, change->key);
        print_text(out, change->counter);
        fprintf(out, "%" PRIu64 ",%" PRIu64 ",", change->base, change->head);
        if (comparison->options->per)
            fprintf(out, "%.9Lg,%.9Lg,", change->before, change->after);
        change_print_difference(out, comparison, change);
        putc(',', out);
        change_print_percent(out, change, "");
        fprintf(out, ",%s,%s", change_verdict(change), boolean(change->fails));
        if (has_estimates(comparison))
            fprintf(out, ",%s", boolean(change->estimate));
        putc('\n', out);
    }
}

/* A last line, with the number of tests in place of both counts. */
static void print_gate(struct csv *csv, const struct comparison *comparison)
{
    const struct gate *gate = &comparison->gate;

    print_text(csv->out, "gate");
    print_key(csv, NULL);
    fprintf(csv->out, "%ss_compared,%zu,%zu,%s,,%s,%s%s\n", gate->unit, gate->compared,
            gate->compared, comparison->options->per ? ",," : "", gate_verdict(gate),
            boolean(gate->outcome != GATE_PASSED), has_estimates(comparison) ? ",false" : "");
}

static int print_comparison(FILE *out, const struct comparison *comparison)
{
    struct csv csv = {.out = out, .by = comparison->by};

    fputs(comparison->by ? "scope," : "", out);
    print_key_header(out, comparison->by);
    fprintf(out, "counter,base,head,%schange,percent,verdict,fails%s\n",
            comparison->options->per ? "base_rate,head_rate," : "",
            has_estimates(comparison) ? ",estimate" : "");
    print_changes(&csv, comparison, &comparison->totals);
    print_changes(&csv, comparison, &comparison->rows);
    if (comparison->options->gates && comparison->by && comparison->options->pairing &&
        comparison->options->pairing->sides[0].regions)
        print_gate(&csv, comparison);
    stack_text_release(&csv.stacks);
    return 0;
}

const struct format format_csv = {
    .name = "csv",
    .intervals = INTERVALS_APPENDED,
    .wants_top_rows = true,
    .callees = CALLEES_IF_REGROUPED,
    .print_result = print_result,
    .print_comparison = print_comparison,
};
