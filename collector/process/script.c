#include "process/script.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/text.h"
#include "event_records.h"

static struct script named(const char *name)
{
    return (struct script){memory_strdup(name), false};
}

/* A process that has changed its folder no longer has its script there. Of one that has ended we
 * cannot tell. */
static bool lacks_file(pid_t pid, const char *path)
{
    char root[32];
    bool lacks;
    int fd;

    snprintf(root, sizeof(root), "/proc/%d/root", pid);
    fd = open(root, O_PATH | O_CLOEXEC);
    if (fd < 0)
        return false;
    lacks = faccessat(fd, path + 1, F_OK, AT_SYMLINK_NOFOLLOW) && errno == ENOENT;
    close(fd);
    return lacks;
}

static struct script of_file(pid_t pid, const char *path, const char *folder)
{
    char whole[PATH_MAX];

    if (!path[0] || strcmp(path, "-") == 0)
        return named("-");
    if (path[0] == '/' || !folder || snprintf(whole, PATH_MAX, "%s/%s", folder, path) >= PATH_MAX ||
        lacks_file(pid, whole))
        return named(path);
    return named(whole);
}

/* The words end in an empty one, which stays the next. */
static const char *next_word(const char *word)
{
    return word[0] ? word + strlen(word) + 1 : word;
}

/* In `ld.so OPTION... PROGRAM`, all options but one take a value. */
static const char *skip_linker(const char *word)
{
    if (!text_starts_with(basename(word), "ld-") && !text_starts_with(basename(word), "ld.so"))
        return word;
    for (word = next_word(word); text_starts_with(word, "--"); word = next_word(word)) {
        if (strcmp(word, "--inhibit-cache") != 0 && word[2])
            word = next_word(word);
    }
    return word;
}

static struct script of_words(pid_t pid, const char *program, const char *folder)
{
    const char *word = next_word(program);

    /* A program that embeds CPython has options of its own. Others have rewritten their words. */
    if (!strcasestr(basename(program), "python"))
        return named(program);
    for (; word[0] == '-' && word[1] && strcmp(word, "--") != 0; word = next_word(word)) {
        const char *option = word[1] == '-' ? NULL : strpbrk(word, "cmWX"), *value;

        if (option ? !option[1] : strcmp(word, "--check-hash-based-pycs") == 0)
            value = word = next_word(word);
        else if (option)
            value = option + 1;
        if (option && *option == 'c')
            return (struct script){memory_strdup("-c"),
                                   strstr(value, "from multiprocessing.") != NULL};
        if (option && *option == 'm')
            return named(value);
    }
    return of_file(pid, strcmp(word, "--") == 0 ? next_word(word) : word, folder);
}

struct script script_of_arguments(pid_t pid, const char *arguments, size_t size, const char *folder)
{
    char words[ARGUMENTS_SIZE + 2] = "";

    memcpy(words, arguments, size < ARGUMENTS_SIZE ? size : ARGUMENTS_SIZE);
    return of_words(pid, skip_linker(words), folder);
}

struct script script_of_process(pid_t pid)
{
    char path[32], arguments[ARGUMENTS_SIZE], folder[PATH_MAX] = "";
    ssize_t size;
    int fd;

    snprintf(path, sizeof(path), "/proc/%d/cmdline", pid);
    fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return (struct script){NULL, false};
    size = read(fd, arguments, sizeof(arguments));
    close(fd);
    if (size <= 0)
        return (struct script){NULL, false};
    snprintf(path, sizeof(path), "/proc/%d/cwd", pid);
    return script_of_arguments(pid, arguments, (size_t)size,
                               readlink(path, folder, sizeof(folder) - 1) > 0 ? folder : NULL);
}
