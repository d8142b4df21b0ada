#include "input/input.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/text.h"
#include "input/content.h"
#include "input/overlap.h"

#define FIRST_BUFFER_SIZE (64 << 10)

struct loader {
    struct content_sum sum;
    struct overlap overlap;
    size_t files;
    char *buffer; /* one for all files */
    size_t capacity;
};

/* Reads to the end, and puts a NUL after it. Returns the size or a negative errno. */
static ssize_t read_all(struct loader *loader, int file)
{
    size_t size = 0;

    for (ssize_t got = 1; got; size += got) {
        if (size > INPUT_SIZE_LIMIT)
            return -EFBIG;
        if (size + 1 >= loader->capacity) {
            loader->capacity = MIN(MAX(2 * size, FIRST_BUFFER_SIZE), INPUT_SIZE_LIMIT + 2);
            loader->buffer = memory_resize(loader->buffer, loader->capacity, 1);
        }
        got = TEMP_FAILURE_RETRY(read(file, loader->buffer + size, loader->capacity - size - 1));
        if (got < 0)
            return -errno;
    }
    loader->buffer[size] = '\0';
    return (ssize_t)size;
}

static int cannot_read(const char *path, int error)
{
    if (error == -EFBIG)
        return message_error(error, "%s: larger than the limit of %d MiB for one input", path,
                             INPUT_SIZE_LIMIT >> 20);
    return message_error(error, "cannot read %s: %s", path, strerror(-error));
}

static int load_descriptor(struct loader *loader, int file, const char *name)
{
    struct fault fault = {0};
    ssize_t size = read_all(loader, file);

    if (size < 0)
        return cannot_read(name, (int)size);
    content_add(loader->buffer, size, &loader->sum, &fault);
    loader->files++;
    if (fault.line)
        return message_error(fault.error, "%s:%zu: %s", name, fault.line, fault.reason);
    return fault.error ? message_error(fault.error, "%s: %s", name, fault.reason) : 0;
}

static int load_file(struct loader *loader, const char *path, const struct stat *status)
{
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);

    if (file < 0)
        return cannot_read(path, -errno);

    int err = load_descriptor(loader, file, path);
    close(file);
    overlap_note(&loader->overlap, path, status);
    return err;
}

static int is_visible(const struct dirent *entry)
{
    return entry->d_name[0] != '.';
}

static int load_path(struct loader *loader, const char *path, unsigned depth);

static int load_folder(struct loader *loader, const char *folder, unsigned depth)
{
    const char *slash = text_ends_with(folder, "/") ? "" : "/";
    struct dirent **entries;
    int err = 0;

    if (depth == INPUT_DEPTH_LIMIT)
        return message_error(-ELOOP, "%s: folders nested deeper than the limit of %d", folder,
                             INPUT_DEPTH_LIMIT);

    int count = scandir(folder, &entries, is_visible, alphasort);
    if (count < 0)
        return cannot_read(folder, -errno);
    for (int i = 0; i < count; i++) {
        char *path = memory_printf("%s%s%s", folder, slash, entries[i]->d_name);

        if (!err)
            err = load_path(loader, path, depth + 1);
        free(path);
        free(entries[i]);
    }
    free(entries);
    return err;
}

static int load_path(struct loader *loader, const char *path, unsigned depth)
{
    struct stat status;

    if (stat(path, &status) < 0)
        return cannot_read(path, -errno);
    if (S_ISDIR(status.st_mode))
        return load_folder(loader, path, depth);
    if (status.st_size > INPUT_SIZE_LIMIT)
        return cannot_read(path, -EFBIG);
    /* A pipe that was named on purpose is read; one in a folder would only hang us. */
    if (depth > 0 && !S_ISREG(status.st_mode))
        return message_error(-EINVAL, "%s: not a regular file", path);
    return load_file(loader, path, &status);
}

int input_load(char *const *paths, size_t count, struct result **sum)
{
    struct loader loader = {0};
    int err = 0;

    for (size_t i = 0; !err && i < count; i++) {
        size_t before = loader.files;

        if (strcmp(paths[i], "-") == 0)
            err = load_descriptor(&loader, STDIN_FILENO, "stdin");
        else
            err = load_path(&loader, paths[i], 0);
        if (!err && loader.files == before)
            err = message_error(-ENOENT, "%s: the folder holds no results", paths[i]);
    }
    free(loader.buffer);
    *sum = content_finish(&loader.sum);
    if (!err)
        overlap_report(&loader.overlap, *sum);
    overlap_clear(&loader.overlap);
    if (err) {
        result_free(*sum);
        *sum = NULL;
    }
    return err;
}
