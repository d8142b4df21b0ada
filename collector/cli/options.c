#include "cli/options.h"

#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/interner.h"
#include "base/text.h"
#include "filter.h"

void options_parse(const struct argp *argp, int argc, char **argv, unsigned flags, void *input)
{
    static char title[64]; /* argp keeps it as the program's name */

    snprintf(title, sizeof(title), "vmtally %s", argv[0]);
    argv[0] = title;
    argp_err_exit_status = STATUS_USAGE;

    int err = argp_parse(argp, argc, argv, flags, NULL, input);
    if (err)
        exit(message_error(STATUS_FAILED, "cannot read the options: %s", strerror(err)));
}

void options_refuse(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    message_say("", format, arguments);
    va_end(arguments);
    exit(STATUS_USAGE);
}

uint64_t options_count(const char *option, const char *text, uint64_t least, uint64_t most)
{
    uint64_t value;
    const char *end = text_parse_count(text, &value);

    if (end && !*end && value >= least && value <= most)
        return value;
    if (most == UINT64_MAX)
        options_refuse("%s takes a whole number, %" PRIu64 " or more, not '%s'", option, least,
                       text);
    options_refuse("%s takes a whole number from %" PRIu64 " to %" PRIu64 ", not '%s'", option,
                   least, most, text);
}

pid_t options_pid(const char *option, const char *text)
{
    return (pid_t)options_count(option, text, 1, FILTER_PID_LIMIT - 1);
}

double options_number(const char *option, const char *text)
{
    char *end;
    double value = strtod(text, &end);

    if (end == text || *end || !isfinite(value) || value < 0)
        options_refuse("%s takes a number, 0 or more, not '%s'", option, text);
    return value;
}

const char *options_text_or_json(const char *format, const char *what)
{
    if (strcasecmp(format, "text") != 0 && strcasecmp(format, "json") != 0)
        options_refuse("-f takes text or json for %s, not '%s'", what, format);
    return format;
}

bool options_want_json(const char *format, const char *path)
{
    const char *extension = path ? strrchr(path, '.') : NULL;

    if (format)
        return strcasecmp(format, "json") == 0;
    return extension &&
           (strcasecmp(extension, ".json") == 0 || strcasecmp(extension, ".jsonl") == 0);
}

const char *options_output(const char *path)
{
    if (!path[0])
        options_refuse("-o needs a file name");
    return path;
}

const char *options_file(const char *name)
{
    static struct interner paths;
    char path[sizeof("./") + NAME_MAX];
    struct stat status;
    uint32_t number;

    if (strchr(name, '/') || stat(name, &status) < 0 || !S_ISREG(status.st_mode))
        return name;
    snprintf(path, sizeof(path), "./%s", name);
    number = interner_add(&paths, path, strlen(path));
    return paths.entries[number].bytes;
}
