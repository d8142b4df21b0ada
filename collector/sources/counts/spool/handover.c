#include "sources/counts/spool/handover.h"

#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/message.h"
#include "sources/counts/spool/execs.h"
#include "sources/counts/spool/unannounced.h"
#include "target/named.h"

#define SHORTEST_PERIOD (20 * MILLISECOND)
#define LONGEST_PERIOD SECOND
#define REST_PER_WORK 50 /* so that looking for unannounced Pythons takes 2% of a processor */
#define COPY_PERIOD (100 * MILLISECOND)
#define REST_PER_COPY 20
#define GRACE SECOND
#define GRACE_PAUSE_US 5000

struct handover {
    struct ledger *ledger;
    struct binaries *binaries;
    struct spool *spool;
    struct copies *copies;
    struct unannounced *unannounced;
    struct missed *missed; /* those that announce no block */
    struct execs *execs;
    struct missed *agentless; /* those that load no agent, however brief they are */
    uint32_t parts;
    uint64_t look_due;
    uint64_t copy_due;
};

static void on_gap(void *context, enum extent extent, enum problem_code code, const char *why)
{
    struct handover *handover = context;

    gaps_add_other(&handover->ledger->gaps, extent, code, why);
}

static void on_notice(void *context, const struct notice *notice)
{
    struct handover *handover = context;

    if (notice->kind == NOTICE_ANNOUNCED)
        unannounced_clear(handover->unannounced, (pid_t)notice->pid);
    ledger_notice(handover->ledger, notice);
}

static void catch_up(void *context)
{
    struct handover *handover = context;

    feed_deliver_notices(&handover->ledger->feed);
}

static void read_execs(void *context)
{
    struct handover *handover = context;

    if (!execs_read(handover->execs, handover->agentless))
        on_gap(handover, PASSING, PROBLEM_FELL_BEHIND,
               "the collector fell behind the programs being started, so a Python without the "
               "agent may have been missed");
}

static void add_names(struct strings *names, const struct vmt_layout *layout,
                      struct vmt_wants wants)
{
    for (unsigned want = 0; want < layout->wants.length; want++) {
        if (vmt_wants_has(&wants, want))
            strings_insert(names, layout->wants.at[want].name);
    }
}

/* Wants go by name, since any interpreter may start. One that we know can have some that we lack.
 */
static int open_spool(struct handover *handover, const struct request *ours, pid_t command)
{
    struct strings names = {0};

    add_names(&names, &vmt_builtin_layout, ours->asked);
    handover->parts = ours->parts;
    for (unsigned number = 1; number <= binaries_count(handover->binaries); number++) {
        const struct binary *binary = binaries_get(handover->binaries, number);
        const struct request *request =
            &interpreters_get(&handover->ledger->interpreters, binary)->request;

        handover->parts |= request->parts;
        add_names(&names, binary->layout, request->asked);
    }

    int err = spool_open(&names, handover->parts, command, &handover->spool);
    strings_clear(&names);
    return err;
}

int handover_open(const struct target_options *target, pid_t command, const struct request *ours,
                  struct ledger *ledger, struct handover **opened)
{
    struct handover *handover = memory_alloc(1, sizeof(*handover));
    int err;

    *opened = handover;
    handover->binaries = binaries_new(NULL);
    handover->ledger = ledger;
    err = named_find(target, handover->binaries) ?: open_spool(handover, ours, command);
    if (err)
        return err;
    handover->copies = copies_new(
        &(struct copies_plan){handover->spool, handover->binaries, on_notice, on_gap, handover});
    handover->missed = missed_new(&(struct missed_plan){true, NULL, on_gap, catch_up, handover});
    handover->agentless =
        missed_new(&(struct missed_plan){true, NULL, on_gap, read_execs, handover});
    handover->execs = execs_open(command);
    handover->unannounced = unannounced_new(&(struct unannounced_plan){
        command, target->command[0], handover->spool, handover->copies, handover->missed});
    ledger->binaries = handover->binaries;
    ledger->feed = copies_feed(handover->copies);
    return 0;
}

void handover_close(struct handover *handover)
{
    if (!handover)
        return;
    unannounced_free(handover->unannounced);
    missed_free(handover->missed);
    missed_free(handover->agentless);
    execs_close(handover->execs);
    copies_free(handover->copies);
    spool_close(handover->spool);
    binaries_free(handover->binaries);
    free(handover);
}

int handover_fd(const struct handover *handover)
{
    return spool_fd(handover->spool);
}

uint64_t handover_due(const struct handover *handover)
{
    uint64_t due = clock_earlier(handover->look_due, handover->copy_due);

    return handover->execs ? clock_earlier(due, clock_now() + SHORTEST_PERIOD) : due;
}

static void look_for_unannounced(struct handover *handover)
{
    uint64_t before = clock_own_cpu(), rest;

    unannounced_look(handover->unannounced);
    rest = (clock_own_cpu() - before) * REST_PER_WORK;
    handover->look_due = clock_now() + MIN(MAX(rest, SHORTEST_PERIOD), LONGEST_PERIOD);
}

static void copy_blocks(struct handover *handover)
{
    uint64_t before = clock_own_cpu(), rest;

    copies_copy_blocks(handover->copies, handover->parts);
    rest = (clock_own_cpu() - before) * REST_PER_COPY;
    handover->copy_due = clock_now() + MAX(rest, COPY_PERIOD);
}

/* Helpers such as multiprocessing's resource tracker end just after COMMAND. As orphans, Yama no
 * longer lets us read them. */
static void await_orphans(struct handover *handover)
{
    uint64_t deadline = clock_now() + GRACE;

    while (copies_await_unreadable(handover->copies) && clock_now() < deadline) {
        usleep(GRACE_PAUSE_US);
        feed_deliver_notices(&handover->ledger->feed);
    }
}

void handover_settle(struct handover *handover)
{
    unannounced_look(handover->unannounced);
    missed_settle(handover->missed);
    missed_settle(handover->agentless);
}

void handover_update(struct handover *handover, bool last)
{
    if (clock_now() >= handover->look_due)
        look_for_unannounced(handover);
    catch_up(handover);
    if (clock_now() >= handover->copy_due)
        copy_blocks(handover);
    missed_update(handover->missed);
    read_execs(handover);
    missed_update(handover->agentless);
    if (last) {
        handover_settle(handover);
        await_orphans(handover);
    }
    spool_report(handover->spool, on_gap, handover);
}
