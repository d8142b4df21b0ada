#include "cli/thread_option.h"

#include <errno.h>

#include "base/message.h"
#include "cli/options.h"
#include "model/thread_filter.h"

enum { OPTION_THREAD = 0x1100 };

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    const char **glob = state->input;

    if (key != OPTION_THREAD)
        return ARGP_ERR_UNKNOWN;
    if (!argument[0] || *glob)
        options_refuse("--thread takes one glob of names or ids, such as 'worker-*'");
    *glob = argument;
    return 0;
}

static const struct argp_option option_table[] = {
    {"thread", OPTION_THREAD, "GLOB", 0, "Only the threads whose name or id matches", 0},
    {0},
};

const struct argp thread_option_argp = {.options = option_table, .parser = parse_option};

int thread_option_apply(const char *glob, const char *what, struct result **result)
{
    struct result *kept;

    if (!glob)
        return 0;
    if (!((*result)->by & BY_THREAD))
        return message_error(-ENODATA,
                             "%s has no rows by thread for --thread; count with --by thread", what);
    kept = thread_filter_apply(glob, *result);
    if (!kept)
        return message_error(-ENODATA,
                             "%s has no thread whose name or id matches '%s'; list them with --by "
                             "thread, or with `vmtally dump`",
                             what, glob);
    result_free(*result);
    *result = kept;
    return 0;
}
