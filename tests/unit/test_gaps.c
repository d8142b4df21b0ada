/* What one interval's warnings leave to the next. */
#include "unit.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "sources/counts/gaps.h"

/* Returns the warnings of the interval after the next, as a string to free. */
static char *later_warnings(struct gaps *gaps)
{
    struct result *result = result_new();
    struct strings texts = {0};
    char *warnings;

    gaps_next_interval(gaps);
    gaps_next_interval(gaps);
    gaps_report(gaps, 0, result);
    for (size_t i = 0; i < result->problems.count; i++)
        strings_append(&texts, result->problems.items[i].text);
    warnings = strings_join(&texts, "\n");
    strings_clear(&texts);
    result_free(result);
    gaps_clear(gaps);
    return warnings;
}

TEST(only_lasting_gaps_are_told_again_with_all_their_processes)
{
    struct gaps gaps = {0};
    char *warnings;

    gaps_add(&gaps, GAP_UNREADABLE, 7);
    gaps_add_other(&gaps, PASSING, PROBLEM_MISSED_START, "passing");
    for (pid_t pid = 100; pid < 150; pid++)
        gaps_add_lasting(&gaps, GAP_UNREADABLE, pid);
    warnings = later_warnings(&gaps);
    assert_non_null(strstr(warnings, "50 processes (the first was 100) could not be read"));
    assert_null(strstr(warnings, "passing"));
    free(warnings);
}

TEST(lasting_warnings_without_room_are_still_admitted)
{
    struct gaps gaps = {0};
    char why[16], *warnings;

    for (int i = 0; i < 12; i++) {
        snprintf(why, sizeof(why), "lasting %d", i);
        gaps_add_other(&gaps, LASTING, PROBLEM_LEFT_OUT, why);
    }
    warnings = later_warnings(&gaps);
    assert_non_null(strstr(warnings, "lasting 0"));
    assert_non_null(strstr(warnings, "more was missed than is listed here"));
    free(warnings);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_lasting_gaps_are_told_again_with_all_their_processes),
        cmocka_unit_test(lasting_warnings_without_room_are_still_admitted),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
