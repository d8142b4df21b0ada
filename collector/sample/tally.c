#include "sample/tally.h"

#include <inttypes.h>

#include <vmtally/sampled.h>

static bool is_notable(const struct tally *tally, uint64_t period_ns, uint64_t part, double share)
{
    return part * period_ns >= TALLY_NOTABLE_NS && (double)part > share * (double)tally->samples;
}

static int report_clocks(const struct tally *tally, struct result *result)
{
    int err = 0;

    if (tally->short_pid && !tally->dropped)
        err = result_warn(result, PROBLEM_LOST_TIME,
                          "process %" PRIu32 " used CPU time that no sample saw, which counts "
                          "toward time.cpu_ns alone, at no place; the kernel may have throttled "
                          "the samples (lower --rate), or its CPython exports no symbols",
                          tally->short_pid);
    if (!err && tally->over_pid)
        err = result_warn(result, PROBLEM_LOST_TIME,
                          "the samples of process %" PRIu32 " add up to more than its CPU time; "
                          "interrupts or a hypervisor may have taken the rest, or it runs in step "
                          "with them (change --rate)",
                          tally->over_pid);
    if (!err && tally->denied_pid)
        err = result_warn(result, PROBLEM_NO_PRIVILEGE,
                          "process %" PRIu32
                          " may run CPython, but cannot be sampled without CAP_SYS_PTRACE",
                          tally->denied_pid);
    return err;
}

static int report_gaps(const struct tally *tally, uint64_t period_ns, struct result *result)
{
    int err = report_clocks(tally, result);

    if (!err && tally->dropped)
        err = result_warn(result, PROBLEM_FELL_BEHIND,
                          "the collector fell behind, so %" PRIu64 " samples count toward "
                          "time.cpu_ns alone, and in no row; lower --rate",
                          tally->dropped);
    if (!err && is_notable(tally, period_ns, tally->unreadable, 0.1))
        err = result_warn(result, PROBLEM_LOST_TIME,
                          "the frames of over a tenth of the samples could not be read, so "
                          "their time is at no place");
    if (!err && is_notable(tally, period_ns, tally->in_gc_unsure, 0.02))
        err = result_warn(result, PROBLEM_GC_TIME_SHORT,
                          "time.gc_ns may be short: Python code ran during collections, "
                          "and before 3.15 CPython does not say in which thread they are");
    return err;
}

int tally_report(const struct tally *tally, uint64_t period_ns, struct result *result)
{
    size_t known = result->problems.count;
    int err = report_gaps(tally, period_ns, result);
    bool has_gaps = result->problems.count > known || tally->lacks_a_version;

    if (!err && !has_gaps && !tally->is_placed && tally->used_ns >= TALLY_NOTABLE_NS) {
        has_gaps = true;
        if (tally->samples)
            err = result_warn(result, PROBLEM_LOST_TIME,
                              "no sample found a Python frame, so the time is at no "
                              "place; it may be in threads of C libraries");
        else
            err = result_warn(result, PROBLEM_FEW_SAMPLES,
                              "CPython used CPU time between the samples; raise --rate");
    }
    if (!err && tally->lost_rows)
        err = result_warn(result, PROBLEM_ROWS_FULL,
                          "there were more rows of time than fit; the rest is unattributed");
    result->exact &= !has_gaps;
    result->samples = tally->samples;
    result->lost_samples = tally->lost;
    return err;
}
