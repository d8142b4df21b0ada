/* What /proc says of a process as it ends. */
#include "unit.h"

#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/proc.h"

/* Until it is a zombie, a process that frees this much is still shown as running. */
#define HELD (64 << 20)

TEST(a_process_does_not_go_on_while_it_frees_its_memory)
{
    struct proc_stat stat;
    pid_t child = fork();

    if (!child) {
        (void)mmap(NULL, HELD, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
        raise(SIGSTOP);
        _exit(0);
    }
    assert_int_equal(waitpid(child, NULL, WUNTRACED), child);
    assert_true(proc_goes_on(child));
    assert_ok(kill(child, SIGKILL));
    do
        assert_ok(proc_stat(child, &stat));
    while (stat.has_memory);
    assert_false(proc_goes_on(child));
    assert_int_equal(waitpid(child, NULL, 0), child);
    assert_false(proc_goes_on(child));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_process_does_not_go_on_while_it_frees_its_memory),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
