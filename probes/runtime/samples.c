#include "runtime/samples.h"

#include <errno.h>
#include <string.h>
#include <sys/param.h>

#include "runtime/held.h"
#include "runtime/memory.h"
#include "runtime/system.h"

#define SAMPLES (1U << 17)
#define SOURCE_BITS 13

/* What makes samples weigh more, so that there are fewer. */
#define SAMPLES_A_SOURCE 1024   /* that are live, before each further one weighs more */
#define SAMPLES_A_DOUBLING 8192 /* that are live in all */
#define TIME_SHARE 1000         /* samples of garbage take one part of the time in so many */
#define DEBT_NS (250 * VMT_MILLISECOND) /* that doubles their weight */
#define MOST_DEBT_NS (8 * DEBT_NS)
#define LONGEST_SAMPLE_NS 50000 /* the thread may have been off its CPU */

/* A large program has thousands of sources, and each takes several samples to prove garbage. To
 * find their stacks would cost far more than all the rest, so most of those are scouts. */
#define FEW_BYTES (4 * VMT_FINE_SAMPLE) /* from which little can be told of a source */
#define FIRST_SAMPLES 256               /* none of which is a scout */
#define SCOUTS_A_PLACE (VMT_COARSE_SAMPLE / VMT_FINE_SAMPLE)
#define MOST_SCOUTED (2 * VMT_COARSE_SAMPLE) /* live bytes: a leak can come from many sources */

struct sample {
    const void *memory;
    struct vmt_held *held; /* NULL for a scout */
    uint64_t weight;
    uint32_t source;
    uint32_t next; /* in its bucket, or among the unused; 0 ends either list */
};

struct table {
    uint32_t buckets[1 << VMT_BUCKET_BITS];
    uint32_t unused, highest;
    struct sample samples[SAMPLES];
};

uint32_t vmt_samples_filter[1 << VMT_BUCKET_BITS];

/* These are read without the lock. A stale figure changes how often we sample, and no estimate. */
static struct source {
    float live, freed; /* bytes */
} sources[1 << SOURCE_BITS];

static struct {
    struct vmt_writer *writer; /* NULL while no samples are taken */
    struct table *table;
    uint32_t count;
    uint64_t taken;
    uint64_t scouted; /* the weight of the live scouts */
    int64_t began_ns;
    int64_t paid_ns; /* when the samples of garbage so far will have been paid for */
} heap;

void vmt_samples_use(struct vmt_writer *writer)
{
    struct table *old = heap.table;

    if (writer && writer == heap.writer)
        return;
    VMT_PUBLISH(heap.writer, NULL);
    VMT_PUBLISH(heap.table, NULL);
    if (old) {
        vmt_unmap(old, sizeof(*old));
        memset(vmt_samples_filter, 0, sizeof(vmt_samples_filter));
        memset(sources, 0, sizeof(sources));
    }
    if (!writer)
        return;
    heap.scouted = heap.taken = heap.count = 0;
    heap.began_ns = heap.paid_ns = vmt_now_ns();
    VMT_PUBLISH(heap.table, vmt_map(sizeof(*heap.table)));
    if (heap.table)
        VMT_PUBLISH(heap.writer, writer);
    else
        vmt_block_note_loss(VMT_WANTS_OF(VMT_WANT(MEMORY)));
}

void vmt_samples_after_fork(void)
{
    VMT_PUBLISH(heap.writer, NULL);
}

/* What is live when CPython begins to tear itself down stays so. */
bool vmt_samples_are_taken(void)
{
    return __atomic_load_n(&heap.writer, __ATOMIC_RELAXED) && !vmt_lock_is_mine() &&
           !vmt_host_is_ending();
}

uint64_t vmt_samples_session(void)
{
    return (uint64_t)heap.began_ns;
}

uint32_t vmt_samples_source(const void *instruction)
{
    return (uint32_t)((uintptr_t)instruction * 0x9e3779b97f4a7c15 >> (64 - SOURCE_BITS));
}

/* How many bytes it has freed for each that it keeps. */
static float waste_of(const struct source *source)
{
    return source->freed / (MAX(source->live, 0) + FEW_BYTES);
}

static uint64_t coarsest_weight(int64_t now_ns)
{
    int64_t debt_ns = MIN(heap.paid_ns - now_ns, MOST_DEBT_NS);

    return VMT_COARSE_SAMPLE << MAX(debt_ns, 0) / DEBT_NS;
}

uint64_t vmt_samples_least_weight(uint32_t source, int64_t now_ns)
{
    float least = MIN(VMT_FINE_SAMPLE * waste_of(&sources[source]), (float)coarsest_weight(now_ns));

    least = MAX(least, sources[source].live / SAMPLES_A_SOURCE);
    least = MAX(least, (float)((uint64_t)VMT_FINE_SAMPLE << heap.count / SAMPLES_A_DOUBLING));
    return (uint64_t)MIN(least, 1U << 31);
}

uint64_t vmt_samples_placed_weight(const struct vmt_allocation *allocation, uint64_t least,
                                   int64_t now_ns)
{
    if (heap.taken < FIRST_SAMPLES || heap.scouted >= MOST_SCOUTED ||
        allocation->size >= VMT_FINE_SAMPLE || sources[allocation->source].live >= FEW_BYTES)
        return 0;
    return MIN(SCOUTS_A_PLACE * least, coarsest_weight(now_ns));
}

static void link_sample(struct table *table, uint32_t index)
{
    uint32_t hash = vmt_samples_hash(table->samples[index].memory);

    table->samples[index].next = table->buckets[hash / 32];
    table->buckets[hash / 32] = index;
    __atomic_or_fetch(&vmt_samples_filter[hash / 32], 1U << hash % 32, __ATOMIC_RELAXED);
}

/* Its index, or 0 if there is none. */
static uint32_t unlink_sample(struct table *table, const void *memory)
{
    uint32_t bucket = vmt_samples_hash(memory) / 32, found = 0, bits = 0;

    for (uint32_t *link = &table->buckets[bucket]; *link;) {
        struct sample *sample = &table->samples[*link];

        if (sample->memory == memory) {
            found = *link;
            *link = sample->next;
        } else {
            bits |= 1U << vmt_samples_hash(sample->memory) % 32;
            link = &sample->next;
        }
    }
    __atomic_store_n(&vmt_samples_filter[bucket], bits, __ATOMIC_RELAXED);
    return found;
}

static bool move_sample(struct table *table, const void *from, const void *to)
{
    uint32_t index = unlink_sample(table, from);
    struct sample *sample = &table->samples[index];

    if (index && to) {
        sample->memory = to;
        link_sample(table, index);
    } else if (index) {
        if (sample->held)
            vmt_held_subtract(sample->held, sample->weight);
        else
            heap.scouted -= sample->weight;
        sources[sample->source].live -= (float)sample->weight;
        sources[sample->source].freed += (float)sample->weight;
        sample->next = table->unused;
        table->unused = index;
        heap.count--;
    }
    return index;
}

bool vmt_samples_move(const void *from, const void *to)
{
    bool moved;

    if (!vmt_samples_are_taken())
        return false;
    vmt_lock();
    moved = heap.writer && move_sample(heap.table, from, to);
    vmt_unlock();
    return moved;
}

static bool keep(struct table *table, struct sample sample, int64_t now_ns)
{
    uint32_t index = table->unused;

    if (heap.count == SAMPLES - 1)
        return false;
    if (index)
        table->unused = table->samples[index].next;
    else
        index = ++table->highest;
    table->samples[index] = sample;
    link_sample(table, index);
    if (sample.held)
        vmt_held_add(sample.held, sample.weight, now_ns);
    else
        heap.scouted += sample.weight;
    sources[sample.source].live += (float)sample.weight;
    heap.count++;
    heap.taken++;
    return true;
}

struct addition {
    const struct vmt_allocation *allocation;
    const void *memory;
};

/* A scout has no hit. */
static void add_at(const struct vmt_hit *hit, const struct vmt_writer *own, void *context)
{
    const struct addition *addition = context;
    const struct vmt_allocation *allocation = addition->allocation;
    struct sample sample = {addition->memory, NULL, allocation->weight, allocation->source, 0};
    int64_t now = vmt_now_ns();
    struct vmt_writer *writer;

    vmt_lock();
    if ((writer = heap.writer)) {
        /* A sample at this address has been freed where we could not see it. */
        move_sample(heap.table, sample.memory, NULL);
        if (hit)
            sample.held =
                vmt_held_count(writer, own, hit, allocation->size, sample.weight, heap.began_ns);
        if ((hit && !sample.held) || !keep(heap.table, sample, now))
            vmt_block_note_loss(VMT_WANTS_OF(VMT_WANT(MEMORY)));
        if (waste_of(&sources[sample.source]) > 1)
            heap.paid_ns = MIN(MAX(heap.paid_ns, now), now + MOST_DEBT_NS) +
                           TIME_SHARE * MIN(vmt_now_ns() - now, LONGEST_SAMPLE_NS);
    }
    vmt_unlock();
}

void vmt_samples_add(const struct vmt_allocation *allocation, const void *memory)
{
    struct addition addition = {allocation, memory};
    int saved_errno = errno;

    if (!vmt_samples_are_taken())
        return;
    if (allocation->is_scout)
        add_at(NULL, NULL, &addition);
    else
        vmt_host_locate(add_at, &addition);
    errno = saved_errno;
}
