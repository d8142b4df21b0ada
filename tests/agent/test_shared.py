"""The patched VM's own tests, on each stock version: `python` comes from this folder's conftest."""
# flake8: noqa: F401

import pytest
import workloads

from support.stock import VERSIONS
from vm import test_stacks as stacks
from vm.references import ALL_EVENTS, EVENTS, EXCEPTION_EVENTS, LANES
from vm.test_allocs import (test_a_resized_object_is_not_new,
                            test_a_tracers_stacks_deep_in_a_program,
                            test_bytes_equal_tracemallocs_and_each_works_beside_the_other,
                            test_objects_by_line_and_type_with_those_from_freelists,
                            test_stacks_through_generators_and_a_tracers_own_frames,
                            test_threads_lose_nothing)
from vm.test_attribution import (test_freed_code_keeps_its_row_when_its_address_is_reused,
                                 test_function_rows_agree_with_cprofile,
                                 test_line_rows_equal_what_a_tool_sees,
                                 test_lone_surrogates_keep_rows_apart,
                                 test_names_in_any_script_come_out_as_they_are)
from vm.test_classes import test_classes_by_the_line_that_makes_them
from vm.test_events import (compare_with_stock, test_all_seventeen_together,
                            test_an_exception_has_one_origin_however_many_frames_it_crosses,
                            test_passing_an_exception_on_is_no_new_origin)
from vm.test_imports import (test_a_loads_time_is_at_its_statement_and_leaves_out_the_loads_inside,
                             test_loads_equal_those_that_importtime_lists)
from vm.test_memory import (
    heap,
    test_c_libraries_with_or_without_the_gil_or_a_thread_state,
    test_kept_and_freed_bytes_by_line_and_stack,
    test_other_allocators,
    test_regions_and_threads,
    test_tracemalloc_sees_what_it_would_have)
from vm.test_middleware import (test_a_wsgi_request_lasts_until_its_body_is_closed,
                                test_an_asgi_request_lasts_until_its_response_is_sent)
from vm.test_origins import test_each_start_is_counted_once
from vm.test_rare_events import test_each_has_its_line_and_the_name_of_what_changed
from vm.test_region_counts import (
    test_a_collection_is_where_it_was_set_off,
    test_a_tasks_region_inside_a_threads,
    test_a_tasks_region_follows_it_to_a_worker_thread_and_ends_for_all,
    test_each_task_keeps_its_region_and_hands_it_on,
    test_time_goes_to_the_task_that_is_running)
from vm.test_region_times import (
    test_samples_have_the_regions_of_tasks,
    test_samples_have_the_regions_of_threads)
from vm.test_stacks import (test_a_forked_child_has_its_own_counts_under_its_parents_frames,
                            test_a_rare_event_has_its_callers,
                            test_frames_that_resume_or_follow_each_other,
                            test_frames_that_were_running_at_the_attach_and_after_a_detach,
                            test_past_the_depth_limit_the_middle_is_left_out,
                            test_threads_have_their_ids_and_names)
from vm.test_suspended import test_frames_on_a_suspended_stack_are_counted
from vm.test_thread_regions import (by_region, test_a_chain_of_threads,
                                    test_a_thread_that_was_started_before_the_attach)

pytestmark = pytest.mark.bpf


@pytest.mark.parametrize("events, warmth", [(EVENTS, "hot"), (EXCEPTION_EVENTS, "cold")],
                         ids=["events", "exceptions"])
def test_workloads(python, events, warmth):
    """Not the one with threads: without a GIL, the reference tool would lose counts."""
    modules = ",".join(f"workloads.{name}" for name in workloads.REPEATABLE)
    assert compare_with_stock(python, modules, events, warmth=warmth)["event.raise"] > 1000


@pytest.mark.parametrize("event", ["line", "c_raise", "branch"])
def test_events_that_need_others_alone(python, event):
    assert all(compare_with_stock(python, "vm.guests.sampler", (event,)).values())


@pytest.mark.parametrize("lane", LANES)
def test_loading_into_a_running_process_adds_no_event(unprepared, lane):
    compare_with_stock(unprepared, "vm.guests.sampler", ALL_EVENTS, lane)


def test_the_workloads_stacks(python, version):
    """The versions share the workloads out, since a tool that walks frames is slow."""
    for workload in workloads.REPEATABLE[VERSIONS.index(version)::len(VERSIONS)]:
        stacks.test_a_workloads_stacks_equal_what_a_tool_walks(python, workload)
