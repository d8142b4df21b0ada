/* Specialized instructions that keep missing. Misses that are due to the state of a class or its
 * objects have one cure wherever they are, so they go to one line. */
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "explain/classes.h"
#include "explain/evidence.h"
#include "explain/search.h"
#include "model/kind.h"
#include "model/opcodes.h"

#define FAMILIES_LIMIT 64

static const struct count_cost costs[] = {
    {"spec.*.miss", 300}, {"spec.*.miss_reason.*", 0}, {"instance.lost_inline_values", 0}, {0}};

struct misses {
    const struct charges *charges;
    struct interner families;
    struct classes classes; /* by the index of the charge; only misses in the user's code */

    struct line_misses {
        uint64_t families; /* a bit for each that misses here */
        double ns;         /* in the opcodes of those */
        uint64_t all, due_to_classes;
        const char *class; /* to which most of the latter are due */
        uint64_t due_to_class;
    } *lines;
};

static struct line_misses *misses_at(const struct misses *misses, const struct charge *charge)
{
    return &misses->lines[charge->leaf->frame->number];
}

static struct class_row row_of(const struct misses *misses, const struct charge *charge,
                               uint64_t count)
{
    return (struct class_row){charge - misses->charges->items, count};
}

static void add_reason(struct misses *misses, const struct charge *charge, const char *reason,
                       uint64_t count)
{
    const char *class = classes_name_in_miss(charge->row->key.detail);
    struct line_misses *here = misses_at(misses, charge);

    if (!class || strcmp(reason, "another_type") == 0 || strcmp(reason, "other") == 0)
        return;
    if (charge_is_direct(charge))
        classes_add_miss(&misses->classes, class, row_of(misses, charge, count));
    here->due_to_classes += count;
    if (count > here->due_to_class) {
        here->class = class;
        here->due_to_class = count;
    }
}

static void add_count(struct misses *misses, const struct charge *charge, const struct cell *cell)
{
    struct line_misses *here = misses_at(misses, charge);
    struct name_parts parts;

    kind_split(charges_counter(misses->charges, cell), &parts);
    if (parts.kind == KIND_INSTANCE) {
        classes_add_loss(&misses->classes, charge->row->key.detail,
                         row_of(misses, charge, cell->value));
    } else if (parts.kind == KIND_MISS_REASON) {
        add_reason(misses, charge, parts.aspect, cell->value);
    } else {
        uint32_t family = interner_add(&misses->families, parts.subject, strlen(parts.subject));

        here->families |= family < FAMILIES_LIMIT ? 1ULL << family : 0;
        here->all += cell->value;
    }
}

/* A form's name starts with its family's. A sample without an opcode may be of any. */
static bool may_have_missed(const struct misses *misses, const struct charge *charge)
{
    const char *opcode = charge->row->key.detail;
    uint64_t families = misses_at(misses, charge)->families;

    for (uint32_t i = 0; i < FAMILIES_LIMIT && i < misses->families.count; i++) {
        if (families >> i & 1 &&
            (!opcode[0] || text_starts_with(opcode, misses->families.entries[i].bytes)))
            return true;
    }
    return false;
}

static void gather(struct search *search, struct misses *misses)
{
    FOR_EACH_CHARGE (search->charges) {
        search_add_costs(search, charge, charge->leaf);
        FOR_EACH_COUNT (search, charge)
            add_count(misses, charge, cell);
    }
    FOR_EACH_CHARGE (search->charges) {
        if (may_have_missed(misses, charge))
            misses_at(misses, charge)->ns += (double)charge->ns;
    }
}

/* NULL for a library's own misses, about which the user can do nothing. */
static struct line *line_at_fault(const struct misses *misses, const struct charge *charge)
{
    const struct line_misses *here = misses_at(misses, charge);

    if (!here->due_to_class || here->due_to_classes < here->all / 2)
        return charge_is_direct(charge) ? charge->leaf : NULL;

    struct class_counts class = classes_named(&misses->classes, here->class);
    struct class_row row = class.most_losses.count ? class.most_losses : class.most_misses;
    return row.count ? misses->charges->items[row.index].path->charged : NULL;
}

static void claim(struct search *search, const struct misses *misses, struct charge *charge)
{
    struct line *line = line_at_fault(misses, charge);

    if (!charge->path->known && may_have_missed(misses, charge) &&
        search_counts_explain(search, charge->leaf, misses_at(misses, charge)->ns))
        search_claim_time(search, charge, line);
    FOR_EACH_COUNT (search, charge) {
        bool is_loss = kind_of(charges_counter(search->charges, cell)) == KIND_INSTANCE;

        search_claim_count(search, charge, cell, is_loss ? charge->path->charged : line);
    }
}

static void find(struct search *search)
{
    struct misses misses = {.charges = search->charges};

    misses.lines = memory_alloc(search->charges->line_count, sizeof(*misses.lines));
    gather(search, &misses);
    FOR_EACH_CHARGE (search->charges)
        claim(search, &misses, charge);
    interner_clear(&misses.families);
    classes_release(&misses.classes);
    free(misses.lines);
    search_report_functions(search);
}

static const char *describe(FILE *out, const struct charges *charges, struct finding *finding)
{
    const struct result *evidence = finding->evidence;
    const char *counter = evidence_top_counter(evidence, "spec.*.miss_reason.*");
    const char *misses = evidence_top_counter(evidence, "spec.*.miss") ?: "";
    const char *lost = evidence_top_row(evidence, "instance.lost_inline_values").key->detail;
    const char *class = classes_name_in_miss(evidence_top_row(evidence, counter).key->detail);
    const struct miss_reason *reason =
        counter ? miss_reason_named(strrchr(counter, '.') + 1) : NULL;
    struct name_parts parts;

    (void)charges;
    kind_split(misses, &parts);
    evidence_print_estimate(out, evidence, misses, evidence_sum(evidence, "spec.*.miss"), "miss",
                            "misses");
    fprintf(out, ", most of them of " NAME, parts.subject);
    if (lost[0]) {
        fprintf(out, ": objects lose their inline values here, by setting " NAME ".", lost);
        return miss_reason_named("lost_inline_values")->advice;
    }
    if (reason)
        fprintf(out, ": %s", reason->cause);
    if (class)
        fprintf(out, " (as for " NAME ")", class);
    fputc('.', out);
    return reason ? reason->advice
                  : "An instruction is fast for one type or callee only. Group the work by type.";
}

const struct rule rule_specialization = {
    .kind = "specialization",
    .set = "instances,spec.*.miss,spec.*.miss_reason.*",
    .needs = "spec.LOAD_ATTR.miss",
    .is_upper_bound = true,
    .costs = costs,
    .find = find,
    .describe = describe,
};
