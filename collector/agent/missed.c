#include "agent/missed.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <vmtally/doorbell.h>

#include "agent/files.h"
#include "agent/obstacle.h"
#include "base/array.h"
#include "base/clock.h"
#include "base/hash.h"

#define FILES_LIMIT 1024
#define START_UP (5 * SECOND)      /* on a machine that is very busy */
#define LAST_START_UP (SECOND / 2) /* at the end of a run, when there is no later look */

struct file {
    struct file_version version;
    struct python *python; /* NULL for any other program */
    UT_hash_handle hh;
};

/* One exec of a Python that can take the agent. */
struct start {
    uint64_t key;                /* the PID, below the number of the exec */
    const struct python *python; /* NULL once it has taken the agent, or has been told of */
    uint64_t since;
    bool ended; /* at the last look; its news has been read since */
    UT_hash_handle hh;
};

struct missed {
    bool launched;
    gap_visitor *visit;
    void *context;
    struct file *files;
    struct start *starts;
};

struct missed *missed_new(bool launched, gap_visitor *visit, void *context)
{
    struct missed *missed = malloc(sizeof(*missed));

    if (missed)
        *missed = (struct missed){.launched = launched, .visit = visit, .context = context};
    return missed;
}

void missed_free(struct missed *missed)
{
    struct start *start = missed ? missed->starts : NULL;
    struct file *file = missed ? missed->files : NULL;

    if (!missed)
        return;
    HASH_CLEAR(hh, missed->starts);
    HASH_CLEAR(hh, missed->files);
    for (struct start *next; start; start = next) {
        next = start->hh.next;
        free(start);
    }
    for (struct file *next; file; file = next) {
        next = file->hh.next;
        free(file->python);
        free(file);
    }
    free(missed);
}

const char *missed_words(const struct python *python, bool launched, char why[MISSED_WORDS_SIZE])
{
    char name[PYTHON_NAME_SIZE];
    const char *reason = "ran without vmtally's agent; run `vmtally preload` on it or its venv";

    if (!python_takes_agent(python))
        reason = VMT_AGENT_UNFIT;
    else if (files_library(why))
        reason = NO_AGENT;
    else if (launched)
        reason = "ran without vmtally's agent; keep PYTHONPATH and drop -I, -E and -S, or for all "
                 "but -S run `vmtally preload` on it or its venv";
    snprintf(why, MISSED_WORDS_SIZE, "%s (%s) is left out: it %s", python->path,
             python_name(python, name), reason);
    return why;
}

static void tell(const struct missed *missed, const struct python *python)
{
    char why[MISSED_WORDS_SIZE];

    missed->visit(missed->context, LASTING, missed_words(python, missed->launched, why));
}

/* The process may have ended, so the path is also tried as we and its parent see it. */
static struct python *read_python(const struct news_record *record, const char *path)
{
    const uint32_t viewers[] = {record->pid, record->parent, (uint32_t)getpid()};
    struct python *python = malloc(sizeof(*python));
    char rooted[NEWS_NAMES_SIZE + 32];
    int fd = -1;

    for (size_t i = 0; fd < 0 && i < ARRAY_LENGTH(viewers); i++) {
        snprintf(rooted, sizeof(rooted), "/proc/%u/root%s", viewers[i], path);
        fd = open(rooted, O_PATH | O_CLOEXEC);
    }
    if (python && (fd < 0 || survey_file(fd, path, python) || python->patched)) {
        free(python);
        python = NULL;
    }
    if (fd >= 0)
        close(fd);
    return python;
}

static const struct python *find_python(struct missed *missed, const struct news_record *record,
                                        const char *path)
{
    struct python *python;
    struct file *file;

    HASH_FIND(hh, missed->files, &record->file, sizeof(record->file), file);
    if (file)
        return file->python;
    python = read_python(record, path);
    if (python && !python_takes_agent(python))
        tell(missed, python);
    /* Other files come up again only if they are told of for each process. */
    if ((python || record->kind == NEWS_DATA) && HASH_COUNT(missed->files) < FILES_LIMIT)
        file = malloc(sizeof(*file));
    if (file) {
        *file = (struct file){.version = record->file, .python = python};
        HASH_ADD(hh, missed->files, version, sizeof(file->version), file);
    }
    if (file && file->hh.tbl)
        return python;
    free(file);
    free(python);
    return NULL;
}

bool missed_note(struct missed *missed, const struct news_record *record, const char *path)
{
    struct start wanted = {.key = record->exec << 32 | record->pid, .since = clock_now()}, *start;

    HASH_FIND(hh, missed->starts, &wanted.key, sizeof(wanted.key), start);
    if (path_is_agent(path)) {
        if (start)
            start->python = NULL;
        return false;
    }
    wanted.python = find_python(missed, record, path);
    if (!wanted.python || !python_takes_agent(wanted.python))
        return false;
    if (!start && record->kind == NEWS_DATA && (start = malloc(sizeof(*start)))) {
        *start = wanted;
        HASH_ADD(hh, missed->starts, key, sizeof(start->key), start);
        if (!start->hh.tbl)
            free(start);
    }
    return true;
}

/* News of a mapping can also come from a later change to it, as in a forked child. */
static bool has_agent(pid_t pid)
{
    struct survey survey;

    return !survey_process(pid, &survey) && survey.doorbell;
}

void missed_report(struct missed *missed, bool last)
{
    uint64_t now = clock_now();
    struct start *start, *next;

    HASH_ITER (hh, missed->starts, start, next) {
        bool ended = start->ended, late = now - start->since > (last ? LAST_START_UP : START_UP);

        start->ended = !proc_is_running((pid_t)(uint32_t)start->key);
        if (start->python && (ended || late || (last && start->ended))) {
            if (start->ended || !has_agent((pid_t)(uint32_t)start->key))
                tell(missed, start->python);
            start->python = NULL;
        }
        if (ended) {
            HASH_DEL(missed->starts, start); /* NOLINT(clang-analyzer-unix.Malloc) */
            free(start);
        }
    }
}
