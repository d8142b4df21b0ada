/* Import statements, with the modules that they load. */
#include <string.h>

#include "base/text.h"
#include "explain/evidence.h"
#include "explain/search.h"

static const struct count_cost costs[] = {
    {"import.statements", 3000}, {"import.load_ns", 1}, {"import.loads", 0}, {0}};

static const struct known_function importlib[] = {
    {.file = "<frozen importlib.*", .function = "*"},
    {0},
};

static void find(struct search *search)
{
    FOR_EACH_CHARGE (search->charges) {
        const struct call_path *path = charge->path;
        /* As Python starts, the import system has no caller to charge. */
        bool is_loading = (path->known ?: path->charged->known) == importlib;

        if (is_loading || (!path->known && text_starts_with(charge->row->key.detail, "IMPORT_")))
            search_claim_time(search, charge, path->charged);
        search_claim_counts(search, charge, path->charged);
        /* What a module does as it loads is part of the import. */
        charge->are_counts_claimed |= is_loading;
    }
    search_report_functions(search);
}

static const char *describe(FILE *out, const struct charges *charges, struct finding *finding)
{
    const struct result *evidence = finding->evidence;
    const char *slowest = evidence_top_row(evidence, "import.load_ns").key->detail;
    bool at_top = strcmp(finding->frame->function, "<module>") == 0;
    double loads = evidence_sum(evidence, "import.loads");

    (void)charges;
    if (loads > 0) {
        evidence_print_number(out, loads, "module was looked for", "modules were looked for");
        if (slowest[0])
            fprintf(out, "; " NAME " took longest", slowest);
    } else if (evidence_print_count(out, evidence, "import.statements", "import statement",
                                    "import statements")) {
        fputs(" ran, and loaded nothing", out);
    } else {
        fputs("It is in import statements", out);
    }
    fputc('.', out);
    return at_top ? "Import what is seldom needed inside the functions that use it."
                  : "If this runs often, move the import to the top of the file.";
}

const struct rule rule_imports = {
    .kind = "imports",
    .set = "imports",
    .costs = costs,
    .functions = importlib,
    .find = find,
    .describe = describe,
};
