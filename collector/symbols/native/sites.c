#include "symbols/native/sites.h"

#include <unistd.h>

#include "base/clock.h"
#include "base/hash.h"
#include "symbols/native/worker.h"

#define SITES_LIMIT 16384
#define FAILURES_LIMIT 8          /* each can take seconds, so after these no file is read */
#define WORKER_LIFE (60 * SECOND) /* its files keep their file systems from being unmounted */

struct known_site {
    struct site_key {
        struct file_stamp file; /* zeros for the vDSO */
        uint64_t offset;
    } key;
    struct site site;
    UT_hash_handle hh;
};

struct sites {
    struct known_site *table;
    struct worker worker;
    uint64_t worker_ends;
    struct file_stamp slots[WORKER_SLOTS];
    size_t filled; /* slots are used in turn */
    struct file_stamp failures[FAILURES_LIMIT];
    size_t failure_count;
};

struct sites *sites_new(void)
{
    return memory_alloc(1, sizeof(struct sites));
}

static void forget_sites(struct sites *sites)
{
    struct known_site *known = sites->table, *next;

    HASH_CLEAR(hh, sites->table);
    for (; known; known = next) {
        next = known->hh.next;
        free(known);
    }
}

static void stop_worker(struct sites *sites)
{
    worker_stop(&sites->worker);
    sites->filled = 0;
}

void sites_free(struct sites *sites)
{
    stop_worker(sites);
    forget_sites(sites);
    free(sites);
}

void sites_trim(struct sites *sites)
{
    if (HASH_COUNT(sites->table) > SITES_LIMIT)
        forget_sites(sites);
    if (clock_now() > sites->worker_ends)
        stop_worker(sites);
}

static int index_of(const struct file_stamp *files, size_t count, const struct file_stamp *file)
{
    for (size_t i = 0; i < count; i++) {
        if (memcmp(&files[i], file, sizeof(*file)) == 0)
            return (int)i;
    }
    return -1;
}

static bool has_worker(struct sites *sites)
{
    if (!sites->worker.pid && !worker_start(&sites->worker))
        sites->worker_ends = clock_now() + WORKER_LIFE;
    return sites->worker.pid;
}

static bool ask(struct sites *sites, const struct native_record *record,
                struct code_mapping *mapping, struct known_site *known)
{
    const struct file_stamp *file = &known->key.file;
    size_t held = sites->filled < WORKER_SLOTS ? sites->filled : WORKER_SLOTS;
    int slot = mapping ? index_of(sites->slots, held, file) : VDSO_SLOT, fd = -1;
    bool is_answered;

    if (sites->failure_count == FAILURES_LIMIT ||
        index_of(sites->failures, sites->failure_count, file) >= 0 || !has_worker(sites))
        return false;
    if (slot < 0) {
        if ((fd = mapping_open(mapping, record)) < 0)
            return false;
        slot = (int)(sites->filled++ % WORKER_SLOTS);
        sites->slots[slot] = *file;
    }
    is_answered = worker_ask(&sites->worker, (unsigned)slot, fd, known->key.offset, &known->site);
    if (fd >= 0)
        close(fd);
    if (!is_answered) {
        sites->failures[sites->failure_count++] = *file;
        stop_worker(sites);
    }
    return is_answered;
}

const struct site *sites_find(struct sites *sites, const struct native_record *record,
                              struct code_mapping *mapping, uint64_t address)
{
    struct site_key key = {.offset = address - record->machine.vdso};
    struct known_site *known;

    if (mapping && !mapping->file.size)
        return NULL;
    if (mapping)
        key = (struct site_key){mapping->file, address - mapping->start + mapping->offset};
    HASH_FIND(hh, sites->table, &key, sizeof(key), known);
    if (known)
        return &known->site;
    known = memory_alloc(1, sizeof(*known));
    known->key = key;
    if (!ask(sites, record, mapping, known)) {
        free(known);
        return NULL;
    }
    HASH_ADD(hh, sites->table, key, sizeof(key), known);
    return &known->site;
}
