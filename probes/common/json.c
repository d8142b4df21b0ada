#include "vmtally/json.h"

#include <string.h>

#include "vmtally/utf8.h"

#define NANOSECONDS 1000000000

void text_put_json_part(FILE *out, const char *text, size_t length)
{
    const char *end = text + length;
    char spelling[VMT_SPELLING_SIZE];

    for (struct vmt_character c; text < end; text += c.size) {
        c = vmt_utf8_decode(text);
        if (vmt_is_invalid(c))
            fprintf(out, "\\%s", vmt_spell(spelling, c));
        else if (vmt_is_unprintable(c))
            fprintf(out, "\\u%04" PRIx32, c.code);
        else if (c.code == '"' || c.code == '\\')
            fprintf(out, "\\%c", *text);
        else
            fwrite_unlocked(text, 1, c.size, out);
    }
}

void text_put_json(FILE *out, const char *text)
{
    putc('"', out);
    text_put_json_part(out, text, strlen(text));
    putc('"', out);
}

void json_put_interpreter(FILE *out, const char *path, const char *version, const char *build_id)
{
    fputs("{\"path\": ", out);
    text_put_json(out, path);
    fputs(", \"version\": ", out);
    text_put_json(out, version);
    fputs(", \"build_id\": ", out);
    text_put_json(out, build_id);
    putc('}', out);
}

void json_put_problem(FILE *out, enum problem_code code, const char *text)
{
    fprintf(out, "{\"code\": \"%s\", \"text\": ", problem_name(code));
    text_put_json(out, text);
    putc('}', out);
}

/* printf("%f") would follow the watched program's locale. */
void json_put_times(FILE *out, const char *separator, time_t started, uint64_t nanoseconds)
{
    char date[48] = "null";
    uint64_t fraction = nanoseconds % NANOSECONDS;
    int digits = 9;
    struct tm time;

    if (started && gmtime_r(&started, &time))
        strftime(date, sizeof(date), "\"%4Y-%m-%dT%TZ\"", &time);
    for (; digits > 1 && fraction % 10 == 0; digits--)
        fraction /= 10;
    fprintf(out, "%s\"started\": %s%s\"seconds\": %" PRIu64 ".%0*" PRIu64, separator, date,
            separator, nanoseconds / NANOSECONDS, digits, fraction);
}

void json_put_windows(FILE *out, const char *separator, const struct vmt_window *windows,
                      size_t count)
{
    if (!count)
        return;
    fprintf(out, "%s\"windows\": [", separator);
    for (size_t i = 0; i < count; i++)
        fprintf(out, "%s\"" VMT_WINDOW_TEXT "\"", i ? ", " : "", windows[i].source,
                windows[i].from_ns, windows[i].to_ns);
    putc(']', out);
}
