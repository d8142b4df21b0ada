/* The formats' names and extensions. */
#include "format/format.h"

#include <string.h>

static const struct {
    const char *name;
    const char *extension; /* beside the name itself */
} formats[FORMAT_COUNT] = {
    [FORMAT_TEXT] = {"text", "txt"},
    [FORMAT_JSON] = {"json", "jsonl"},
    [FORMAT_CSV] = {"csv", "csv"},
    [FORMAT_MARKDOWN] = {"markdown", "md"},
    [FORMAT_HTML] = {"html", "htm"},
    [FORMAT_PYSTATS] = {"pystats", "pystats"},
    [FORMAT_PROMETHEUS] = {"prometheus", "prom"},
};

const char *format_name(enum format format)
{
    return formats[format].name;
}

bool format_from_name(const char *name, enum format *format)
{
    for (enum format one = 0; one < FORMAT_COUNT; one++) {
        if (strcasecmp(name, formats[one].name) == 0 ||
            strcasecmp(name, formats[one].extension) == 0) {
            *format = one;
            return true;
        }
    }
    return false;
}

bool format_from_extension(const char *path, enum format *format)
{
    const char *dot = strrchr(path, '.');

    return dot && format_from_name(dot + 1, format);
}

bool format_has_intervals(enum format format)
{
    return format != FORMAT_HTML && format != FORMAT_PYSTATS;
}
