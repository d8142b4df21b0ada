/* The codes of warnings, and the texts that both a collector and a process that counts itself give.
 */
#ifndef VMTALLY_PROBLEMS_H
#define VMTALLY_PROBLEMS_H

#include "catalogue.h"

/* X(ID, code). A code keeps its meaning for good; docs/results.md has each. */
#define VMT_PROBLEMS(X)                                                                            \
    X(OTHER, other)                                                                                \
    X(LEFT_OUT, left_out)                                                                          \
    X(MAYBE_LEFT_OUT, maybe_left_out)                                                              \
    X(NOT_WOKEN, not_woken)                                                                        \
    X(NO_PRIVILEGE, no_privilege)                                                                  \
    X(MISSED_START, missed_start)                                                                  \
    X(MISSED_END, missed_end)                                                                      \
    X(LOST_COUNTS, lost_counts)                                                                    \
    X(FELL_BEHIND, fell_behind)                                                                    \
    X(NO_MEMORY, no_memory)                                                                        \
    X(HOOK_CHANGED, hook_changed)                                                                  \
    X(SUBINTERPRETERS, subinterpreters)                                                            \
    X(LEFT_CGROUP, left_cgroup)                                                                    \
    X(ROWS_FULL, rows_full)                                                                        \
    X(STACKS_CUT, stacks_cut)                                                                      \
    X(NEEDS_VM, needs_vm)                                                                          \
    X(NEEDS_TOOL_ID, needs_tool_id)                                                                \
    X(OLD_INTERPRETER, old_interpreter)                                                            \
    X(NO_REGION, no_region)                                                                        \
    X(EVENTS_DISTORT, events_distort)                                                              \
    X(NEEDS_BPF, needs_bpf)                                                                        \
    X(LOST_TIME, lost_time)                                                                        \
    X(FEW_SAMPLES, few_samples)                                                                    \
    X(NO_SYMBOLS, no_symbols)                                                                      \
    X(GC_TIME_SHORT, gc_time_short)                                                                \
    X(INPUTS_DIFFER, inputs_differ)                                                                \
    X(INPUTS_OVERLAP, inputs_overlap)                                                              \
    X(INPUT_INCOMPLETE, input_incomplete)                                                          \
    X(NO_MATCH, no_match)                                                                          \
    X(OUTPUT_LIMIT, output_limit)                                                                  \
    X(CPU_TIME_ROSE, cpu_time_rose)

#define VMT_AS_PROBLEM(ID, code) PROBLEM_##ID,
enum problem_code { VMT_PROBLEMS(VMT_AS_PROBLEM) PROBLEM_COUNT };

const char *problem_name(enum problem_code code);

/* It follows "process 12" or "3 processes". */
#define VMT_LACKED_MEMORY "lacked the memory to count everything, so totals may be short"

/* And so do these. */
#define VMT_UNSEEN_TASKS                                                                           \
    "switched tasks unseen, as uvloop and eager tasks do before Python 3.14, so region.cpu_ns "    \
    "may be under the wrong regions; time.cpu_ns by region is right"
#define VMT_DISTURBED                                                                              \
    "changed or refused a hook of vmtally's agent, such as its sys.monitoring tool or its entry "  \
    "in gc.callbacks, or had another hook on the allocators, so totals may be short"
#define VMT_MISSED_SUBINTERPRETERS                                                                 \
    "had subinterpreters, which an agent that is loaded into a running process cannot count; run " \
    "`vmtally preload` on its interpreter or venv, and restart it"

#define VMT_AGENT_GIVES                                                                            \
    "events, exceptions, rare, gc, regions, and most of allocs, imports and classes; the other "   \
    "sets need the patched VM, vmtally-python3"

/* These follow the name of a stock interpreter. */
#define VMT_NEEDS_THE_VM "lacks the unavailable counters; the patched vmtally-python3 has them"
#define VMT_NEEDS_A_TOOL "gives no events without a sys.monitoring tool id; leave id 3 or 4 free"

/* A result other than 0 ends the visit and is returned from it. */
typedef int vmt_warning_visitor(enum problem_code code, const char *warning, void *context);

/* For a run with these wants, during which these events were on. Both are masks. */
int vmt_warnings_of_events(__u32 wants, __u32 events, vmt_warning_visitor *visit, void *context);

#endif
