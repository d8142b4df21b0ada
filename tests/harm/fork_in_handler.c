/* A timer whose signal handler forks, at any moment of the program that has loaded it. */
#include <errno.h>
#include <signal.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

void start_forking(int forks, int children_return);

volatile sig_atomic_t forks_left, failures, is_child;
static int returns;

static void arm(void)
{
    struct itimerval timer = {.it_value.tv_usec = 50 + forks_left * 37 % 200};

    setitimer(ITIMER_REAL, &timer, NULL);
}

static void on_alarm(int number)
{
    int saved_errno = errno, status = -1;
    pid_t pid = fork();

    (void)number;
    if (pid == 0 && !returns)
        _exit(0);
    if (pid == 0) {
        is_child = 1;
    } else {
        failures += waitpid(pid, &status, 0) != pid || status != 0;
        if (--forks_left)
            arm();
    }
    errno = saved_errno;
}

/* A child either ends in the handler, or returns to whatever the signal interrupted. */
void start_forking(int forks, int children_return)
{
    struct sigaction action = {.sa_handler = on_alarm, .sa_flags = SA_RESTART};

    forks_left = forks;
    returns = children_return;
    sigaction(SIGALRM, &action, NULL);
    arm();
}
