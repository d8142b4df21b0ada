#include "sources/time/losses.h"

#include <inttypes.h>

#include <vmtally/sampled.h>

static bool is_notable(const struct losses *losses, uint64_t period_ns, uint64_t part, double share)
{
    return part * period_ns >= LOSSES_NOTABLE_NS && (double)part > share * (double)losses->samples;
}

static void report_clocks(const struct losses *losses, struct result *result)
{
    if (losses->short_pid && !losses->dropped)
        result_warn(result, PROBLEM_LOST_TIME,
                    "process %" PRIu32 " used CPU time that no sample saw, which counts "
                    "toward time.cpu_ns alone, at no place; the kernel may have throttled "
                    "the samples (lower --rate), or its CPython exports no symbols",
                    losses->short_pid);
    if (losses->over_pid)
        result_warn(result, PROBLEM_LOST_TIME,
                    "the samples of process %" PRIu32 " add up to more than its CPU time; "
                    "interrupts or a hypervisor may have taken the rest, or it runs in step "
                    "with them (change --rate)",
                    losses->over_pid);
    if (losses->denied_pid)
        result_warn(result, PROBLEM_NO_PRIVILEGE,
                    "process %" PRIu32
                    " may run CPython, but cannot be sampled without CAP_SYS_PTRACE",
                    losses->denied_pid);
}

static void report_gaps(const struct losses *losses, uint64_t period_ns, struct result *result)
{
    report_clocks(losses, result);
    if (losses->dropped)
        result_warn(result, PROBLEM_FELL_BEHIND,
                    "the collector fell behind, so %" PRIu64 " samples count toward "
                    "time.cpu_ns alone, and in no row; lower --rate",
                    losses->dropped);
    if (is_notable(losses, period_ns, losses->unreadable, 0.1))
        result_warn(result, PROBLEM_LOST_TIME,
                    "the frames of over a tenth of the samples could not be read, so "
                    "their time is at no place");
    if (is_notable(losses, period_ns, losses->in_gc_unsure, 0.02))
        result_warn(result, PROBLEM_GC_TIME_SHORT,
                    "time.gc_ns may be short: Python code ran during collections, "
                    "and before 3.15 CPython does not say in which thread they are");
}

void losses_report(const struct losses *losses, uint64_t period_ns, struct result *result)
{
    size_t known = result->problems.count;

    report_gaps(losses, period_ns, result);
    bool has_gaps = result->problems.count > known || losses->lacks_a_version;

    if (!has_gaps && !losses->is_placed && losses->used_ns >= LOSSES_NOTABLE_NS) {
        has_gaps = true;
        if (losses->samples)
            result_warn(result, PROBLEM_LOST_TIME,
                        "no sample found a Python frame, so the time is at no "
                        "place; it may be in threads of C libraries");
        else
            result_warn(result, PROBLEM_FEW_SAMPLES,
                        "CPython used CPU time between the samples; raise --rate");
    }
    result->exact &= !has_gaps;
    result->samples = losses->samples;
    result->lost_samples = losses->lost;
}
