#include "top/held.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/message.h"

static int redirect(struct held *held, int standard, int to)
{
    int saved;

    if (!isatty(standard))
        return 0;
    saved = fcntl(standard, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    if (saved < 0)
        return -1;
    held->saved[standard] = saved;
    return dup2(to, standard) < 0;
}

int held_begin(struct held *held)
{
    int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC), file, err = 0;

    held->file = tmpfile();
    file = held->file ? fileno(held->file) : -1;
    if (nothing < 0 || file < 0 || fcntl(file, F_SETFD, FD_CLOEXEC) ||
        fcntl(file, F_SETFL, O_APPEND) || redirect(held, STDIN_FILENO, nothing) ||
        redirect(held, STDOUT_FILENO, file) || redirect(held, STDERR_FILENO, file))
        err = message_error(-errno, "cannot keep output off the screen in a file in /tmp: %s",
                            strerror(errno));
    if (nothing >= 0)
        close(nothing);
    return err;
}

void held_show(struct held *held)
{
    char bytes[BUFSIZ];
    off_t end = held->file ? lseek(fileno(held->file), 0, SEEK_END) : 0;

    for (int standard = STDIN_FILENO; standard <= STDERR_FILENO; standard++) {
        if (held->saved[standard]) {
            dup2(held->saved[standard], standard);
            close(held->saved[standard]);
            held->saved[standard] = 0;
        }
    }
    while (held->shown < end) {
        ssize_t size = pread(fileno(held->file), bytes, sizeof(bytes), held->shown);

        if (size <= 0 || !fwrite(bytes, (size_t)size, 1, stdout))
            break;
        held->shown += size;
    }
    fflush(stdout);
}

void held_release(struct held *held)
{
    held_show(held);
    if (held->file)
        fclose(held->file);
    *held = (struct held){0};
}
