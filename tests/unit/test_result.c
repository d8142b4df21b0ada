/* The parts of the result model that only a live collector reaches. */
#include "unit.h"

#include <errno.h>

#include "model/view.h"

#define CALL "event.call"

static const struct key f = {.by = BY_FUNCTION, .file = "a.py", .function = "f", .first_line = 1};
static const struct key g = {.by = BY_FUNCTION, .file = "a.py", .function = "g", .first_line = 5};

static struct result *calls(uint64_t total, uint64_t in_f, uint64_t in_g)
{
    struct result *result = result_new();

    assert_ok(result_add(result, CALL, total));
    assert_ok(result_add_row(result, &f, CALL, in_f));
    assert_ok(result_add_row(result, &g, CALL, in_g));
    return result;
}

static uint64_t calls_in(const struct result *result, const struct key *key)
{
    const struct row *row = result_find_row(result, key);
    size_t number;

    return row && result_find(result, CALL, &number) ? row_value(row, number) : 0;
}

TEST(a_baseline_is_subtracted_down_to_zero)
{
    struct result *now = calls(30, 20, 4);
    struct result *baseline = calls(12, 5, 6);
    struct result *viewed;

    assert_ok(result_add(now, "opcode.NOP", 3));
    assert_ok(result_add(baseline, "opcode.NOP", 4));
    assert_ok(result_add(baseline, "opcode.CALL", 4));
    result_subtract(now, baseline);
    viewed = view_apply(&(struct view){0}, now);

    assert_int_equal(result_counter_count(viewed), 1);
    assert_int_equal(result_total(viewed, CALL), 18);
    assert_int_equal(result_row_count(viewed), 1);
    assert_int_equal(calls_in(viewed, &f), 15);
    assert_int_equal(result_counter(viewed, 0).unattributed, 3);
    result_free(viewed);
    result_free(baseline);
    result_free(now);
}

TEST(rows_that_ran_ahead_of_their_total_are_trimmed)
{
    struct result *result = calls(10, 8, 4);
    struct result *viewed;

    viewed = view_apply(&(struct view){0}, result);
    assert_int_equal(result_total(viewed, CALL), 10);
    assert_int_equal(calls_in(viewed, &f) + calls_in(viewed, &g), 10);
    result_free(viewed);
    result_free(result);
}

TEST(an_overflow_changes_nothing)
{
    struct result *result = calls(UINT64_MAX, UINT64_MAX, 0);

    assert_int_equal(result_add(result, CALL, 1), -EOVERFLOW);
    assert_int_equal(result_add_row(result, &g, CALL, 1), -EOVERFLOW);
    assert_int_equal(result_total(result, CALL), UINT64_MAX);
    assert_int_equal(calls_in(result, &g), 0);
    result_free(result);
}

TEST(fields_outside_a_key_do_not_split_its_row)
{
    struct result *result = calls(3, 1, 0);
    struct key key = f;

    key.pid = 7;
    key.line = 2;
    key.detail = "ignored";
    assert_ok(result_add_row(result, &key, CALL, 1));
    assert_int_equal(result_row_count(result), 1);
    assert_string_equal(result_row(result, 0)->key.detail, "");

    key.by |= BY_PROCESS;
    assert_ok(result_add_row(result, &key, CALL, 1));
    assert_int_equal(result_row_count(result), 2);
    assert_int_equal(result->by, BY_FUNCTION | BY_PROCESS);
    result_free(result);
}

TEST(adding_counts_leaves_the_description_alone)
{
    struct result *sum = calls(1, 1, 0);
    struct result *process = calls(5, 2, 3);

    result_add_label(sum, "run=1");
    result_add_label(sum, "run=2");
    process->processes = 1;
    assert_ok(result_add_counts(sum, process));
    assert_int_equal(result_total(sum, CALL), 6);
    assert_int_equal(calls_in(sum, &f), 3);
    assert_int_equal(sum->processes, 0);
    assert_int_equal(sum->labels.count, 1);
    assert_string_equal(sum->labels.items[0], "run=2");
    result_free(process);
    result_free(sum);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_baseline_is_subtracted_down_to_zero),
        cmocka_unit_test(rows_that_ran_ahead_of_their_total_are_trimmed),
        cmocka_unit_test(an_overflow_changes_nothing),
        cmocka_unit_test(fields_outside_a_key_do_not_split_its_row),
        cmocka_unit_test(adding_counts_leaves_the_description_alone),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
