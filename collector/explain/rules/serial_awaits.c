/* A coroutine that awaits slow calls at several lines, one after another. Together they would take
 * only as long as the slowest, so the finding has the time of the others. */
#include <stdlib.h>

#include "base/memory.h"
#include "base/text.h"
#include "explain/delays.h"
#include "explain/evidence.h"
#include "explain/search.h"

#define LIKE_THE_SLOWEST 0.25

struct awaits {
    double ns; /* in slow calls at or under the line */

    /* These are kept at a function's first line. */
    const struct line *slowest;
    struct line *first;
};

/* The end of an `async with` has to follow its body. */
static bool is_slow_await(const struct charge *charge)
{
    const struct stack_frame *callee = charge->path->callee;

    return charge->wait.is_task && !(callee && text_ends_with(callee->function, "__aexit__")) &&
           !charge->wait.is_claimed && delay_is_call(charge) &&
           delays_are_slow_calls(charge->path->charged, true);
}

static void sum_lines(const struct charges *charges, struct awaits *awaits)
{
    double *path_ns = memory_alloc(charges->path_count, sizeof(*path_ns));

    FOR_EACH_CHARGE (charges)
        path_ns[charge->stack->number] += is_slow_await(charge) ? (double)charge->wait.ns : 0;
    for (size_t i = charges->path_count; i--;) {
        const struct stack *stack = stacks_at(charges->stacks, i);

        awaits[stack->frame->number].ns += path_ns[i];
        if (stack->caller)
            path_ns[stack->caller->number] += path_ns[i];
    }
    free(path_ns);
}

static bool is_one_of_several(const struct awaits *awaits, const struct line *line)
{
    const struct line *slowest = awaits[line->function->frame->number].slowest;

    return slowest && line->owner == OWNER_USER &&
           awaits[line->frame->number].ns > LIKE_THE_SLOWEST * awaits[slowest->frame->number].ns;
}

static void find_sequences(const struct charges *charges, struct awaits *awaits)
{
    FOR_EACH_LINE (charges) {
        struct awaits *function = &awaits[line->function->frame->number];

        if (awaits[line->frame->number].ns >
            (function->slowest ? awaits[function->slowest->frame->number].ns : 0))
            function->slowest = line;
    }
    FOR_EACH_LINE (charges) {
        struct awaits *function = &awaits[line->function->frame->number];

        if (is_one_of_several(awaits, line) &&
            (!function->first || line->frame->line < function->first->frame->line))
            function->first = line;
    }
}

static void find(struct search *search)
{
    const struct charges *charges = search->charges;
    struct awaits *awaits = memory_alloc(charges->line_count, sizeof(*awaits));
    struct line **blamed = memory_alloc(charges->path_count, sizeof(struct line *));

    sum_lines(charges, awaits);
    find_sequences(charges, awaits);
    for (size_t i = 0; i < charges->path_count; i++) {
        const struct stack *stack = stacks_at(charges->stacks, i);
        const struct line *line = &charges->lines[stack->frame->number];
        const struct awaits *function = &awaits[line->function->frame->number];

        if (stack->caller && blamed[stack->caller->number])
            blamed[i] = blamed[stack->caller->number];
        else if (is_one_of_several(awaits, line) && line != function->slowest)
            blamed[i] = function->first;
    }
    FOR_EACH_CHARGE (charges) {
        if (is_slow_await(charge))
            search_claim_wait(search, charge, blamed[charge->stack->number]);
    }
    search_report_lines(search, search->least_ns);
    free(blamed);
    free(awaits);
}

static const char *describe(FILE *out, const struct charges *charges, struct finding *finding)
{
    (void)charges, (void)finding;
    fputs("From here on, several lines each await a slow call. This is the time of all but the "
          "slowest.",
          out);
    return "If they do not depend on each other, start them together with asyncio.gather().";
}

const struct rule rule_serial_awaits = {
    .kind = "serial_awaits",
    .set = "tasks",
    .is_of_wall_time = true,
    .is_upper_bound = true,
    .find = find,
    .describe = describe,
};
