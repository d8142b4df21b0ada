#include "present/format.h"

#include <string.h>

#define AS_ADDRESS(name) &format_##name,
const struct format *const formats[] = {FORMATS(AS_ADDRESS) NULL};

#define AS_NAME(name) #name " or "
_Static_assert(sizeof(FORMATS(AS_NAME)) <= FORMAT_NAMES_SIZE, "room for all names");

const struct format *format_named(const char *name)
{
    for (size_t i = 0; formats[i]; i++) {
        if (strcasecmp(name, formats[i]->name) == 0 ||
            (formats[i]->extension && strcasecmp(name, formats[i]->extension) == 0))
            return formats[i];
    }
    return NULL;
}

/* An extension may hold a dot itself. */
const struct format *format_of_path(const char *path)
{
    const struct format *format = NULL;

    for (const char *dot = strchr(path, '.'); dot && !format; dot = strchr(dot + 1, '.'))
        format = format_named(dot + 1);
    return format;
}

bool format_serves(const struct format *format, enum format_use use)
{
    if (use == FORMAT_FOR_COMPARISON)
        return format->print_document || format->print_comparison;
    if (use == FORMAT_FOR_FINDINGS)
        return format->print_document || format->prints_findings || format == &format_timeline;
    return use == FORMAT_FOR_RESULT || format->intervals != INTERVALS_REFUSED;
}

char *format_names(char buffer[FORMAT_NAMES_SIZE], enum format_use use)
{
    size_t left = 0;
    char *end = buffer;

    for (size_t i = 0; formats[i]; i++)
        left += format_serves(formats[i], use);
    for (size_t i = 0; formats[i]; i++) {
        if (!format_serves(formats[i], use))
            continue;
        end = stpcpy(end, formats[i]->name);
        if (--left)
            end = stpcpy(end, left == 1 ? " or " : ", ");
    }
    return buffer;
}
