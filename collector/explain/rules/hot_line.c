/* The time that no other rule has claimed, by line, with the libraries that the line calls. */
#include <string.h>

#include "base/text.h"
#include "explain/evidence.h"
#include "explain/search.h"
#include "model/kind.h"

#define SERVING "the server or the event loop itself", NULL

static const struct known_function functions[] = {
    {"*/socketserver.py", "*.serve_forever", SERVING},
    {"*/asyncio/*", "*run*", SERVING},
    {"*/uvicorn/*", "*", SERVING},
    {"*/gunicorn/*", "*", SERVING},
    {"*/re/_compiler.py", "compile", "compiling regular expressions",
     "Compile each pattern once, and keep it: re's own cache holds only 512."},
    {"*/copy.py", "deepcopy", "copy.deepcopy", "Copy only the parts that will change."},
    {"*/logging/__init__.py", "*", "logging", "Log less here, or at a level that is switched off."},
    {0},
};

static const struct known_function *function_named(const char *name)
{
    for (const struct known_function *one = functions; one->file; one++) {
        if (strcmp(one->name, name) == 0)
            return one;
    }
    return NULL;
}

static void find(struct search *search)
{
    FOR_EACH_CHARGE (search->charges)
        search_claim_time(search, charge, charge->path->charged);
    FOR_EACH_LINE (search->charges) {
        struct score *score = search_score(search, line);
        double share = charges_share(search->charges, score->weight);

        score->evidence = line->function->covered_by;
        if (!score->evidence && score->weight >= search->least_ns) {
            score->evidence = result_new();
            search_report(search, line, share, score->evidence)->lacks_cause =
                line->owner != OWNER_USER;
        }
    }
}

/* 3.11 calls most functions of C in a PRECALL. */
static bool is_call_of_c(const char *opcode)
{
    return (text_starts_with(opcode, "CALL") || text_starts_with(opcode, "PRECALL_")) &&
           !strstr(opcode, "CALL_PY");
}

static const char *describe(FILE *out, const struct charges *charges, struct finding *finding)
{
    struct top_row use = evidence_top_row(finding->evidence, KIND_CPU_TIME);
    const struct known_function *known =
        use.key->file[0] ? NULL : function_named(use.key->function);
    const char *library = owner_library_part(use.key->file), *opcode = use.key->detail;

    (void)charges;
    if (is_call_of_c(opcode))
        fprintf(out, "%.0f%% of it is in C code that this line calls", 100 * use.part);
    else if (use.key->function[0] || opcode[0])
        fprintf(out, "%.0f%% of it is in " NAME "%s", 100 * use.part, use.key->function, opcode);
    else
        fputs("It is in the line itself, or in C code that it calls", out);
    if (library)
        fprintf(out, " (" NAME ")", library + 1);
    fputc('.', out);
    if (known && known->advice)
        return known->advice;
    if (known || (use.key->function[0] && finding->lacks_cause)) {
        finding->lacks_cause = true;
        return "This is a library's own work.";
    }
    if (use.key->function[0])
        return "Call it less often, or give it less to do. To look inside, give --charge-to for "
               "its files and again for yours.";
    if (use.part > 0.5 && strcmp(opcode, "CONTAINS_OP") == 0)
        return "If this searches a list, keep a set or a dict for it.";
    finding->lacks_cause = true;
    return "Run this line less often, or give it less to do.";
}

const struct rule rule_hot_line = {
    .kind = "hot_line",
    .set = "time",
    .functions = functions,
    .find = find,
    .describe = describe,
};
