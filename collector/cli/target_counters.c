#include "cli/target_counters.h"

#include <stdlib.h>

#include "cli/options.h"
#include "target/binaries.h"

static int add_process(pid_t pid, void *binaries)
{
    const struct binary *binary;
    uint64_t anchor;

    binaries_of_process(binaries, pid, &binary, &anchor);
    return 0;
}

/* What cannot be read now is reported when the run starts. */
static void find_binaries(struct binaries *binaries, const struct target_options *target)
{
    const struct binary *binary;

    if (target->command)
        binaries_of_program(binaries, target->command[0], &binary);
    for (size_t i = 0; i < target->python_count; i++)
        binaries_of_program(binaries, target->pythons[i], &binary);
    for (size_t i = 0; i < target->pid_count; i++)
        add_process(target->pids[i], binaries);
    if (target->all || target->children)
        proc_visit(add_process, binaries);
}

struct search {
    const struct target_options *target;
    struct binaries *binaries; /* found only if there is a term that we do not know */
};

static bool is_declared(const char *term, void *context)
{
    struct search *search = context;

    if (!search->binaries) {
        search->binaries = binaries_new(NULL);
        find_binaries(search->binaries, search->target);
    }
    for (unsigned number = 1; number <= binaries_count(search->binaries); number++) {
        const struct binary *binary = binaries_get(search->binaries, number);

        if (binary && view_options_is_declared(term, (void *)binary->layout))
            return true;
    }
    return false;
}

void target_counters_check(const struct view_options *view, const struct target_options *target)
{
    struct search search = {target, NULL};

    view_options_check(view->view.selection, "", is_declared, &search);
    binaries_free(search.binaries);
}
