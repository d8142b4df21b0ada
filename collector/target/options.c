#include "target/options.h"

#include "base/status.h"

bool target_is_pids_alone(const struct target_options *options)
{
    return options->pid_count && !options->children;
}

bool target_is_given(const struct target_options *options)
{
    return options->command || options->pid_count || options->all;
}

bool target_is_strict(const struct target_options *options)
{
    return target_is_pids_alone(options) && !options->takes_any_python;
}

int target_failure_status(const struct target_options *options)
{
    return options->command ? STATUS_FAILED_WRAPPING : STATUS_FAILED;
}
