/* The time that no other rule has claimed, by line, with the libraries that the line calls. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"
#include "explain/call_advice.h"
#include "explain/evidence.h"
#include "explain/search.h"
#include "explain/uses.h"

#define MOST 0.5
#define MUCH 0.25
#define NEARLY_ALL 0.9
#define C_CALLS_SHOWN 3

#define MANY_QUERIES 50
#define QUICK_QUERY_NS (2.0 * MILLISECOND) /* with all that an ORM does for it */
#define SLOW_QUERY_NS (5.0 * MILLISECOND)

static const char c_code[] = "C code that this line calls";
static const char for_many_queries[] = "If this runs in a loop, ask for all that it needs at once: "
                                       "with one query, or with executemany().";
static const char for_slow_queries[] =
    "Each query is slow in the database: read its plan, and give it an index.";

/* The path by which the finding's line has led to the charge. */
static const struct call_path *path_of(const struct charge *charge)
{
    const struct call_path *outer = charge->path->handler_caller;

    return outer && outer->known && outer->known->owns_handlers ? outer : charge->path;
}

static void find(struct search *search)
{
    FOR_EACH_CHARGE (search->charges)
        search_claim_time(search, charge, path_of(charge)->charged);
    FOR_EACH_LINE (search->charges) {
        struct score *score = search_score(search, line);

        score->evidence = line->function->covered_by;
        if (!score->evidence && score->weight >= search->least_ns)
            search_report(search, line, charges_share(search->charges, score->weight),
                          score->evidence = result_new());
    }
}

/* 3.11 calls most functions of C in a PRECALL. */
static bool is_call_of_c(const char *opcode)
{
    return (text_starts_with(opcode, "CALL") || text_starts_with(opcode, "PRECALL_") ||
            text_starts_with(opcode, "INSTRUMENTED_CALL")) &&
           !strstr(opcode, "CALL_PY");
}

/* A call of Python code, any call of C code, or another of the line's own opcodes. */
static struct use_name name_use(const struct charge *charge)
{
    const struct call_path *path = path_of(charge);
    const char *opcode = charge->row->key.detail;

    if (path->call) {
        const struct stack_frame *frame =
            path->known && path->known->owns_handlers ? path->callee : path->call->frame;

        return (struct use_name){frame->file, frame->function};
    }
    if (is_call_of_c(opcode))
        return (struct use_name){.function = c_code};
    return (struct use_name){.function = opcode[0] ? opcode : "the line itself, or C code"};
}

static struct use_name name_leaf(const struct charge *charge)
{
    const struct stack_frame *leaf = charge->leaf->frame;

    return path_of(charge)->call ? (struct use_name){leaf->file, leaf->function}
                                 : (struct use_name){0};
}

/* Whether `inner` is called by `use`, and has about the same time. */
static bool is_same_work(const struct use *use, const struct use *inner)
{
    const struct stack *stack = use->example->stack;

    while (stack && stack->frame->function != inner->name.function)
        stack = stack->caller;
    return stack && stack->depth > path_of(use->example)->call->depth &&
           fmin(use->ns, inner->ns) > NEARLY_ALL * fmax(use->ns, inner->ns);
}

static void print_python_call(FILE *out, const struct use *whole, const struct use *use)
{
    const struct charges *charges = whole->charges;
    const struct call_path *path = path_of(use->example);
    const struct line *callee = &charges->lines[path->call->frame->number];
    const struct use leaf = use_largest(whole, name_leaf, 0);
    struct use inner = use_deepest(whole, MOST);
    double starts = use_count(charges, USE_STARTS, callee, path->charged);
    double steps = use_count(charges, USE_RESUMES, callee, path->charged);

    if (path->known && path->known->owns_handlers) {
        starts = steps = 0;
        FOR_EACH_CHARGE (charges) {
            if (charge->path->handler == charge->stack && path_of(charge)->charged == path->charged)
                starts += (double)charge_value(charges, charge, USE_STARTS);
        }
    }
    use_print_calls(out, path->known && path->known->owns_handlers ? ", which makes " : ": ",
                    charges, steps > starts ? USE_RESUMES : USE_STARTS, fmax(starts, steps),
                    use->ns);
    fputc('.', out);
    if (use_part(&leaf) >= MUCH && (!inner.ns || inner.name.function == use->name.function))
        inner = leaf;
    if (!inner.name.function || inner.name.function == use->name.function)
        return;
    if (is_same_work(use, &inner)) {
        fputs(" Nearly all of that is in ", out);
        use_print_name(out, &inner);
    } else {
        fprintf(out, " Further down, %.0f%% of the line's time is in ", 100 * use_part(&inner));
        use_print_name(out, &inner);
    }
    fputc('.', out);
}

static struct key named(const char *name)
{
    return (struct key){.by = BY_DETAIL, .detail = name};
}

/* The line's own calls that start no Python frame, or else all queries beneath it, by name. */
static struct result *count_calls(const struct charges *charges, const struct line *line,
                                  bool of_queries)
{
    struct result *calls = result_new();
    struct strings python = {0};

    FOR_EACH_CHARGE (charges) {
        if (charge->stack->caller && charge->stack->caller->frame == line->frame)
            strings_insert(&python, charge->stack->frame->function);
    }
    FOR_EACH_CHARGE (charges) {
        const struct key key = named(charge->row->key.detail);

        if (charge->path->charged == line &&
            (of_queries ? call_advice_is_query(key.detail)
                        : charge_is_direct(charge) && !strings_contains(&python, key.detail)))
            evidence_add(calls, &key, USE_CALLS, charge_value(charges, charge, USE_CALLS));
    }
    strings_clear(&python);
    return calls;
}

/* Samples do not say which of a line's calls takes the time, so it names the most frequent. */
static const char *print_c_calls(FILE *out, const struct use *use, const struct line *line)
{
    struct result *calls = count_calls(use->charges, line, false);
    double total = (double)result_total(calls, USE_CALLS), most = 0;
    const char *advice = NULL;
    size_t shown = 0;

    for (size_t i = 0; i < result_row_count(calls); i++)
        most = fmax(most, (double)result_row(calls, i)->cells->value);
    for (size_t i = 0; i < result_row_count(calls); i++) {
        const struct row *row = result_row(calls, i);

        if ((double)row->cells->value < most / 10)
            continue;
        advice = advice ?: call_advice_of(row->key.detail);
        if (++shown <= C_CALLS_SHOWN + 1)
            fprintf(out, "%s" NAME, shown == 1 ? " (" : ", ",
                    shown <= C_CALLS_SHOWN ? row->key.detail : "...");
    }
    if (shown)
        fputc(')', out);
    use_print_calls(out, ": ", use->charges, USE_CALLS, total, use->ns);
    fputc('.', out);
    result_free(calls);
    return advice;
}

/* The finding's time in the lines that hand queries to the driver. */
static double time_in_queries(const struct use *whole)
{
    bool *sends = memory_alloc(whole->charges->line_count, sizeof(*sends));
    double ns = 0;

    FOR_EACH_CHARGE (whole->charges)
        sends[charge->leaf->frame->number] |= call_advice_is_query(charge->row->key.detail);
    FOR_EACH_CHARGE (whole->charges) {
        if (charge->claimant == whole->evidence && sends[charge->leaf->frame->number])
            ns += (double)charge->ns;
    }
    free(sends);
    return ns;
}

/* In a database that runs in the process, queries are CPU time. */
static const char *print_queries(FILE *out, const struct use *whole, const struct line *line)
{
    const struct charges *charges = whole->charges;
    struct result *calls = count_calls(charges, line, true);
    double queries = evidence_top_row(calls, USE_CALLS).part * evidence_sum(calls, USE_CALLS);
    double database_ns = queries > 0 ? time_in_queries(whole) : 0;

    result_free(calls);
    if (queries >= MANY_QUERIES && evidence_support(charges->result, USE_CALLS, queries) >= 1 &&
        whole->ns <= QUICK_QUERY_NS * queries) {
        fputs(" That is ", out);
        evidence_print_estimate(out, charges->result, USE_CALLS, queries, "", "round trips");
        fputs(" to the database.", out);
        return for_many_queries;
    }
    if (database_ns > MOST * whole->ns &&
        database_ns >= SLOW_QUERY_NS * evidence_at_most(charges->result, USE_CALLS, queries))
        return for_slow_queries;
    return NULL;
}

/* This needs no counts. The time of slow queries is all in the one function that calls the driver,
 * and that of quick ones is spread over the library. A server's are told apart by their waits. */
static const char *advice_of_query(const struct use *whole, const struct line *line)
{
    const struct use leaf = use_largest(whole, name_leaf, 0);

    if (line->calls.socket_waits > 0 || line->calls.await_ns > 0)
        return NULL;
    return use_part(&leaf) < MOST         ? for_many_queries
           : use_part(&leaf) > NEARLY_ALL ? for_slow_queries
                                          : NULL;
}

/* A known function's advice is for whoever calls its package, and not for that one's callers. */
static const char *advice_of_known(const struct use *whole, const struct call_path *path)
{
    const struct line *lines = whole->charges->lines;

    if (!path->known ||
        lines[path->callee->number].library != lines[path->call->frame->number].library)
        return NULL;
    return path->known->is_query ? advice_of_query(whole, path->charged) : path->known->advice;
}

static const char *describe(FILE *out, const struct charges *charges, struct finding *finding)
{
    const struct line *line = &charges->lines[finding->frame->number];
    const struct use whole = use_of_finding(charges, finding->evidence);
    const struct use use = use_largest(&whole, name_use, 0);
    const char *advice;
    double calls;

    use_print(out, &use, true);
    if (use.name.file) {
        print_python_call(out, &whole, &use);
        advice = advice_of_known(&whole, path_of(use.example));
    } else if (use.name.function == c_code) {
        advice = print_c_calls(out, &use, line);
    } else {
        advice = call_advice_of(use.name.function);
        if ((calls = use_count(charges, USE_STARTS, line, NULL)) > 1)
            use_print_calls(out, ", and its function has ", charges, USE_STARTS, calls, 0);
        fputc('.', out);
    }
    use_print_native(out, &whole);
    use_print_kernel(out, &whole);
    return print_queries(out, &whole, line) ?: use_part(&use) > MOST ? advice : NULL;
}

const struct rule rule_hot_line = {
    .kind = "hot_line",
    .set = "event.py_start,event.py_resume,event.call",
    .functions = call_advice_functions,
    .find = find,
    .describe = describe,
};
