/* Work that no line of the user's has asked for, as one finding for each package or C library. */
#include <stdlib.h>
#include <string.h>

#include "base/interner.h"
#include "base/memory.h"
#include "explain/evidence.h"
#include "explain/search.h"
#include "explain/uses.h"

#define FUNCTIONS_SHOWN 3
#define LEAST_PART_SHOWN 0.05

struct library {
    double ns;
    struct line *heaviest;
    struct result *evidence;
};

static void find(struct search *search)
{
    const struct charges *charges = search->charges;
    struct library *libraries = memory_alloc(charges->line_count, sizeof(*libraries));

    FOR_EACH_CHARGE (charges) {
        struct line *line = charge->path->charged;

        if (line->library && !line->function->covered_by)
            search_claim_time(search, charge, line);
    }
    FOR_EACH_LINE (charges) {
        struct library *library = &libraries[line->library ? line->library->frame->number : 0];

        library->ns += search_score(search, line)->weight;
        library->heaviest = search_heavier(search, library->heaviest, line);
    }
    FOR_EACH_LINE (charges) {
        struct library *library = &libraries[line->library ? line->library->frame->number : 0];

        if (!line->library || library->ns < search->least_ns)
            continue;
        if (!library->evidence)
            search_report(search, library->heaviest, charges_share(charges, library->ns),
                          library->evidence = result_new());
        search_score(search, line)->evidence = library->evidence;
    }
    free(libraries);
}

static struct use_name name_function(const struct charge *charge)
{
    const struct stack_frame *frame = charge->path->charged->frame;

    return (struct use_name){frame->file, frame->function};
}

static void print_functions(FILE *out, const struct use *whole)
{
    for (size_t rank = 0; rank < FUNCTIONS_SHOWN; rank++) {
        const struct use use = use_largest(whole, name_function, rank);
        double calls;

        if (!use.example || (rank && use_part(&use) < LEAST_PART_SHOWN))
            break;
        fputs(rank ? "; " : " ", out);
        use_print(out, &use, !rank);
        calls = use_count(whole->charges, USE_STARTS, use.example->path->charged, NULL);
        use_print_calls(out, ", with ", whole->charges, USE_STARTS, calls, 0);
    }
    fputc('.', out);
}

static const char *describe(FILE *out, const struct charges *charges, struct finding *finding)
{
    const struct use whole = use_of_finding(charges, finding->evidence);
    bool is_native = finding->frame->kind == FRAME_NATIVE;

    finding->library = owner_library_name(finding->frame);
    fprintf(out, "The work of " NAME ", %s.", finding->library,
            is_native ? "in threads that run no Python, or at start-up or exit"
                      : "for no line of yours");
    print_functions(out, &whole);
    if (!is_native)
        use_print_native(out, &whole);
    use_print_kernel(out, &whole);
    return NULL;
}

const struct rule rule_library = {
    .kind = "library",
    .set = "time",
    .find = find,
    .describe = describe,
};
