#include "top/terminal.h"

#include <curses.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <term.h>
#include <termios.h>
#include <unistd.h>

#include "base/array.h"
#include "base/memory.h"
#include "base/message.h"

#define ESCAPE_WAIT_MS 25

struct terminal {
    FILE *out;
    FILE *in;
    bool has_keys;
    SCREEN *screen;
};

/* The targets turn SIGINT, SIGTERM and SIGHUP into a stop, and curses sees to SIGTSTP. */
static const int fatal_signals[] = {SIGQUIT, SIGILL,  SIGABRT, SIGBUS,  SIGFPE, SIGSEGV,
                                    SIGPIPE, SIGALRM, SIGUSR1, SIGUSR2, SIGXCPU};

/* endwin() is not safe in a signal handler, so its work is spelled out beforehand. */
static struct {
    int fd;
    struct termios modes;
    char bytes[256];
    size_t size;
} restore;

static void restore_and_die(int number)
{
    if (write(restore.fd, restore.bytes, restore.size) >= 0)
        tcsetattr(restore.fd, TCSANOW, &restore.modes);
    raise(number);
}

static int add_to_restore(int byte)
{
    if (restore.size < sizeof(restore.bytes))
        restore.bytes[restore.size++] = (char)byte;
    return byte;
}

static void replace_handlers(void (*from)(int), void (*to)(int))
{
    const struct sigaction action = {.sa_handler = to, .sa_flags = SA_RESETHAND};

    for (size_t i = 0; i < ARRAY_LENGTH(fatal_signals); i++) {
        struct sigaction present;

        if (!sigaction(fatal_signals[i], NULL, &present) && present.sa_handler == from)
            sigaction(fatal_signals[i], &action, NULL);
    }
}

static void prepare_restore(void)
{
    const char *const steps[] = {exit_attribute_mode, cursor_normal, keypad_local, exit_ca_mode};

    for (size_t i = 0; i < ARRAY_LENGTH(steps); i++) {
        if (steps[i])
            tputs(steps[i], 1, add_to_restore);
    }
    replace_handlers(SIG_DFL, restore_and_die);
}

static int check_type(void)
{
    const char *type = getenv("TERM");
    bool capable;
    int status;

    if (setupterm(NULL, STDOUT_FILENO, &status) == ERR)
        return message_error(-ENOTTY, "the terminal type '%s' is unknown here; try TERM=xterm",
                             type ? type : "");
    capable = cursor_address != NULL;
    del_curterm(cur_term);
    return capable ? 0
                   : message_error(-ENOTTY,
                                   "a terminal of type '%s' cannot move its cursor; use `vmtally "
                                   "stat -I 1000` instead",
                                   type);
}

/* A stream of our own, since the standard descriptors may be captured meanwhile. */
static FILE *copy_stream(int fd, const char *mode)
{
    int copy = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);

    return copy < 0 ? NULL : fdopen(copy, mode);
}

int terminal_open(struct terminal **opened)
{
    struct terminal *terminal = memory_alloc(1, sizeof(*terminal));

    *opened = terminal;
    if (!isatty(STDOUT_FILENO))
        return message_error(-ENOTTY, "top needs a terminal, and stdout is not one; for a file "
                                      "or a pipe, use `vmtally stat -I 1000`");
    terminal->out = copy_stream(STDOUT_FILENO, "w");
    terminal->in = isatty(STDIN_FILENO) ? copy_stream(STDIN_FILENO, "r") : fopen("/dev/tty", "re");
    terminal->has_keys = terminal->in != NULL;
    if (!terminal->in)
        terminal->in = fopen("/dev/null", "re");
    if (!terminal->out || !terminal->in)
        return message_error(-errno, "cannot use the terminal: %s", strerror(errno));
    return check_type();
}

int terminal_enter(struct terminal *terminal)
{
    restore.fd = fileno(terminal->out);
    if (!tcgetattr(restore.fd, &restore.modes))
        terminal->screen = newterm(NULL, terminal->out, terminal->in);
    if (!terminal->screen)
        return message_error(-ENOTTY, "cannot set up the terminal; check TERM");
    prepare_restore();
    cbreak();
    noecho();
    keypad(stdscr, true);
    nodelay(stdscr, true);
    set_escdelay(ESCAPE_WAIT_MS);
    return 0;
}

static void leave(struct terminal *terminal)
{
    endwin();
    signal(SIGTSTP, SIG_DFL);
    replace_handlers(restore_and_die, SIG_DFL);
    delscreen(terminal->screen);
}

void terminal_close(struct terminal *terminal)
{
    if (!terminal)
        return;
    if (terminal->screen)
        leave(terminal);
    if (terminal->out)
        fclose(terminal->out);
    if (terminal->in)
        fclose(terminal->in);
    free(terminal);
}

int terminal_keys_fd(const struct terminal *terminal)
{
    return terminal->has_keys ? fileno(terminal->in) : -1;
}

bool terminal_is_gone(const struct terminal *terminal)
{
    struct pollfd sources[] = {{fileno(terminal->out), 0, 0}, {terminal_keys_fd(terminal), 0, 0}};

    return poll(sources, ARRAY_LENGTH(sources), 0) > 0;
}
