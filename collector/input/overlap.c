#include "input/overlap.h"

#include <stdio.h>
#include <string.h>

void overlap_note(struct overlap *overlap, const char *path, const struct stat *status)
{
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    int pid_end = 0, suffix = 0;
    const uint64_t file[] = {status->st_dev, status->st_ino};
    uint32_t known = overlap->files.count;

    overlap->has_repeat |=
        interner_add(&overlap->files, file, sizeof(file)) < known && S_ISREG(status->st_mode);
    if (sscanf(name, "vmtally-%*[0-9]%n-%*16[0-9a-f].%n", &pid_end, &suffix) == EOF || !suffix)
        return;
    if (strcmp(name + suffix, "json") == 0)
        interner_add(&overlap->results, path, name + pid_end - path);
    if (strcmp(name + suffix, "txt") == 0)
        interner_add(&overlap->dumps, path, name + pid_end - path);
}

void overlap_report(const struct overlap *overlap, struct result *sum)
{
    if (result_join_windows(sum) || overlap->has_repeat) {
        sum->exact = false;
        result_warn(sum, PROBLEM_INPUTS_OVERLAP,
                    "some inputs overlap, so what they both counted is added twice: "
                    "a result is given again, as a copy or within a report, or two "
                    "runs counted one process at the same time");
        return;
    }
    for (uint32_t i = 0, number; i < overlap->dumps.count; i++) {
        const struct interned *dump = &overlap->dumps.entries[i];

        if (!interner_find(&overlap->results, dump->bytes, dump->size, &number))
            continue;
        sum->exact = false;
        result_warn(sum, PROBLEM_INPUTS_OVERLAP,
                    "%s-*.json and %s-*.txt overlap: they come from one process, so what "
                    "both counted is added twice; name only the .json or the .txt files",
                    dump->bytes, dump->bytes);
        return;
    }
}

void overlap_clear(struct overlap *overlap)
{
    interner_clear(&overlap->results);
    interner_clear(&overlap->dumps);
    interner_clear(&overlap->files);
}
