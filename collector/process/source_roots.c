#include "process/source_roots.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/memory.h"
#include "base/proc.h"
#include "base/text.h"

#define ROOTS_LIMIT 256
#define CHECKSUM_SIZE sizeof("12345678")
#define UNKNOWN "--------"

struct root_identity {
    uint64_t mounts; /* their namespace */
    uint64_t device, inode;
};

struct source_root {
    struct root_identity identity;
    uint64_t since_ns;  /* its oldest process has run since then */
    pid_t first, last;  /* of its processes */
    int folder, mounts; /* -1 until they are opened; our own `folder` is AT_FDCWD */
};

static int open_of(pid_t pid, const char *name)
{
    char path[64];

    snprintf(path, sizeof(path), "/proc/%d/%s", pid, name);
    return open(path, O_PATH | O_CLOEXEC);
}

static void close_root(struct source_root *root)
{
    if (root->folder >= 0)
        close(root->folder);
    if (root->mounts >= 0)
        close(root->mounts);
    root->folder = root->mounts = -1;
}

/* The namespace is held too, as its mounts would go with its last process. */
static bool open_root(pid_t pid, struct source_root *root)
{
    pid_t thread = proc_living_thread(pid);
    struct stat folder, mounts;

    root->folder = open_of(thread, "root");
    root->mounts = open_of(thread, "ns/mnt");
    if (root->folder < 0 || root->mounts < 0 || fstat(root->folder, &folder) < 0 ||
        fstat(root->mounts, &mounts) < 0) {
        close_root(root);
        return false;
    }
    root->identity = (struct root_identity){mounts.st_ino, folder.st_dev, folder.st_ino};
    return true;
}

static bool are_same(const struct source_root *a, const struct source_root *b)
{
    return memcmp(&a->identity, &b->identity, sizeof(a->identity)) == 0;
}

/* A forked worker runs what its parent has imported. The kernel rounds a start down to a tick. */
static uint64_t started_ns(pid_t pid)
{
    uint64_t tick_ns = SECOND / (uint64_t)sysconf(_SC_CLK_TCK);
    struct proc_stat stat, parent;

    if (proc_stat(pid, &stat) || !stat.started)
        proc_stat(getpid(), &stat);
    while (stat.is_fork && !proc_stat(stat.parent, &parent) && parent.started)
        stat = parent;
    return clock_read(CLOCK_REALTIME) - clock_read(CLOCK_BOOTTIME) + (stat.started + 1) * tick_ns;
}

static void add_root(struct source_roots *roots, struct source_root *root)
{
    for (struct source_root *old = roots->items; old && old < roots->items + roots->count; old++) {
        if (are_same(old, root)) {
            old->since_ns = MIN(old->since_ns, root->since_ns);
            old->last = root->last;
            close_root(root);
            return;
        }
    }
    if (roots->count < ROOTS_LIMIT) {
        ARRAY_APPEND(roots->items, roots->count, *root);
    } else {
        roots->is_incomplete = true;
        close_root(root);
    }
}

/* A process that has ended already is taken to have had our root. */
void source_roots_add(struct source_roots *roots, pid_t pid, bool is_of_command)
{
    struct source_root root = {.since_ns = started_ns(pid), .first = pid, .last = pid}, own = root;

    open_root(getpid(), &own);
    close_root(&own);
    if (!open_root(pid, &root))
        root.identity = own.identity;
    if (!is_of_command || are_same(&root, &own))
        close_root(&root);
    if (are_same(&root, &own))
        root.folder = AT_FDCWD;
    add_root(roots, &root);
}

void source_roots_clear(struct source_roots *roots)
{
    for (size_t i = 0; i < roots->count; i++)
        close_root(&roots->items[i]);
    free(roots->items);
    *roots = (struct source_roots){0};
}

static bool reopen(struct source_root *root, pid_t pid)
{
    struct source_root again = *root;

    if (open_root(pid, &again) && are_same(root, &again))
        *root = again;
    else
        close_root(&again);
    return root->folder >= 0;
}

/* Every root that has the file must have had the same one all along. A relative name tells nothing,
 * as a process may change its folder. */
static void find_checksum(const struct source_roots *roots, const char *path,
                          char checksum[CHECKSUM_SIZE])
{
    bool is_sure = !roots->is_incomplete && path[0] == '/';
    size_t found = 0;
    uint32_t last = 0;

    for (size_t i = 0; is_sure && i < roots->count; i++) {
        struct source_file file;

        if (!source_file_read(roots->items[i].folder, path, &file))
            continue;
        is_sure =
            file.changed_ns <= roots->items[i].since_ns && (!found++ || file.checksum == last);
        last = file.checksum;
        free(file.text);
    }
    snprintf(checksum, CHECKSUM_SIZE, is_sure && found ? "%08x" : UNKNOWN, last);
}

static void gather_files(const struct result *result, struct interner *files)
{
    const struct stacks *stacks = result_stacks(result);

    for (size_t i = 0; i < stacks_frame_count(stacks); i++) {
        if (stacks_frame_at(stacks, i)->kind != FRAME_NATIVE)
            interner_add_text(files, stacks_frame_at(stacks, i)->file);
    }
    for (size_t i = 0; i < result_row_count(result); i++) {
        if (result_row(result, i)->key.by & BY_PLACE)
            interner_add_text(files, result_row(result, i)->key.file);
    }
}

void source_roots_describe(struct source_roots *roots, struct result *result)
{
    struct interner files = {0};
    struct strings sources = {0};

    for (size_t i = 0; i < roots->count; i++) {
        struct source_root *root = &roots->items[i];

        if (root->folder == -1 && !reopen(root, root->first) && !reopen(root, root->last))
            roots->is_incomplete = true;
    }
    gather_files(result, &files);
    for (size_t i = 0; i < files.count && sources.count < STRINGS_LIMIT; i++) {
        const char *path = files.entries[i].bytes;
        char checksum[CHECKSUM_SIZE], *item;

        find_checksum(roots, path, checksum);
        item = memory_printf("%s %s", checksum, path);
        strings_append(&sources, item);
        free(item);
    }
    strings_insert_all(&result->sources, &sources);
    result->roots = roots;
    strings_clear(&sources);
    interner_clear(&files);
}

/* Results that were added up may each have had another file of that name. */
static bool is_the_one(const struct result *result, const char *path,
                       const struct source_file *file)
{
    char checksum[CHECKSUM_SIZE];
    bool is_listed = false;

    snprintf(checksum, sizeof(checksum), "%08x", file->checksum);
    for (size_t i = 0; i < result->sources.count; i++) {
        const char *item = result->sources.items[i], *blank = strchr(item, ' ');

        if (!blank || strcmp(blank + 1, path) != 0)
            continue;
        if (!text_starts_with(item, checksum))
            return false;
        is_listed = true;
    }
    /* `started` is rounded down. */
    return is_listed || !result->started || file->written_ns / SECOND <= (uint64_t)result->started;
}

enum source_verdict source_roots_read(const struct result *result, const char *path,
                                      struct source_file *file)
{
    size_t count = result->roots ? result->roots->count : 0;
    enum source_verdict verdict = SOURCE_ABSENT;

    for (size_t i = 0; i <= count; i++) {
        if (!source_file_read(i < count ? result->roots->items[i].folder : AT_FDCWD, path, file))
            continue;
        if (is_the_one(result, path, file))
            return SOURCE_RAN;
        verdict = SOURCE_DIFFERS;
        free(file->text);
    }
    return verdict;
}
