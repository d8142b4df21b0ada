#include "count/gaps.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include <vmtally/warnings.h>

#define OTHERS_LIMIT 16
#define LASTING_LIMIT 8

/* Each follows "process 12" or "3 processes". */
static const char *const gap_texts[GAP_COUNT] = {
    [GAP_UNFINISHED] = "left no complete last snapshot, so counts may be off",
    [GAP_NO_HANDOVER] =
        "ended without handing over the last counts, as after a fatal signal or an exit or exec "
        "from C code, so totals may be short; with BPF (sudo) those are caught",
    [GAP_LOST_TOTALS] = "had counts that could not be read or added up, so totals are short",
    [GAP_OUT_OF_MEMORY] = VMT_LACKED_MEMORY,
    [GAP_DISTURBED] = VMT_DISTURBED,
    [GAP_NO_BASELINE] = "came into view while already running, so the start was missed",
    [GAP_MOVED_OUT] = "moved out of the cgroup, so totals include work that was done outside it",
    [GAP_UNREADABLE] = "could not be read while running, so counts may be short; run vmtally "
                       "with sudo, or give it CAP_SYS_PTRACE",
    [GAP_LOST_MARK] = "lost the mark (the soft limit on file locks, which su and sudo reset), so "
                      "the start was missed; count with -a or --cgroup instead",
    [GAP_NOT_COUNTING] = "did not switch on all that was asked for, so totals are short",
    [GAP_LATE] = "ran for a while without switching on, as in a long call to C code or a slow "
                 "loop, so totals may be short",
    [GAP_SUBINTERPRETERS] = VMT_MISSED_SUBINTERPRETERS,
    [GAP_SECOND_PYTHON] = "had more than one copy of CPython running, of which only one is counted",
    [GAP_CLEARED_EARLIER] = "cleared or dumped statistics that began before we did, so totals may "
                            "be short",
    [GAP_OVERSTATED] =
        "was read in the middle of an instruction, so an earlier interval has a count too many",
    [GAP_LOST_ROWS] = "had more rows than fit; the rest is unattributed, but still in the totals",
    [GAP_CUT_STACKS] = "had stacks too deep or too many to keep whole; each such stack has its "
                       "counts, and shows where frames were left out",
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

void gaps_add_findings(struct gaps *gaps, const struct decode_findings *findings, pid_t pid)
{
    if (findings->lost_totals)
        gaps_add(gaps, GAP_LOST_TOTALS, pid);
    if (findings->lost_rows)
        gaps_add(gaps, GAP_LOST_ROWS, pid);
    if (findings->cut_stacks)
        gaps_add(gaps, GAP_CUT_STACKS, pid);
    if (findings->out_of_memory)
        gaps_add(gaps, GAP_OUT_OF_MEMORY, pid);
    if (findings->disturbed)
        gaps_add(gaps, GAP_DISTURBED, pid);
    if (findings->overstated)
        gaps_add(gaps, GAP_OVERSTATED, pid);
    if (findings->cleared_earlier)
        gaps_add(gaps, GAP_CLEARED_EARLIER, pid);
    gaps->has_region |= findings->has_region;
    gaps->events |= findings->events;
}

void gaps_add_other(struct gaps *gaps, enum extent extent, const char *why)
{
    if (extent == LASTING &&
        (gaps->lasting.count >= LASTING_LIMIT || strings_insert(&gaps->lasting, why)))
        gaps->lasting_unlisted = true;
    if (gaps->others.count >= OTHERS_LIMIT || strings_insert(&gaps->others, why))
        gaps->unlisted = true;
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
        gaps_add_other(&next, LASTING, gaps->lasting.items[i]);
    gaps_clear(gaps);
    *gaps = next;
}

void gaps_clear(struct gaps *gaps)
{
    strings_clear(&gaps->others);
    strings_clear(&gaps->lasting);
    memset(gaps, 0, sizeof(*gaps));
}

static int report_kinds(const struct gaps *gaps, struct result *result)
{
    int err = 0;

    for (enum gap gap = 0; !err && gap < GAP_COUNT; gap++) {
        uint64_t processes = gaps->kinds[gap].processes;

        if (processes == 1)
            err = result_warn(result, "process %d %s", gaps->kinds[gap].first, gap_texts[gap]);
        else if (processes)
            err = result_warn(result, "%" PRIu64 " processes (the first was %d) %s", processes,
                              gaps->kinds[gap].first, gap_texts[gap]);
        if (processes && gap != GAP_LOST_ROWS && gap != GAP_CUT_STACKS)
            result->exact = false;
    }
    return err;
}

/* A dropped page matters only if a last snapshot needed it, which is a gap of its own. */
static int report_drops(const struct gaps *gaps, struct result *result)
{
    const struct drops *drops = &gaps->drops;
    int err = 0;

    if (drops->pages && gaps->kinds[GAP_UNFINISHED].processes)
        err = result_warn(result, "the snapshot buffer was full for %llu pages; raise --buffer",
                          drops->pages);
    if (!err && drops->watches)
        err = result_warn(result,
                          "more than %d processes were alive at once, and the rest were left out; "
                          "narrow the target",
                          WATCHES_LIMIT);
    if (!err && drops->notices)
        err = result_warn(result,
                          "the collector fell behind and lost %llu notices of processes starting "
                          "or ending, so totals may be short",
                          drops->notices);
    if (!err && drops->runs)
        err = result_warn(result,
                          "the kernel did not tell us of %llu forks, signals or exits, so totals "
                          "may be short",
                          drops->runs);
    if (drops->watches || drops->notices || drops->runs)
        result->exact = false;
    return err;
}

static int add_warning(const char *warning, void *result)
{
    return result_warn(result, "%s", warning);
}

int gaps_report(const struct gaps *gaps, uint32_t wants, struct result *result)
{
    int err = strings_insert_all(&result->warnings, &gaps->others);

    if (gaps->others.count || gaps->unlisted)
        result->exact = false;
    if (!err && gaps->unlisted)
        err = result_warn(result, "more was missed than is listed here");
    if (!err)
        err = report_kinds(gaps, result);
    if (!err)
        err = report_drops(gaps, result);
    if (!err && wants & VMT_WANT(REGIONS) && !gaps->has_region)
        err = result_warn(result, "no region was entered; mark one with vmtally.region() or "
                                  "sys._stats_on(), or count without regions");
    return err ? err : vmt_warnings_of_events(wants, gaps->events, add_warning, result);
}
