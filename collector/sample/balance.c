#include "sample/balance.h"

#include <math.h>

#include "base/clock.h"

/* A running thread's clock moves only at the scheduler's ticks, and is not read at the very moment
 * of a sample. */
#define SLACK (20 * MILLISECOND)
#define DEVIATIONS 5
#define LARGE 1.1

/* The CPU time after which each begins anew. */
static const uint64_t window_ns[BALANCE_WINDOWS] = {SECOND / 2, 60 * SECOND};

void balance_start(struct balance *balance, uint64_t clock_ns)
{
    *balance = (struct balance){.has_started = true, .clock_ns = clock_ns};
    for (int i = 0; i < BALANCE_WINDOWS; i++)
        balance->windows[i].start_ns = clock_ns;
}

void balance_add(struct balance *balance, uint64_t samples)
{
    for (int i = 0; i < BALANCE_WINDOWS; i++)
        balance->windows[i].samples += samples;
}

/* The square root of a random count has a standard deviation of a half. */
static bool exceeds(double more, double fewer, double slack)
{
    return more > slack && sqrt(more - slack) - sqrt(fewer) > DEVIATIONS / 2.0;
}

struct imbalance balance_check(struct balance *balance, uint64_t clock_ns, uint64_t period_ns)
{
    const double slack = (double)SLACK / (double)period_ns;
    struct imbalance found = {0};

    if (!balance->has_started)
        balance_start(balance, clock_ns);
    if (clock_ns <= balance->clock_ns)
        return found;
    found.used_ns = clock_ns - balance->clock_ns;
    balance->clock_ns = clock_ns;
    for (int i = 0; i < BALANCE_WINDOWS; i++) {
        struct balance_window *window = &balance->windows[i];
        double due = (double)(clock_ns - window->start_ns) / (double)period_ns;
        double taken = (double)window->samples;
        bool is_short = exceeds(due, taken, slack), is_over = exceeds(taken, due * LARGE, slack);

        window->has_loss |= is_short || found.missing;
        if (is_short || (window->has_loss && due > taken + slack)) {
            uint64_t missing = (uint64_t)llround(due - taken);

            balance_add(balance, missing);
            found.missing += missing;
            found.is_short |= is_short && due > taken * LARGE;
        }
        found.is_over |= is_over;
        if (is_over || clock_ns - window->start_ns >= window_ns[i])
            *window = (struct balance_window){.start_ns = clock_ns};
    }
    return found;
}
