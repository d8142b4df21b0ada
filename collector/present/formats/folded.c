/* One counter as folded stacks, which flamegraph.pl, speedscope and others read. */
#include <inttypes.h>
#include <stdlib.h>

#include "model/kind.h"
#include "present/formats/profile.h"
#include "present/formats/stack_text.h"

/* A line must not end in a number before its count, or it is taken to have two counts. */
static void put_key_frame(FILE *out, const char **before, const struct key *key, unsigned bit)
{
    const char *inside = "";

    if (!(key->by & bit))
        return;
    fprintf(out, "%s%s (", *before, by_name(bit));
    for (const struct key_field *field = key_fields; field < key_fields + KEY_FIELDS; field++) {
        if (field->by != bit || (field->type == KEY_TEXT && !key_text(key, field)[0]))
            continue;
        fputs(inside, out);
        if (field->type == KEY_TEXT)
            stack_text_put_name(out, key_text(key, field));
        else
            fprintf(out, "%" PRId32, key_number(key, field));
        inside = " ";
    }
    putc(')', out);
    *before = ";";
}

/* The keys that hold a stack go around it, and the detail inside it. */
static void put_key(FILE *out, const struct printing *printing, const struct key *key,
                    struct stack_text *text)
{
    static const unsigned outer[] = {BY_CGROUP, BY_SCRIPT, BY_PROCESS, BY_THREAD, BY_REGION, 0};
    const char *before = "";

    for (const unsigned *bit = outer; *bit; bit++)
        put_key_frame(out, &before, key, *bit);
    if (printing->result->by & BY_CODE) {
        fputs(before, out);
        before = ";";
        if (key->stack)
            fputs(stack_text_of(text, key->stack, STACK_TEXT_DEPTH), out);
        else if (key->by & BY_PLACE)
            stack_text_put_frame(
                out, &(struct stack_frame){key->file, key->function, .line = key_line(key)});
        else
            fputs(profile_rest_name(printing), out);
    }
    if (key->detail[0] || !before[0])
        put_key_frame(out, &before, key, BY_DETAIL);
}

static void print_counter(FILE *out, const struct printing *printing, size_t number)
{
    const struct result *result = printing->result;
    uint64_t rest = result_counter(result, number).unattributed;
    struct stack_text text = {0};

    for (size_t i = 0; i < result_row_count(result); i++) {
        const struct row *row = result_row(result, i);

        if (!row_value(row, number))
            continue;
        put_key(out, printing, &row->key, &text);
        fprintf(out, " %" PRIu64 "\n", row_value(row, number));
    }
    if (rest)
        fprintf(out, "%s %" PRIu64 "\n", profile_rest_name(printing), rest);
    stack_text_release(&text);
}

static int print_result(FILE *out, const struct printing *printing)
{
    size_t *ranked = profile_rank_counters(printing->result);

    if (result_counter_count(printing->result))
        print_counter(out, printing, ranked[0]);
    free(ranked);
    return 0;
}

/* The format has no place for a name or a comment. */
static void warn(struct result *result)
{
    size_t *ranked = profile_rank_counters(result);
    size_t counted = 0;

    /* Whoever asks for time means all of it, rather than its parts. */
    for (size_t i = 0; i < result_counter_count(result); i++) {
        struct counter counter = result_counter(result, ranked[i]);

        counted += counter.total > 0 && (i == 0 || kind_of(counter.name) != KIND_TIME);
    }

    const char *name = counted ? result_counter(result, ranked[0]).name : NULL;
    if (name && counted > 1)
        result_warn(result, PROBLEM_OUTPUT_LIMIT,
                    "folded stacks hold one counter, and these are of %s; choose "
                    "another with -e",
                    name);
    if (name && result_is_estimate(result, name) && kind_of(name) != KIND_TIME)
        result_warn(result, PROBLEM_OUTPUT_LIMIT,
                    "%s is an estimate, which folded stacks cannot show", name);
    else if (name && result_is_estimate(result, name))
        result_warn(result, PROBLEM_OUTPUT_LIMIT,
                    "%s is an estimate from %" PRIu64 " samples, which folded stacks "
                    "cannot show",
                    name, result->samples);
    free(ranked);
}

const struct format format_folded = {
    .name = "folded",
    .wants_top_rows = true,
    .wants_stacks = true,
    .callees = CALLEES_NEVER,
    .warn = warn,
    .print_result = print_result,
};
