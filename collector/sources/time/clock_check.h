/* Checks a process's samples against its own CPU clock. */
#ifndef SOURCES_TIME_CLOCK_CHECK_H
#define SOURCES_TIME_CLOCK_CHECK_H

#include <stdbool.h>
#include <stdint.h>

/* A short window shows a sudden loss, and a long one a slight but steady one. */
#define CHECK_WINDOWS 2

/* All zeros is one whose clock has not been read, and whose first check starts it. */
struct clock_check {
    bool has_started;
    uint64_t clock_ns; /* at the last check */
    struct check_window {
        uint64_t start_ns;
        uint64_t samples;
        bool has_loss; /* so that no shortfall in it is put down to chance */
    } windows[CHECK_WINDOWS];
};

/* What chance does not explain. */
struct discrepancy {
    uint64_t used_ns; /* since the last check, sampled or not */
    uint64_t missing; /* samples, which the check counts as taken from now on */
    bool is_short;    /* by more than a tenth */
    bool is_over;     /* likewise */
};

void clock_check_start(struct clock_check *check, uint64_t clock_ns);
void clock_check_add(struct clock_check *check, uint64_t samples);

/* Add the samples that were taken before `clock_ns` first. */
struct discrepancy clock_check_compare(struct clock_check *check, uint64_t clock_ns,
                                       uint64_t period_ns);

#endif
