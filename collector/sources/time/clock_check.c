#include "sources/time/clock_check.h"

#include <math.h>

#include "base/clock.h"

/* A running thread's clock moves only at the scheduler's ticks, and is not read at the very moment
 * of a sample. */
#define SLACK (20 * MILLISECOND)
#define DEVIATIONS 5
#define LARGE 1.1

/* The CPU time after which each begins anew. */
static const uint64_t window_ns[CHECK_WINDOWS] = {SECOND / 2, 60 * SECOND};

void clock_check_start(struct clock_check *check, uint64_t clock_ns)
{
    *check = (struct clock_check){.has_started = true, .clock_ns = clock_ns};
    for (int i = 0; i < CHECK_WINDOWS; i++)
        check->windows[i].start_ns = clock_ns;
}

void clock_check_add(struct clock_check *check, uint64_t samples)
{
    for (int i = 0; i < CHECK_WINDOWS; i++)
        check->windows[i].samples += samples;
}

/* The square root of a random count has a standard deviation of a half. */
static bool exceeds(double more, double fewer, double slack)
{
    return more > slack && sqrt(more - slack) - sqrt(fewer) > DEVIATIONS / 2.0;
}

struct discrepancy clock_check_compare(struct clock_check *check, uint64_t clock_ns,
                                       uint64_t period_ns)
{
    const double slack = (double)SLACK / (double)period_ns;
    struct discrepancy found = {0};

    if (!check->has_started)
        clock_check_start(check, clock_ns);
    if (clock_ns <= check->clock_ns)
        return found;
    found.used_ns = clock_ns - check->clock_ns;
    check->clock_ns = clock_ns;
    for (int i = 0; i < CHECK_WINDOWS; i++) {
        struct check_window *window = &check->windows[i];
        double due = (double)(clock_ns - window->start_ns) / (double)period_ns;
        double taken = (double)window->samples;
        bool is_short = exceeds(due, taken, slack), is_over = exceeds(taken, due * LARGE, slack);

        window->has_loss |= is_short || found.missing;
        if (is_short || (window->has_loss && due > taken + slack)) {
            uint64_t missing = (uint64_t)llround(due - taken);

            clock_check_add(check, missing);
            found.missing += missing;
            found.is_short |= is_short && due > taken * LARGE;
        }
        found.is_over |= is_over;
        if (is_over || clock_ns - window->start_ns >= window_ns[i])
            *window = (struct check_window){.start_ns = clock_ns};
    }
    return found;
}
