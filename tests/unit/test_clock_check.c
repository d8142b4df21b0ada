/* Which differences between samples and a clock are put down to chance. */
#include "unit.h"

#include <stdlib.h>

#include "base/clock.h"
#include "sources/time/clock_check.h"

#define PERIOD (5 * MILLISECOND)
#define HOUR 3600

struct verdicts {
    uint64_t samples; /* with the missing ones */
    unsigned shorts;
    unsigned overs;
};

/* A busy process in bursts of a tenth of a period, of which ticks hit `share` times their due. */
static struct verdicts run_for(struct clock_check *check, int seconds, double share)
{
    unsigned short seed[3] = {1, 2, 3};
    struct verdicts verdicts = {0};

    while (seconds--) {
        uint64_t samples = 0;
        struct discrepancy found;

        for (uint64_t burst = 0; burst < 10 * SECOND / PERIOD; burst++)
            samples += erand48(seed) < share / 10;
        clock_check_add(check, samples);
        found = clock_check_compare(check, check->clock_ns + SECOND, PERIOD);
        verdicts.samples += samples + found.missing;
        verdicts.shorts += found.is_short;
        verdicts.overs += found.is_over;
    }
    return verdicts;
}

TEST(chance_is_no_fault_and_hides_no_later_one)
{
    struct clock_check check;
    struct verdicts verdicts;

    clock_check_start(&check, SECOND);
    verdicts = run_for(&check, HOUR + 30, 1);
    assert_int_equal(verdicts.shorts + verdicts.overs, 0);
    assert_int_equal(run_for(&check, 1, 0.3).shorts, 1);
}

TEST(a_slight_steady_loss_is_made_up)
{
    struct clock_check check;
    struct verdicts verdicts;

    clock_check_start(&check, 0);
    verdicts = run_for(&check, 60, 0.85);
    assert_in_range(verdicts.samples * PERIOD, 60 * SECOND * 99 / 100, 60 * SECOND * 101 / 100);
    assert_true(verdicts.shorts > 0);
}

TEST(too_many_samples_are_noticed)
{
    struct clock_check check;

    clock_check_start(&check, 0);
    assert_true(run_for(&check, 60, 1.2).overs > 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(chance_is_no_fault_and_hides_no_later_one),
        cmocka_unit_test(a_slight_steady_loss_is_made_up),
        cmocka_unit_test(too_many_samples_are_noticed),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
