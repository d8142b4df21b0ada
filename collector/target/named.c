#include "target/named.h"

#include <errno.h>

#include <vmtally/versions.h>

#include "agent/check.h"
#include "agent/files.h"
#include "base/message.h"
#include "base/proc.h"

/* A process without probes must be able to take the agent, unless its time will do. */
static int check_stock(const struct target_options *options, pid_t pid, int error)
{
    struct python python;

    if ((error != -ENODATA && error != -ENOEXEC) || identify_process(pid, &python) ||
        python.patched)
        return binaries_explain(pid, error);
    if (options->takes_any_python && vmt_version_is_readable(python.version))
        return 0;
    error = agent_check(pid, &python);
    return error ? agent_report_error(pid, &python, error) : 0;
}

static int find_processes(const struct target_options *options, struct binaries *binaries)
{
    for (size_t i = 0; i < options->pid_count; i++) {
        const struct binary *binary;
        uint64_t anchor;
        int err = binaries_of_process(binaries, options->pids[i], &binary, &anchor);

        /* With --children it may be a shell or a supervisor. */
        if (!err || (options->children && (err == -ENOEXEC || err == -ENODATA)))
            continue;
        err = check_stock(options, options->pids[i], err);
        if (err)
            return err;
    }
    return 0;
}

static int find_files(const struct target_options *options, struct binaries *binaries)
{
    const struct binary *binary;
    char agent[PATH_MAX];
    int err;

    for (size_t i = 0; i < options->python_count; i++) {
        err = binaries_of_program(binaries, options->pythons[i], &binary);
        if (err && !program_takes_agent(options->pythons[i]))
            return message_error(err, "%s %s", options->pythons[i], binary_strerror(err));
    }
    /* A COMMAND that is no probed interpreter may well start one. */
    if (options->command) {
        err = binaries_of_program(binaries, options->command[0], &binary);
        if (err == -EPROTO || err == -EBADMSG)
            return message_error(err, "%s %s", options->command[0], binary_strerror(err));
    }
    binaries_bundled(binaries, &binary);
    if (!files_library(agent))
        binaries_of_program(binaries, agent, &binary);
    return 0;
}

int named_find(const struct target_options *options, struct binaries *binaries)
{
    int err = find_processes(options, binaries);

    return err || target_is_pids_alone(options) ? err : find_files(options, binaries);
}

int named_check_readable(const struct target_options *options)
{
    for (size_t i = 0; i < options->pid_count; i++) {
        char byte;

        /* The permission is checked before the address. */
        if (proc_read_memory(options->pids[i], 0, &byte, 1) == -EPERM)
            return message_error(-EPERM, "no permission to read process %d: %s", options->pids[i],
                                 proc_read_remedy(options->pids[i]));
    }
    return 0;
}

int named_check_python(const struct target_options *options)
{
    for (size_t i = 0; target_is_pids_alone(options) && i < options->pid_count; i++) {
        char name[PYTHON_NAME_SIZE];
        struct python python;
        int err = identify_process(options->pids[i], &python);

        if (err == -ENOEXEC)
            return message_error(err, "process %d is not CPython; check the PID, or add --children",
                                 options->pids[i]);
        if (!err && !vmt_version_is_readable(python.version))
            return message_error(
                -ENOTSUP,
                "process %d runs %s, and sampling needs a release of CPython 3.%d to 3.%d",
                options->pids[i], python_name(&python, name), VMT_OLDEST_MINOR, VMT_NEWEST_MINOR);
    }
    return 0;
}

bool named_are_uncountable(const struct target_options *options)
{
    for (size_t i = 0; i < options->pid_count; i++) {
        struct python python;

        if (identify_process(options->pids[i], &python) || python.patched ||
            python_takes_agent(&python))
            return false;
    }
    return options->pid_count > 0;
}
