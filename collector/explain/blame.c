#include "explain/blame.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/hash.h"
#include "base/text.h"
#include "model/kind.h"

#define FAMILIES_LIMIT 64

/* Misses that are due to the state of a class or its objects have one cure, wherever they are. */
struct class_blame {
    struct favourite loser;  /* of inline values */
    struct favourite misser; /* in the user's code */
    UT_hash_handle hh;
};

static void favour(struct favourite *favourite, struct favourite rival)
{
    if (rival.weight > favourite->weight)
        *favourite = rival;
}

/* As Python starts, the import system has no caller to charge. */
static bool is_importing(const struct charge *charge)
{
    const struct errand *errand = charge->route->errand ?: charge->route->charged->errand;

    return errand && errand->cause == CAUSE_IMPORTS;
}

static bool is_in_users_code(const struct charge *charge)
{
    return charge->leaf == charge->route->charged;
}

/* Every sum makes a number, and nobody can avoid that. */
static bool is_number(const char *type)
{
    return strcmp(type, "int") == 0 || strcmp(type, "float") == 0;
}

static bool handles_exception(const char *opcode)
{
    static const char *const opcodes[] = {"RAISE_VARARGS",   "RERAISE",        "PUSH_EXC_INFO",
                                          "CHECK_EXC_MATCH", "CHECK_EG_MATCH", "POP_EXCEPT"};

    for (size_t i = 0; i < ARRAY_LENGTH(opcodes); i++) {
        if (strcmp(opcode, opcodes[i]) == 0)
            return true;
    }
    return false;
}

/* A form's name starts with its family's. A sample without an opcode may be of any. */
static bool may_have_missed(const struct inquiry *inquiry, const struct charge *charge)
{
    const char *opcode = charge->row->key.detail;
    uint64_t families = charge->leaf->families;

    for (uint32_t i = 0; i < FAMILIES_LIMIT && families >> i; i++) {
        if (families >> i & 1 &&
            (!opcode[0] || text_starts_with(opcode, inquiry->families.entries[i].bytes)))
            return true;
    }
    return false;
}

/* The name must last as long as the inquiry. NULL without memory. */
static struct class_blame *class_named(struct inquiry *inquiry, const char *name, size_t length)
{
    struct class_blame *class;

    HASH_FIND(hh, inquiry->classes, name, length, class);
    if (class || !(class = calloc(1, sizeof(*class))))
        return class;
    HASH_ADD_KEYPTR(hh, inquiry->classes, name, length, class);
    if (HASH_WAS_ADDED(class))
        return class;
    free(class);
    return NULL;
}

/* The detail is as in "Square.colour". */
static int note_loss(struct inquiry *inquiry, const struct charge *charge, uint64_t count)
{
    const char *detail = charge->row->key.detail, *dot = strrchr(detail, '.');
    struct class_blame *class = class_named(inquiry, detail, dot ? (size_t)(dot - detail) : 0);

    if (class)
        favour(&class->loser, (struct favourite){charge->route->charged, count});
    return class ? 0 : -ENOMEM;
}

/* The detail is as in "LOAD_ATTR_WITH_HINT Square". */
static int note_reason(struct inquiry *inquiry, const struct charge *charge, const char *reason,
                       uint64_t count)
{
    const char *blank = strchr(charge->row->key.detail, ' ');
    struct line *line = charge->leaf;
    struct class_blame *class;

    if (!blank || strcmp(reason, "another_type") == 0 || strcmp(reason, "other") == 0)
        return 0;
    if (!(class = class_named(inquiry, blank + 1, strlen(blank + 1))))
        return -ENOMEM;
    if (is_in_users_code(charge))
        favour(&class->misser, (struct favourite){line, count});
    line->class_misses += count;
    if (count > line->class_weight) {
        line->class = class;
        line->class_weight = count;
    }
    return 0;
}

static int note_misses(struct inquiry *inquiry, const struct charge *charge, const char *counter,
                       uint64_t count)
{
    struct name_parts parts;
    uint32_t family;

    kind_split(counter, &parts);
    if (parts.kind == KIND_INSTANCE)
        return note_loss(inquiry, charge, count);
    if (parts.kind == KIND_MISS_REASON)
        return note_reason(inquiry, charge, parts.aspect, count);
    if (interner_add(&inquiry->families, parts.subject, strlen(parts.subject), &family))
        return -ENOMEM;
    charge->leaf->families |= family < FAMILIES_LIMIT ? 1ULL << family : 0;
    charge->leaf->misses += count;
    return 0;
}

static int note_count(struct inquiry *inquiry, const struct charge *charge, const struct cell *cell)
{
    const struct clue *clue = inquiry->charges->clues[cell->counter];
    const char *counter = result_counter(inquiry->charges->result, cell->counter).name;
    struct line *charged = charge->route->charged;

    if (!clue || blame_count(inquiry, charge, cell).cause != clue->cause)
        return 0;
    (clue->cause == CAUSE_CLASS_CREATION ? charged : charge->leaf)
        ->accounts[clue->cause]
        .believable_ns += (double)cell->value * clue->most_ns;
    if (kind_of(counter) == KIND_EXCEPTION) {
        charged->starts_exceptions = true;
        favour(&charge->route->raiser, (struct favourite){charged, cell->value});
    }
    return clue->cause == CAUSE_SPECIALIZATION ? note_misses(inquiry, charge, counter, cell->value)
                                               : 0;
}

static void note_time(const struct inquiry *inquiry, const struct charge *charge)
{
    struct account *accounts = charge->leaf->accounts;
    double ns = (double)charge->ns;

    charge->route->total_ns += ns;
    accounts[CAUSE_EXCEPTIONS].suspect_ns += ns;
    accounts[CAUSE_ALLOCATION].suspect_ns += ns;
    accounts[CAUSE_RARE_EVENT].suspect_ns += ns;
    if (may_have_missed(inquiry, charge))
        accounts[CAUSE_SPECIALIZATION].suspect_ns += ns;
}

static bool explains(const struct line *line, enum cause cause)
{
    const struct account *account = &line->accounts[cause];

    return account->believable_ns > 0 && account->suspect_ns <= account->believable_ns;
}

/* Callees have the higher numbers. */
static void pass_outward(struct charges *charges)
{
    for (size_t i = charges->route_count; i--;) {
        const struct stack *stack = stacks_at(charges->stacks, i);
        const struct route *route = &charges->routes[i];
        struct line *line = &charges->lines[stack->frame->number];

        line->accounts[CAUSE_CLASS_CREATION].suspect_ns += route->total_ns;
        favour(&line->raiser, route->raiser);
        favour(&line->function->function_raiser, route->raiser);
        if (stack->caller) {
            charges->routes[stack->caller->number].total_ns += route->total_ns;
            favour(&charges->routes[stack->caller->number].raiser, route->raiser);
        }
    }
}

/* A class's body and its metaclass run under the line that makes it. */
static void pass_inward(struct charges *charges)
{
    for (size_t i = 0; i < charges->route_count; i++) {
        const struct stack *stack = stacks_at(charges->stacks, i);
        struct line *line = &charges->lines[stack->frame->number];
        struct line *outer =
            stack->caller ? charges->routes[stack->caller->number].class_maker : NULL;

        charges->routes[i].class_maker = explains(line, CAUSE_CLASS_CREATION) ? line : outer;
    }
}

int inquiry_hold(struct inquiry *inquiry)
{
    FOR_EACH_CHARGE (inquiry->charges) {
        FOR_EACH_CELL (charge->row) {
            if (note_count(inquiry, charge, cell))
                return -ENOMEM;
        }
    }
    FOR_EACH_CHARGE (inquiry->charges)
        note_time(inquiry, charge);
    pass_outward(inquiry->charges);
    pass_inward(inquiry->charges);
    return 0;
}

void inquiry_release(struct inquiry *inquiry)
{
    struct class_blame *class = inquiry->classes;

    HASH_CLEAR(hh, inquiry->classes);
    for (struct class_blame *next; class; class = next) {
        next = class->hh.next;
        free(class);
    }
    interner_clear(&inquiry->families);
}

/* An exception costs time in each frame that it crosses, and it is the fault of the first. */
static struct blame blame_raiser(const struct charge *charge, const struct favourite *raiser)
{
    struct line *charged = charge->route->charged;

    return (struct blame){CAUSE_EXCEPTIONS,
                          charged->starts_exceptions || !raiser->line ? charged : raiser->line};
}

static struct line *misser_of(const struct charge *charge)
{
    const struct line *line = charge->leaf;

    if (line->class && line->class_misses >= line->misses / 2)
        return line->class->loser.line ?: line->class->misser.line;
    return is_in_users_code(charge) ? charge->leaf : NULL;
}

struct blame blame_time(const struct inquiry *inquiry, const struct charge *charge)
{
    const struct route *route = charge->route;
    const char *opcode = charge->row->key.detail;
    const struct line *leaf = charge->leaf;

    if (is_importing(charge) || (!route->errand && text_starts_with(opcode, "IMPORT_")))
        return (struct blame){CAUSE_IMPORTS, route->charged};
    if (route->class_maker)
        return (struct blame){CAUSE_CLASS_CREATION, route->class_maker};
    if (route->errand)
        return (struct blame){route->errand->cause, route->charged};
    if (handles_exception(opcode))
        return blame_raiser(charge, &leaf->function->function_raiser);
    if (explains(leaf, CAUSE_EXCEPTIONS) && leaf->raiser.line)
        return blame_raiser(charge, &leaf->raiser);
    if (explains(leaf, CAUSE_RARE_EVENT))
        return (struct blame){CAUSE_RARE_EVENT, route->charged};
    if (explains(leaf, CAUSE_SPECIALIZATION) && may_have_missed(inquiry, charge) &&
        misser_of(charge))
        return (struct blame){CAUSE_SPECIALIZATION, misser_of(charge)};
    if (explains(leaf, CAUSE_ALLOCATION) && is_in_users_code(charge))
        return (struct blame){CAUSE_ALLOCATION, route->charged};
    return (struct blame){CAUSE_HOT_LINE, route->charged};
}

struct blame blame_count(const struct inquiry *inquiry, const struct charge *charge,
                         const struct cell *cell)
{
    const struct clue *clue = inquiry->charges->clues[cell->counter];
    enum kind kind = kind_of(result_counter(inquiry->charges->result, cell->counter).name);

    /* What a module does as it loads is part of the import. */
    if (!clue || (is_importing(charge) && clue->cause != CAUSE_IMPORTS && clue->cause != CAUSE_GC))
        return (struct blame){0};
    if (kind == KIND_ALLOC && (!is_in_users_code(charge) || is_number(charge->row->key.detail)))
        return (struct blame){0};
    /* Most of these are raised only because they are being counted. */
    if (strcmp(charge->row->key.detail, "GeneratorExit") == 0 && clue->cause == CAUSE_EXCEPTIONS)
        return (struct blame){0};
    if (kind == KIND_EVENT)
        return blame_raiser(charge, &charge->leaf->raiser);
    if (kind == KIND_SPEC || kind == KIND_MISS_REASON)
        return (struct blame){clue->cause, misser_of(charge)};
    return (struct blame){clue->cause, charge->route->charged};
}
