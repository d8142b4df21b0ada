#include "unit.h"

#include "attach/loader.h"

static void kernels_that_sampling_can_hang(void **state)
{
    (void)state;
    assert_true(loader_kernel_can_hang("6.1.25-37.47.amzn2023.x86_64", "#1 SMP"));
    assert_true(loader_kernel_can_hang("6.1.0-9-amd64", "#1 SMP PREEMPT_DYNAMIC Debian 6.1.27-1"));
    assert_true(loader_kernel_can_hang("6.2.0-20-generic", "#20-Ubuntu SMP"));
    assert_true(loader_kernel_can_hang("6.3.9", "#1 SMP"));
    assert_false(
        loader_kernel_can_hang("6.1.0-40-amd64", "#1 SMP PREEMPT_DYNAMIC Debian 6.1.153-1"));
    assert_false(loader_kernel_can_hang("6.1.36", "#1 SMP"));
    assert_false(loader_kernel_can_hang("6.12.0", "#1 SMP"));
    assert_false(loader_kernel_can_hang("6.20.1", "#1 SMP"));
    assert_false(loader_kernel_can_hang("5.14.0-427.el9.x86_64", "#1 SMP"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(kernels_that_sampling_can_hang)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
