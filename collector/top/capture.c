#include "top/capture.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/message.h"

static int redirect(struct capture *capture, int standard, int to)
{
    int saved;

    if (!isatty(standard))
        return 0;
    saved = fcntl(standard, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    if (saved < 0)
        return -1;
    capture->saved[standard] = saved;
    return dup2(to, standard) < 0;
}

int capture_begin(struct capture *capture)
{
    int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC), file, err = 0;

    capture->file = tmpfile();
    file = capture->file ? fileno(capture->file) : -1;
    if (nothing < 0 || file < 0 || fcntl(file, F_SETFD, FD_CLOEXEC) ||
        fcntl(file, F_SETFL, O_APPEND) || redirect(capture, STDIN_FILENO, nothing) ||
        redirect(capture, STDOUT_FILENO, file) || redirect(capture, STDERR_FILENO, file))
        err = message_error(-errno, "cannot keep output off the screen in a file in /tmp: %s",
                            strerror(errno));
    if (nothing >= 0)
        close(nothing);
    return err;
}

void capture_show(struct capture *capture)
{
    char bytes[BUFSIZ];
    off_t end = capture->file ? lseek(fileno(capture->file), 0, SEEK_END) : 0;

    for (int standard = STDIN_FILENO; standard <= STDERR_FILENO; standard++) {
        if (capture->saved[standard]) {
            dup2(capture->saved[standard], standard);
            close(capture->saved[standard]);
            capture->saved[standard] = 0;
        }
    }
    while (capture->shown < end) {
        ssize_t size = pread(fileno(capture->file), bytes, sizeof(bytes), capture->shown);

        if (size <= 0 || !fwrite(bytes, (size_t)size, 1, stdout))
            break;
        capture->shown += size;
    }
    fflush(stdout);
}

void capture_release(struct capture *capture)
{
    capture_show(capture);
    if (capture->file)
        fclose(capture->file);
    *capture = (struct capture){0};
}
