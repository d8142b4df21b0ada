#include "elf/program.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/array.h"
#include "base/text.h"
#include "elf/file.h"

#define SCRIPT_DEPTH 5 /* as the kernel's */
#define SCRIPT_LINE 256

#if defined(__x86_64__)
#define TRIPLET "x86_64-linux-gnu"
#else
#define TRIPLET "aarch64-linux-gnu"
#endif
#define SYSTEM_LIBRARIES "/usr/local/lib:/usr/lib/" TRIPLET ":/usr/lib64:/usr/lib"

static bool is_file(const char *path, int access_mode)
{
    struct stat status;

    return !stat(path, &status) && S_ISREG(status.st_mode) && !access(path, access_mode);
}

/* Looks in a colon list of folders, where a leading $ORIGIN stands for `origin`. */
static bool search(const char *folders, const char *origin, const char *name, int access_mode,
                   char path[PATH_MAX])
{
    while (folders) {
        const char *end = strchrnul(folders, ':'), *start = folders, *prefix = "";
        char candidate[PATH_MAX];
        int length;

        if (origin && text_starts_with(folders, "$ORIGIN"))
            start += strlen("$ORIGIN");
        else if (origin && text_starts_with(folders, "${ORIGIN}"))
            start += strlen("${ORIGIN}");
        if (start != folders)
            prefix = origin;
        else if (start == end)
            prefix = ".";
        length =
            snprintf(candidate, PATH_MAX, "%s%.*s/%s", prefix, (int)(end - start), start, name);
        if (length < PATH_MAX && is_file(candidate, access_mode) && realpath(candidate, path))
            return true;
        folders = *end ? end + 1 : NULL;
    }
    return false;
}

static int find_program(const char *program, char path[PATH_MAX])
{
    const char *folders = getenv("PATH");

    if (!strchr(program, '/'))
        return search(folders ? folders : "/bin:/usr/bin", NULL, program, X_OK, path) ? 0 : -ENOENT;
    if (!realpath(program, path))
        return -errno;
    return is_file(path, F_OK) ? 0 : -ENOEXEC;
}

/* The program that a script names, looking through env; NULL if it is no script. */
static const char *script_program(int fd, char line[SCRIPT_LINE])
{
    ssize_t size = pread(fd, line, SCRIPT_LINE - 1, 0);
    char *rest, *word;

    if (size < 2 || memcmp(line, "#!", 2) != 0)
        return NULL;
    line[size] = '\0';
    line[strcspn(line, "\r\n")] = '\0';
    word = strtok_r(line + 2, " \t", &rest);
    if (!word || !text_ends_with(word, "/env"))
        return word;
    do
        word = strtok_r(NULL, " \t", &rest);
    while (word && (word[0] == '-' || strchr(word, '=')));
    return word;
}

/* Replaces `path` if the program there needs a libpython. The order is the loader's. */
static void follow_library(int fd, char path[PATH_MAX])
{
    Elf *elf = elf_open(fd);
    const char *name = elf ? elf_dynamic_text(elf, DT_NEEDED, "libpython3") : NULL;

    if (name) {
        const char *runpath = elf_dynamic_text(elf, DT_RUNPATH, "");
        const char *lists[] = {runpath ? NULL : elf_dynamic_text(elf, DT_RPATH, ""),
                               getenv("LD_LIBRARY_PATH"), runpath, SYSTEM_LIBRARIES};
        char program[PATH_MAX];
        const char *origin;

        snprintf(program, sizeof(program), "%s", path);
        origin = dirname(program);
        for (size_t i = 0; i < ARRAY_LENGTH(lists); i++) {
            if (search(lists[i], origin, name, R_OK, path))
                break;
        }
    }
    elf_end(elf);
}

int program_resolve(const char *program, char path[PATH_MAX])
{
    char line[SCRIPT_LINE];

    for (int depth = 0; program && depth < SCRIPT_DEPTH; depth++) {
        int err = find_program(program, path), fd;

        if (err)
            return err;
        fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
        if (fd < 0)
            return -errno;
        program = script_program(fd, line);
        if (!program)
            follow_library(fd, path);
        close(fd);
    }
    return 0;
}

int program_beside_us(const char *relative, char path[PATH_MAX])
{
    char own[PATH_MAX];

    if (!realpath("/proc/self/exe", own))
        return -errno;
    return snprintf(path, PATH_MAX, "%s/%s", dirname(own), relative) < PATH_MAX ? 0 : -ENAMETOOLONG;
}
