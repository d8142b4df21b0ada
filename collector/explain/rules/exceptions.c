/* An exception costs time in each frame that it crosses, and it is the fault of the first. */
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/memory.h"
#include "explain/evidence.h"
#include "explain/search.h"
#include "model/kind.h"

static const struct count_cost costs[] = {{"exception.origin", 3000}, {"event.raise", 1000}, {0}};

/* The first line with the highest count so far. */
struct top_line {
    struct line *line;
    uint64_t count;
};

static void keep_higher(struct top_line *top, struct top_line other)
{
    if (other.count > top->count)
        *top = other;
}

/* One for each line. */
struct origins {
    struct top_line of_line;     /* where most of the exceptions that cross it start */
    struct top_line of_function; /* likewise, for all of the function whose first line it is */
    bool start_here;
};

/* Most GeneratorExits are raised only because they are being counted. */
static bool is_evidence(const struct charge *charge)
{
    return strcmp(charge->row->key.detail, "GeneratorExit") != 0;
}

static bool is_origin(const struct search *search, const struct cell *cell)
{
    return kind_of(charges_counter(search->charges, cell)) == KIND_EXCEPTION;
}

static bool handles_exception(const char *opcode)
{
    static const char *const opcodes[] = {"RAISE_VARARGS",        "RERAISE",        "PUSH_EXC_INFO",
                                          "CHECK_EXC_MATCH",      "CHECK_EG_MATCH", "POP_EXCEPT",
                                          "JUMP_IF_NOT_EXC_MATCH"};

    for (size_t i = 0; i < ARRAY_LENGTH(opcodes); i++) {
        if (strcmp(opcode, opcodes[i]) == 0)
            return true;
    }
    return false;
}

static void find_origins(struct search *search, struct origins *origins)
{
    const struct charges *charges = search->charges;
    struct top_line *of_stack = memory_alloc(charges->path_count, sizeof(*of_stack));

    FOR_EACH_CHARGE (charges) {
        struct line *charged = charge->path->charged;

        if (!is_evidence(charge))
            continue;
        search_add_costs(search, charge, charge->leaf);
        FOR_EACH_COUNT (search, charge) {
            if (is_origin(search, cell)) {
                origins[charged->frame->number].start_here = true;
                keep_higher(&of_stack[charge->stack->number],
                            (struct top_line){charged, cell->value});
            }
        }
    }
    /* Callees have the higher numbers. */
    for (size_t i = charges->path_count; i--;) {
        const struct stack *stack = stacks_at(charges->stacks, i);
        const struct line *function = charges->lines[stack->frame->number].function;

        keep_higher(&origins[stack->frame->number].of_line, of_stack[i]);
        keep_higher(&origins[function->frame->number].of_function, of_stack[i]);
        if (stack->caller)
            keep_higher(&of_stack[stack->caller->number], of_stack[i]);
    }
    free(of_stack);
}

static void claim(struct search *search, const struct origins *origins, struct charge *charge)
{
    struct line *charged = charge->path->charged;
    struct line *origin = origins[charge->leaf->frame->number].of_line.line;
    struct line *handled = origins[charge->leaf->function->frame->number].of_function.line;
    bool is_explained = origin && search_counts_explain_leaf(search, charge);

    if (origins[charged->frame->number].start_here)
        origin = handled = charged;
    if (!charge->path->known && handles_exception(charge->row->key.detail))
        search_claim_time(search, charge, handled ?: charged);
    else if (is_explained)
        search_claim_time(search, charge, origin);
    FOR_EACH_COUNT (search, charge) {
        if (is_evidence(charge))
            search_claim_count(search, charge, cell,
                               origin && !is_origin(search, cell) ? origin : charged);
    }
}

static void find(struct search *search)
{
    struct origins *origins = memory_alloc(search->charges->line_count, sizeof(*origins));

    find_origins(search, origins);
    FOR_EACH_CHARGE (search->charges)
        claim(search, origins, charge);
    free(origins);
    search_report_functions(search);
}

/* An exception is raised anew in each frame that it reaches. */
static bool stay_in_library(const struct charges *charges, const struct finding *finding)
{
    const struct line *function = charges->lines[finding->frame->number].function;
    double here = 0, beneath = 0;

    FOR_EACH_CHARGE (charges) {
        if (charge->path->charged->function == function)
            *(charge_is_direct(charge) ? &here : &beneath) +=
                (double)charge_value(charges, charge, "event.raise");
    }
    return beneath > 0 && here < evidence_sum(finding->evidence, "exception.origin") / 2;
}

static const char *describe(FILE *out, const struct charges *charges, struct finding *finding)
{
    static const struct {
        const char *type, *advice;
    } cures[] = {
        {"KeyError", "Test for the key instead of catching this, with dict.get() or `in`."},
        {"AttributeError", "Give getattr() a default instead of catching this."},
        {"StopIteration", "Give next() a default instead of catching this."},
    };
    struct top_row top = evidence_top_row(finding->evidence, "exception.origin");

    if (evidence_print_count(out, finding->evidence, "exception.origin", "exception", "exceptions"))
        fputs(" started at or under this line.", out);
    else
        fputs("Exceptions are raised or handled here.", out);
    if (stay_in_library(charges, finding)) {
        fputs(" The library that it calls catches most of them itself.", out);
        return NULL;
    }
    for (size_t i = 0; top.part > 0.5 && i < ARRAY_LENGTH(cures); i++) {
        if (strcmp(top.key->detail, cures[i].type) == 0)
            return cures[i].advice;
    }
    return "Test for the usual case instead of catching it.";
}

const struct rule rule_exceptions = {
    .kind = "exceptions",
    .set = "exception.origin,event.raise",
    .needs = "exception.origin",
    .is_upper_bound = true,
    .costs = costs,
    .find = find,
    .describe = describe,
};
