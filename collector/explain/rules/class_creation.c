/* Lines that make classes, with the class bodies and metaclasses that run under them. */
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "explain/evidence.h"
#include "explain/search.h"

#define FEW_CLASSES 2 /* of one statement: a dataclass with slots is made twice */

static const struct count_cost costs[] = {{"class.created", 500000}, {0}};

static const struct known_function factories[] = {
    {.file = "*/collections/__init__.py", .function = "namedtuple"},
    {.file = "*/dataclasses.py", .function = "_process_class"},
    {.file = "*/enum.py", .function = "Enum*.__new__"},
    {0},
};

static bool is_in_factory(const struct charge *charge)
{
    for (const struct known_function *one = factories; one->file; one++) {
        if (charge->path->known == one)
            return true;
    }
    return false;
}

/* For each stack, the innermost line whose classes can account for its time, or NULL. */
static struct line **find_creators(const struct search *search)
{
    const struct charges *charges = search->charges;
    struct line **creators = memory_alloc(charges->path_count, sizeof(struct line *));

    for (size_t i = 0; i < charges->path_count; i++) {
        const struct stack *stack = stacks_at(charges->stacks, i);
        struct line *line = &charges->lines[stack->frame->number];

        if (search_counts_explain(search, line, line->total_ns))
            creators[i] = line;
        else if (stack->caller)
            creators[i] = creators[stack->caller->number];
    }
    return creators;
}

static void find(struct search *search)
{
    struct line **creators;

    FOR_EACH_CHARGE (search->charges)
        search_add_costs(search, charge, charge->path->charged);
    creators = find_creators(search);
    FOR_EACH_CHARGE (search->charges) {
        search_claim_time(search, charge, creators[charge->stack->number]);
        if (is_in_factory(charge))
            search_claim_time(search, charge, charge->path->charged);
        search_claim_counts(search, charge, charge->path->charged);
    }
    free(creators);
    search_report_functions(search);
}

/* Whether classes were counted, and that line has made no more than one statement does. */
static bool makes_few(const struct charges *charges, const struct stack_frame *frame)
{
    const struct result *result = charges->result;
    double count = 0;

    FOR_EACH_CHARGE (charges) {
        if (charge->path->charged->frame == frame)
            count += (double)charge_value(charges, charge, "class.created");
    }
    if (result_is_estimate(result, "class.created"))
        return evidence_support(result, "class.created", count) < 1;
    return result_total(result, "class.created") && count <= FEW_CLASSES;
}

static const char *describe(FILE *out, const struct charges *charges, struct finding *finding)
{
    if (!evidence_print_count(out, finding->evidence, "class.created", "class", "classes"))
        fputs("Classes", out);
    fputs(" made here.", out);
    finding->is_startup |=
        strcmp(finding->frame->function, "<module>") == 0 && makes_few(charges, finding->frame);
    return finding->is_startup ? NULL : "Make the class once, at the top of the file, or cache it.";
}

const struct rule rule_class_creation = {
    .kind = "class_creation",
    .set = "classes",
    .needs = "class.created",
    .is_upper_bound = true,
    .costs = costs,
    .functions = factories,
    .find = find,
    .describe = describe,
};
