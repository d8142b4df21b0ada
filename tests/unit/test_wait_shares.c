/* Where in time the shares of sampled waits lie. */
#include "unit.h"

#include "base/clock.h"
#include "events/wait_shares.h"

#define STEPS 100
#define STEP_NS (40 * MILLISECOND)
#define WAITED_NS (STEP_NS / 2)

struct given {
    uint64_t in_step[STEPS];
    uint64_t of_socket;
};

static void note(void *context, const struct wait_place *place, struct wait_amounts amounts)
{
    struct given *given = context;

    if (!wait_amounts_ns(&amounts))
        return;
    assert_int_equal(amounts.to_ns - amounts.from_ns, STEP_NS);
    given->in_step[(amounts.from_ns - SECOND) / STEP_NS] += wait_amounts_ns(&amounts);
    given->of_socket += place && place->cause ? wait_amounts_ns(&amounts) : 0;
}

TEST(a_sample_that_is_long_by_chance_takes_no_time_away_from_other_moments)
{
    static char socket[] = "socket";
    struct wait_shares shares = {0};
    struct given given = {0};

    /* One sample weighs three times as much as all the others together. */
    for (uint64_t step = 0; step < STEPS; step++) {
        struct wait_amounts amounts = {
            {[ASLEEP_NS] = WAITED_NS}, SECOND + step * STEP_NS, SECOND + (step + 1) * STEP_NS};

        wait_shares_add(&shares, amounts);
        amounts.of[ASLEEP_NS] = step == 10 ? 3 * (STEPS - 1) : 1;
        wait_shares_sample(&shares, amounts,
                           &(struct wait_place){.cause = step == 10 ? socket : NULL}, 64);
    }
    wait_shares_settle(&shares, note, &given);
    assert_in_range(given.of_socket, STEPS * WAITED_NS * 3 / 4 - 1, STEPS * WAITED_NS * 3 / 4 + 1);
    for (int step = 0; step < STEPS; step++)
        assert_int_equal(given.in_step[step], WAITED_NS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_sample_that_is_long_by_chance_takes_no_time_away_from_other_moments),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
