#include "sources/counts/gaps.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include <vmtally/problems.h>

#define OTHERS_LIMIT 16
#define LASTING_LIMIT 8

/* Each follows "process 12" or "3 processes". */
static const struct problem kinds[GAP_COUNT] = {
    /* The buffer was full; or it was killed with part of its block swapped out or reaped, or in
     * sys._stats_clear(); or C code called _exit() or exec on an older kernel. */
    [GAP_UNFINISHED] = {PROBLEM_MISSED_END, "left no complete last snapshot, so counts may be off"},
    [GAP_NO_HANDOVER] =
        {PROBLEM_MISSED_END,
         "ended without handing over the last counts, as after a fatal signal or an exit or exec "
         "from C code, so totals may be short; with BPF (sudo) those are caught"},
    [GAP_LOST_TOTALS] = {PROBLEM_LOST_COUNTS,
                         "had counts that could not be read or added up, so totals are short"},
    [GAP_OUT_OF_MEMORY] = {PROBLEM_NO_MEMORY, VMT_LACKED_MEMORY},
    [GAP_DISTURBED] = {PROBLEM_HOOK_CHANGED, VMT_DISTURBED},
    [GAP_UNSEEN_TASKS] = {PROBLEM_LOST_COUNTS, VMT_UNSEEN_TASKS},
    [GAP_NO_BASELINE] = {PROBLEM_MISSED_START,
                         "came into view while already running, so the start was missed"},
    [GAP_MOVED_OUT] = {PROBLEM_LEFT_CGROUP,
                       "moved out of the cgroup, so totals include work that was done outside it"},
    [GAP_UNREADABLE] = {PROBLEM_NO_PRIVILEGE,
                        "could not be read while running, so counts may be short; run vmtally "
                        "with sudo, or give it CAP_SYS_PTRACE"},
    [GAP_LOST_MARK] = {PROBLEM_MISSED_START,
                       "lost the mark (the soft limit on file locks, which su and sudo reset), so "
                       "the start was missed; count with -a or --cgroup instead"},
    /* It lost the mark and was given no selectors, or was already shutting down. */
    [GAP_NOT_COUNTING] = {PROBLEM_LOST_COUNTS,
                          "did not switch on all that was asked for, so totals are short"},
    [GAP_LATE] = {PROBLEM_MISSED_START,
                  "ran for a while without switching on, as in a long call to C code or a slow "
                  "loop, so totals may be short"},
    [GAP_SUBINTERPRETERS] = {PROBLEM_SUBINTERPRETERS, VMT_MISSED_SUBINTERPRETERS},
    [GAP_SECOND_PYTHON] =
        {PROBLEM_SUBINTERPRETERS,
         "had more than one copy of CPython running, of which only one is counted"},
    [GAP_CLEARED_EARLIER] = {PROBLEM_LOST_COUNTS,
                             "cleared or dumped statistics that began before we did, so totals may "
                             "be short"},
    /* With -I, a hit was reported for an instruction that went on to miss. */
    [GAP_OVERSTATED] =
        {PROBLEM_LOST_COUNTS,
         "was read in the middle of an instruction, so an earlier interval has a count too many"},
    [GAP_LOST_ROWS] = {PROBLEM_ROWS_FULL,
                       "had more rows than fit; the rest is unattributed, but still in the totals"},
    [GAP_CUT_STACKS] = {PROBLEM_STACKS_CUT,
                        "had stacks too deep or too many to keep whole; each such stack has its "
                        "counts, and shows where frames were left out"},
    [GAP_POOLED_THREADS] =
        {PROBLEM_ROWS_FULL,
         "had some threads share their rows, under tid 0, since `vmtally explain` was running too"},
};

static void add_process(struct affected *affected, pid_t pid)
{
    if (affected->last == pid)
        return;
    if (!affected->processes++)
        affected->first = pid;
    affected->last = pid;
}

void gaps_add(struct gaps *gaps, enum gap gap, pid_t pid)
{
    add_process(&gaps->kinds[gap], pid);
}

void gaps_add_lasting(struct gaps *gaps, enum gap gap, pid_t pid)
{
    add_process(&gaps->kinds[gap], pid);
    add_process(&gaps->lasting_kinds[gap], pid);
}

void gaps_add_faults(struct gaps *gaps, const struct decode_faults *faults, pid_t pid)
{
    if (faults->lost_totals)
        gaps_add(gaps, GAP_LOST_TOTALS, pid);
    if (faults->lost_rows)
        gaps_add(gaps, GAP_LOST_ROWS, pid);
    if (faults->cut_stacks)
        gaps_add(gaps, GAP_CUT_STACKS, pid);
    if (faults->pooled_threads)
        gaps_add(gaps, GAP_POOLED_THREADS, pid);
    if (faults->out_of_memory)
        gaps_add(gaps, GAP_OUT_OF_MEMORY, pid);
    if (faults->disturbed)
        gaps_add(gaps, GAP_DISTURBED, pid);
    if (faults->unseen_tasks)
        gaps_add(gaps, GAP_UNSEEN_TASKS, pid);
    if (faults->overstated)
        gaps_add(gaps, GAP_OVERSTATED, pid);
    if (faults->cleared_earlier)
        gaps_add(gaps, GAP_CLEARED_EARLIER, pid);
    gaps->has_region |= faults->has_region;
    gaps->events |= faults->events;
}

void gaps_add_other(struct gaps *gaps, enum extent extent, enum problem_code code, const char *why)
{
    if (extent == LASTING && gaps->lasting.count >= LASTING_LIMIT)
        gaps->lasting_unlisted = true;
    else if (extent == LASTING)
        problems_add(&gaps->lasting, code, why);
    if (gaps->others.count >= OTHERS_LIMIT)
        gaps->unlisted = true;
    else
        problems_add(&gaps->others, code, why);
}

void gaps_next_interval(struct gaps *gaps)
{
    struct gaps next = {
        .drops.watches = gaps->drops.watches,
        .unlisted = gaps->lasting_unlisted,
        .lasting_unlisted = gaps->lasting_unlisted,
    };

    for (enum gap gap = 0; gap < GAP_COUNT; gap++)
        next.kinds[gap] = next.lasting_kinds[gap] = gaps->lasting_kinds[gap];
    for (size_t i = 0; i < gaps->lasting.count; i++)
        gaps_add_other(&next, LASTING, gaps->lasting.items[i].code, gaps->lasting.items[i].text);
    gaps_clear(gaps);
    *gaps = next;
}

void gaps_clear(struct gaps *gaps)
{
    problems_clear(&gaps->others);
    problems_clear(&gaps->lasting);
    memset(gaps, 0, sizeof(*gaps));
}

static void report_kinds(const struct gaps *gaps, struct result *result)
{
    for (enum gap gap = 0; gap < GAP_COUNT; gap++) {
        uint64_t processes = gaps->kinds[gap].processes;

        if (processes == 1)
            result_warn(result, kinds[gap].code, "process %d %s", gaps->kinds[gap].first,
                        kinds[gap].text);
        else if (processes)
            result_warn(result, kinds[gap].code, "%" PRIu64 " processes (the first was %d) %s",
                        processes, gaps->kinds[gap].first, kinds[gap].text);
        if (processes && gap < GAP_LOST_ROWS)
            result->exact = false;
    }
}

/* A dropped page matters only if a last snapshot needed it, which is a gap of its own. */
static void report_drops(const struct gaps *gaps, struct result *result)
{
    const struct drops *drops = &gaps->drops;

    if (drops->pages && gaps->kinds[GAP_UNFINISHED].processes)
        result_warn(result, PROBLEM_MISSED_END,
                    "the snapshot buffer was full for %llu pages; raise --buffer", drops->pages);
    if (drops->watches)
        result_warn(result, PROBLEM_LEFT_OUT,
                    "more than %d processes were alive at once, and the rest were left out; "
                    "narrow the target",
                    WATCHES_LIMIT);
    if (drops->notices)
        result_warn(result, PROBLEM_FELL_BEHIND,
                    "the collector fell behind and lost %llu notices of processes starting "
                    "or ending, so totals may be short",
                    drops->notices);
    if (drops->runs) /* a kernel that preempts our programs skips one that is already running */
        result_warn(result, PROBLEM_FELL_BEHIND,
                    "the kernel did not tell us of %llu forks, signals or exits, so totals "
                    "may be short",
                    drops->runs);
    if (drops->watches || drops->notices || drops->runs)
        result->exact = false;
}

static int add_warning(enum problem_code code, const char *warning, void *result)
{
    result_warn(result, code, "%s", warning);
    return 0;
}

void gaps_report(const struct gaps *gaps, uint32_t wants, struct result *result)
{
    problems_add_all(&result->problems, &gaps->others);
    if (gaps->others.count || gaps->unlisted)
        result->exact = false;
    if (gaps->unlisted)
        result_warn(result, PROBLEM_MAYBE_LEFT_OUT, "more was missed than is listed here");
    report_kinds(gaps, result);
    report_drops(gaps, result);
    if (wants & VMT_WANT(REGIONS) && !gaps->has_region)
        result_warn(result, PROBLEM_NO_REGION,
                    "no region was entered; mark one with vmtally.region() or "
                    "sys._stats_on(), or count without regions");
    vmt_warnings_of_events(wants, gaps->events, add_warning, result);
}
