#include "target/command.h"

#include <errno.h>
#include <grp.h>
#include <linux/capability.h>
#include <pwd.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "agent/files.h"
#include "base/array.h"
#include "base/message.h"
#include "base/status.h"
#include "base/user.h"

enum { STATUS_NOT_RUNNABLE = 126, STATUS_NOT_FOUND = 127, STATUS_SIGNALLED = 128 };

static int become(const struct user *user)
{
    static const char *const traces[] = {"SUDO_UID", "SUDO_GID", "SUDO_USER", "SUDO_COMMAND"};
    const struct passwd *entry = getpwuid(user->uid);

    if (setgroups((size_t)user->group_count, user->groups) ||
        setresgid(user->gid, user->gid, user->gid) || setresuid(user->uid, user->uid, user->uid))
        return -errno;
    if (entry && (setenv("HOME", entry->pw_dir, 1) || setenv("USER", entry->pw_name, 1) ||
                  setenv("LOGNAME", entry->pw_name, 1)))
        return -errno;
    for (size_t i = 0; i < ARRAY_LENGTH(traces); i++)
        unsetenv(traces[i]);
    return 0;
}

/* Emptying the other sets empties the ambient one too. Root gets its own back at exec. */
static int drop_privileges(void)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {0};
    struct user user;
    int err = user_behind_sudo(&user) ? become(&user) : 0;

    if (err || geteuid() == 0)
        return err;
    return syscall(SYS_capset, &header, none) ? -errno : 0;
}

/* The gate closes by itself if the exec works; otherwise a byte goes back through it. */
static _Noreturn void run_when_released(char *const *words, int gate, bool with_agent)
{
    int status = STATUS_FAILED_WRAPPING, err;
    char byte;

    if (TEMP_FAILURE_RETRY(read(gate, &byte, 1)) != 1)
        _exit(status);
    err = drop_privileges();
    if (err) {
        message_error(err, "cannot give up privileges to run %s: %s", words[0], strerror(-err));
    } else {
        if (with_agent)
            files_add_to_pythonpath();
        execvp(words[0], words);
        status = errno == ENOENT ? STATUS_NOT_FOUND : STATUS_NOT_RUNNABLE;
        message_error(-errno, "cannot run %s: %s%s", words[0], strerror(errno),
                      strchr(words[0], '/') ? "" : "; give its whole path (sudo changes PATH)");
    }
    send(gate, &byte, 1, MSG_NOSIGNAL);
    _exit(status);
}

int command_hold(struct command *command, char *const *words, bool with_agent)
{
    int gates[2], err;
    pid_t pid;

    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, gates))
        return message_error(-errno, "cannot start %s: %s", words[0], strerror(errno));
    pid = fork();
    err = -errno;
    if (pid == 0) {
        close(gates[0]);
        run_when_released(words, gates[1], with_agent);
    }
    close(gates[1]);
    if (pid < 0) {
        close(gates[0]);
        return message_error(err, "cannot start %s: %s", words[0], strerror(-err));
    }
    /* If our own parent had it ignored, the status would be thrown away. */
    signal(SIGCHLD, SIG_DFL);
    *command = (struct command){.words = words, .pid = pid, .gate = gates[0]};
    return 0;
}

int command_release(struct command *command)
{
    char byte = 0;

    send(command->gate, &byte, 1, MSG_NOSIGNAL);
    command->refused = TEMP_FAILURE_RETRY(read(command->gate, &byte, 1)) == 1;
    command->released = true;
    return command->refused ? -ENOEXEC : 0;
}

int command_wait(struct command *command)
{
    int status;

    close(command->gate);
    if (TEMP_FAILURE_RETRY(waitpid(command->pid, &status, 0)) < 0)
        return message_error(STATUS_FAILED_WRAPPING, "cannot learn how %s ended: %s",
                             command->words[0], strerror(errno));
    return WIFSIGNALED(status) ? STATUS_SIGNALLED + WTERMSIG(status) : WEXITSTATUS(status);
}
