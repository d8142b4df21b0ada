#include "compare/gate.h"

#include <stdio.h>
#include <string.h>

#include "base/text.h"

static bool is_test(const char *region)
{
    return strstr(region, "::") && !text_ends_with(region, RUNS_FIXTURES);
}

/* Returns how many of them are unsteady. */
static size_t count_regions(const struct pairing *pairing, struct gate *gate)
{
    const struct result *regions = pairing->sides[HEAD].regions;
    bool tests = strings_find_value(&pairing->sides[HEAD].notes, "pytest");
    size_t unsteady = 0;

    gate->unit = tests ? "test" : "region";
    gate->compared = tests ? 0 : pairing->paired_count;
    for (size_t i = 0; i < result_row_count(regions); i++) {
        const struct key *key = &result_row(regions, i)->key;
        const struct allowance *allowance = allowances_of(&pairing->allowances, key->region);

        if (tests && (!is_test(key->region) || (allowance && allowance->kind == ALLOWANCE_MOVED)))
            continue;
        gate->compared += tests && result_find_row(pairing->sides[BASE].regions, key);
        unsteady += allowance && allowance->kind == ALLOWANCE_UNSTEADY;
    }
    return unsteady;
}

/* A gate that looked at nothing, or at a part of the tests, must not pass. */
static const char *find_obstacle(const struct gate_input *input, const struct gate *gate)
{
    const struct pairing *pairing = input->pairing;
    bool by_region = pairing && pairing->sides[HEAD].regions;

    if (input->disjoint)
        return "base and head have no counter in common to gate on; count both with the same -e";
    if (!by_region)
        return input->no_region ? "a side entered no region, so it counted nothing" : NULL;
    if (pairing_new_failure(pairing))
        return "a test fails in head that did not in base";
    if (runs_are_cut_short(&pairing->sides[HEAD]))
        return "head stopped before its last test";
    if (!result_row_count(pairing->sides[HEAD].regions) && !pairing->sides[HEAD].notes.count)
        return "head has no regions; count it with -e regions too, and with the pytest plugin";
    if (!gate->compared)
        return "base and head have no region in common; run the same tests, from the same folder";
    if (input->blind)
        return "-e, --file or --min-count leave nothing that could fail";
    return NULL;
}

struct gate gate_decide(const struct gate_input *input)
{
    struct gate gate = {.compared = input->counts, .unit = "count"};
    size_t unsteady = 0;
    char note[48] = "";
    const char *obstacle;

    if (input->pairing && input->pairing->sides[HEAD].regions)
        unsteady = count_regions(input->pairing, &gate);
    obstacle = find_obstacle(input, &gate);
    if (obstacle) {
        gate.outcome = GATE_UNDECIDED;
        snprintf(gate.words, sizeof(gate.words), "has no verdict: %s", obstacle);
        return gate;
    }
    gate.outcome = input->failures ? GATE_FAILED : GATE_PASSED;
    if (unsteady)
        snprintf(note, sizeof(note), ", %zu unsteady", unsteady);
    snprintf(gate.words, sizeof(gate.words), "%s at %g%%: %zu %s%s compared%s", gate_verdict(&gate),
             input->fail_over, gate.compared, gate.unit, gate.compared == 1 ? "" : "s", note);
    return gate;
}

const char *gate_verdict(const struct gate *gate)
{
    return gate->outcome == GATE_PASSED   ? "passed"
           : gate->outcome == GATE_FAILED ? "failed"
                                          : "none";
}
