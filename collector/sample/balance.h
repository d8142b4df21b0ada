/* Checks a process's samples against its own CPU clock. */
#ifndef SAMPLE_BALANCE_H
#define SAMPLE_BALANCE_H

#include <stdbool.h>
#include <stdint.h>

/* A short window shows a sudden loss, and a long one a slight but steady one. */
#define BALANCE_WINDOWS 2

/* All zeros is one whose clock has not been read, and whose first check starts it. */
struct balance {
    bool has_started;
    uint64_t clock_ns; /* at the last check */
    struct balance_window {
        uint64_t start_ns;
        uint64_t samples;
        bool has_loss; /* so that no shortfall in it is put down to chance */
    } windows[BALANCE_WINDOWS];
};

/* What chance does not explain. */
struct imbalance {
    uint64_t used_ns; /* since the last check, sampled or not */
    uint64_t missing; /* samples, which the balance counts as taken from now on */
    bool is_short;    /* by more than a tenth */
    bool is_over;     /* likewise */
};

void balance_start(struct balance *balance, uint64_t clock_ns);
void balance_add(struct balance *balance, uint64_t samples);

/* Add the samples that were taken before `clock_ns` first. */
struct imbalance balance_check(struct balance *balance, uint64_t clock_ns, uint64_t period_ns);

#endif
