"""As test_shared.py, for what no version of CPython changes: once with a GIL, and once without."""
# flake8: noqa: F401

import pytest

from vm.test_memory import (
    heap,
    test_a_detach_with_calls_in_flight_leaves_nothing_behind,
    test_a_forked_child_counts_from_zero,
    test_a_library_is_found_though_dlopen_allocates_before_it_loads,
    test_forked_workers_do_not_err_alike,
    test_the_dynamic_linker_is_never_waited_for)
from vm.test_region_counts import (
    test_a_forked_child_has_time_in_the_region_that_it_was_born_in,
    test_time_of_a_thread_that_is_still_inside_when_the_region_is_left,
    test_time_of_regions_that_were_open_at_the_attach,
    test_time_is_the_threads_own_without_sleep_or_inner_regions)
from vm.test_region_times import (
    test_a_region_that_was_open_at_the_attach_has_no_wall_time,
    test_samples_have_regions_that_were_open_at_the_attach,
    test_samples_have_the_region_that_a_process_was_born_in,
    test_sampling_says_that_no_region_was_entered,
    test_wall_time_has_a_tasks_awaits_in_whatever_order_they_end,
    test_wall_time_has_the_sleep_and_the_regions_inside)

pytestmark = [pytest.mark.bpf, pytest.mark.parametrize("version", ["3.12", "3.14t"], indirect=True)]
