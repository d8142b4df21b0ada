/* Import statements. Those that load modules do so once, and are all one finding of start-up. */
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "explain/evidence.h"
#include "explain/search.h"
#include "explain/uses.h"

#define MUCH 0.25
#define MOST 0.5

static const struct count_cost costs[] = {
    {"import.statements", 3000}, {"import.load_ns", 1}, {"import.loads", 0}, {0}};

struct imports {
    double ns, loading_ns;
    double own_startup_ns; /* that is no import, in a module of the user's that is being loaded */
};

static bool is_import(const struct charge *charge)
{
    return charge->path->is_importing ||
           (!charge->path->known && text_starts_with(charge->row->key.detail, "IMPORT_"));
}

static struct imports *sum_lines(const struct charges *charges)
{
    struct imports *lines = memory_alloc(charges->line_count, sizeof(*lines));

    FOR_EACH_CHARGE (charges) {
        struct imports *line = &lines[charge->path->charged->frame->number];
        double ns = (double)charge->ns;

        line->ns += is_import(charge) ? ns : 0;
        if (charge->path->is_startup)
            *(is_import(charge) ? &line->loading_ns : &line->own_startup_ns) += ns;
    }
    return lines;
}

/* The import system's own lines are charged as Python starts, when it has no caller. */
static bool is_startup(const struct line *line, const struct imports *sums)
{
    return sums->loading_ns + sums->own_startup_ns > MUCH * sums->ns ||
           strcmp(line->frame->function, "<module>") == 0 ||
           text_starts_with(line->frame->file, "<frozen ");
}

/* Takes the weight of those lines, so that they are not reported with their functions. */
static void report_startup(struct search *search, const struct imports *lines)
{
    struct line *heaviest = NULL;
    struct result *evidence = NULL;
    double ns = 0;

    FOR_EACH_LINE (search->charges) {
        if (is_startup(line, &lines[line->frame->number])) {
            ns += search_score(search, line)->weight;
            heaviest = search_heavier(search, heaviest, line);
        }
    }
    if (ns >= search->least_ns)
        search_report(search, heaviest, charges_share(search->charges, ns), evidence = result_new())
            ->is_startup = true;
    FOR_EACH_LINE (search->charges) {
        if (is_startup(line, &lines[line->frame->number]))
            *search_score(search, line) = (struct score){.evidence = evidence};
    }
}

static void find(struct search *search)
{
    struct imports *lines = sum_lines(search->charges);

    FOR_EACH_CHARGE (search->charges) {
        const struct call_path *path = charge->path;
        /* What a module does as it loads is part of the import, unless it is a finding itself. */
        bool is_minor = path->is_startup &&
                        lines[path->charged->frame->number].own_startup_ns < search->least_ns;

        if (is_import(charge) || is_minor)
            search_claim_time(search, charge, path->charged);
        search_claim_counts(search, charge, path->charged);
        charge->are_counts_claimed |= path->is_importing || is_minor;
    }
    report_startup(search, lines);
    search_report_functions(search);
    free(lines);
}

/* The module that the charged line asks for. */
static struct use_name name_module(const struct charge *charge)
{
    const struct call_path *path = charge->path;
    const struct stack_frame *module = NULL;

    for (const struct stack *stack = charge->stack; stack && stack->frame != path->charged->frame;
         stack = stack->caller)
        module = strcmp(stack->frame->function, "<module>") == 0 ? stack->frame : module;
    return (struct use_name){.function = module ? module->file : NULL};
}

static struct use_name name_compiler(const struct charge *charge)
{
    const struct stack *caller = charge->stack->caller;
    bool compiles = caller && text_ends_with(caller->frame->function, "source_to_code");

    return (struct use_name){.function = compiles ? "compiling" : NULL};
}

static bool is_import_at_top(const struct call_path *path)
{
    return path->charged->owner == OWNER_USER &&
           strcmp(path->charged->frame->function, "<module>") == 0 &&
           text_starts_with(path->callee->file, "<frozen importlib");
}

static const char *describe_startup(FILE *out, const struct charges *charges,
                                    const struct finding *finding)
{
    const struct use whole = use_of_finding(charges, finding->evidence);
    const struct use module = use_largest(&whole, name_module, 0);
    const struct use compiler = use_largest(&whole, name_compiler, 0);
    double loads = evidence_sum(finding->evidence, "import.loads");

    if (loads > 0)
        evidence_print_number(out, loads, "module was loaded.", "modules were loaded.");
    else
        fputs("Modules were loaded.", out);
    if (use_part(&compiler) > MOST) {
        fprintf(out, " %.0f%% of it is in compiling them.", 100 * use_part(&compiler));
        return "Let Python keep .pyc files, or make them with `python -m compileall`.";
    }
    if (use_part(&module) < MUCH)
        return NULL;

    const char *library = owner_library_part(module.name.function);
    fprintf(out, " %.0f%% of it is for " NAME ".", 100 * use_part(&module),
            library ? library + 1 : module.name.function);
    return is_import_at_top(module.example->path)
               ? "If not every run needs that, import it inside the functions that use it."
               : NULL;
}

static const char *describe(FILE *out, const struct charges *charges, struct finding *finding)
{
    const struct result *evidence = finding->evidence;

    if (finding->is_startup)
        return describe_startup(out, charges, finding);
    if (evidence_print_count(out, evidence, "import.loads", "search", "searches")) {
        fputs(" found no module to load.", out);
        return "Try the import once, at the top of the file, and remember that it failed.";
    }
    if (evidence_print_count(out, evidence, "import.statements", "import statement",
                             "import statements"))
        fputs(" ran, and loaded nothing.", out);
    else
        fputs("It is in import statements.", out);
    return "If this runs often, move the import to the top of the file.";
}

const struct rule rule_imports = {
    .kind = "imports",
    .set = "imports",
    .costs = costs,
    .find = find,
    .describe = describe,
};
