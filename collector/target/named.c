#include "target/named.h"

#include <errno.h>

#include "base/message.h"

static int find_processes(const struct target_options *options, struct binaries *binaries)
{
    for (size_t i = 0; i < options->pid_count; i++) {
        const struct binary *binary;
        uint64_t anchor;
        int err = binaries_of_process(binaries, options->pids[i], &binary, &anchor);

        /* With --children it may be a shell or a supervisor. */
        if (err && !(options->children && (err == -ENOEXEC || err == -ENODATA)))
            return binaries_explain(options->pids[i], err);
    }
    return 0;
}

static int find_files(const struct target_options *options, struct binaries *binaries)
{
    const struct binary *binary;
    int err;

    for (size_t i = 0; i < options->python_count; i++) {
        err = binaries_of_program(binaries, options->pythons[i], &binary);
        if (err)
            return message_error(err, "%s %s", options->pythons[i], binary_strerror(err));
    }
    /* A COMMAND that is no probed interpreter may well start one. */
    if (options->command) {
        err = binaries_of_program(binaries, options->command[0], &binary);
        if (err == -EPROTO || err == -EBADMSG)
            return message_error(err, "%s %s", options->command[0], binary_strerror(err));
    }
    binaries_bundled(binaries, &binary);
    return 0;
}

int named_find(const struct target_options *options, struct binaries *binaries)
{
    int err = find_processes(options, binaries);

    return err || target_is_pids_alone(options) ? err : find_files(options, binaries);
}
