/* A timeline keeps within its limits, and loses no time, in runs too long for a live test. */
#include "unit.h"

#include <stdlib.h>

#include "model/timeline.h"

#define SLEEPING (STATE_WAITING + REASON_SLEEP)

struct run {
    struct stacks stacks;
    struct timeline *timeline;
};

static void add(struct run *run, uint32_t tid, uint64_t from_us, uint64_t length_us,
                enum thread_state state, int32_t line)
{
    struct timeline_span span = {from_us, from_us + length_us, length_us * 1000, .state = state};

    run->timeline = run->timeline ?: timeline_new(&run->stacks, 0);
    span.thread = timeline_add_thread(run->timeline, (struct timeline_thread){1, .tid = tid});
    assert_ok(stacks_push(&run->stacks, NULL, &(struct stack_frame){.line = line}, &span.stack));
    timeline_add(run->timeline, span);
    assert_true(run->timeline->span_count < 2UL * TIMELINE_SPANS_LIMIT);
}

static void settle(struct run *run)
{
    timeline_settle(run->timeline);
    assert_true(run->timeline->span_count <= TIMELINE_SPANS_LIMIT);
    assert_true(run->timeline->thread_count <= TIMELINE_THREADS_LIMIT + 1);
}

/* -1 stands for any. */
static uint64_t used_us(const struct run *run, int64_t tid, int32_t line)
{
    uint64_t ns = 0;

    FOR_EACH_SPAN (run->timeline) {
        if ((tid < 0 || run->timeline->threads[span->thread].tid == tid) &&
            (line < 0 || (span->stack && span->stack->frame->line == line)))
            ns += span->ns;
    }
    return ns / 1000;
}

static void release(struct run *run)
{
    timeline_free(run->timeline);
    stacks_clear(&run->stacks);
}

TEST(an_hour_keeps_its_stacks_and_the_time_of_a_spike)
{
    enum { REQUESTS = 360000, SPIKE = 200000, SPIKE_LINE = 99 };
    struct run run = {0};

    for (uint64_t i = 0; i < REQUESTS; i++) {
        add(&run, 1, i * 10000, 3000, STATE_RUNNING, i == SPIKE ? SPIKE_LINE : 1);
        add(&run, 1, i * 10000 + 3000, 7000, SLEEPING, 2);
    }
    settle(&run);
    assert_int_equal(used_us(&run, 1, 1), (REQUESTS - 1) * 3000ULL);
    assert_int_equal(used_us(&run, 1, 2), REQUESTS * 7000ULL);
    assert_int_equal(used_us(&run, 1, SPIKE_LINE), 3000);
    FOR_EACH_SPAN (run.timeline) {
        if (span->stack->frame->line == SPIKE_LINE)
            assert_int_equal(span->from_us, SPIKE * 10000ULL);
        assert_true(span->to_us - span->from_us <= 2 * run.timeline->resolution_us);
    }
    assert_true(run.timeline->resolution_us < 1000000);
    release(&run);
}

TEST(samples_without_a_break_are_one_span)
{
    struct run run = {0};

    for (uint64_t i = 0; i < 1000; i++)
        add(&run, 1, i * 5000 + i % 7 + (i >= 400) * 1000, 5000, STATE_RUNNING, 1);
    settle(&run);
    assert_int_equal(run.timeline->span_count, 2);
    assert_int_equal(run.timeline->spans[0].ns, 400 * 5000000ULL);
    release(&run);
}

TEST(countless_threads_share_the_pool)
{
    enum { THREADS = 100000, BUSY = 9000 };
    struct run run = {0};

    for (uint32_t tid = 1; tid <= THREADS; tid++)
        add(&run, tid, tid * 1000ULL, tid == BUSY ? 900 : 100, STATE_RUNNING, 1);
    settle(&run);
    assert_int_equal(used_us(&run, BUSY, 1), 900);
    assert_int_equal(used_us(&run, -1, 1), THREADS * 100 + 800);
    assert_int_equal(run.timeline->threads[run.timeline->thread_count - 1].tid, 0);
    release(&run);
}

TEST(among_countless_stacks_the_lightest_go)
{
    enum { SPANS = 150000, HEAVY_LINE = SPANS };
    struct run run = {0};

    for (int32_t i = 0; i < SPANS; i++) {
        bool is_heavy = i % 100 == 0;

        add(&run, 1, i * 100ULL, is_heavy ? 90 : 10, SLEEPING, is_heavy ? HEAVY_LINE : i);
    }
    settle(&run);
    assert_int_equal(used_us(&run, 1, HEAVY_LINE), SPANS / 100 * 90);
    assert_int_equal(used_us(&run, 1, -1), SPANS * 10 + SPANS / 100 * 80);
    assert_true(run.timeline->length_us / run.timeline->resolution_us >= 128);
    release(&run);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_hour_keeps_its_stacks_and_the_time_of_a_spike),
        cmocka_unit_test(samples_without_a_break_are_one_span),
        cmocka_unit_test(countless_threads_share_the_pool),
        cmocka_unit_test(among_countless_stacks_the_lightest_go),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
