#include "target/options.h"

#include "base/status.h"

bool target_is_pids_alone(const struct target_options *options)
{
    return options->pid_count && !options->children;
}

int target_failure_status(const struct target_options *options)
{
    return options->command ? STATUS_FAILED_WRAPPING : STATUS_FAILED;
}
