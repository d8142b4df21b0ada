#include "format/json.h"

#include <inttypes.h>
#include <string.h>

#include "base/text.h"

#define NANOSECONDS 1000000000

static void put_member(FILE *out, const char *before, const char *name, const char *text)
{
    fprintf(out, "%s\"%s\": ", before, name);
    text_put_json(out, text);
}

static void put_count(FILE *out, const char *before, const char *name, uint64_t value)
{
    fputs(before, out);
    text_put_json(out, name);
    fprintf(out, ": %" PRIu64, value);
}

void json_print_strings(FILE *out, const struct strings *list)
{
    putc('[', out);
    for (size_t i = 0; i < list->count; i++) {
        fputs(i ? ", " : "", out);
        text_put_json(out, list->items[i]);
    }
    putc(']', out);
}

void json_print_by(FILE *out, unsigned by)
{
    putc('[', out);
    for (unsigned bit = 1; bit <= BY_LAST; bit <<= 1) {
        if (by & bit)
            fprintf(out, "%s\"%s\"", by & (bit - 1) ? ", " : "", by_name(bit));
    }
    putc(']', out);
}

void json_print_key(FILE *out, const struct key *key)
{
    const char *before = "";

    putc('{', out);
    for (const struct key_field *field = key_fields; field < key_fields + KEY_FIELDS; field++) {
        if (!(key->by & field->by))
            continue;
        if (field->type == KEY_TEXT)
            put_member(out, before, field->name, key_text(key, field));
        else
            fprintf(out, "%s\"%s\": %" PRId32, before, field->name, key_number(key, field));
        before = ", ";
    }
    putc('}', out);
}

static void print_interpreters(FILE *out, const struct result *result)
{
    fputs("\"interpreters\": [", out);
    for (size_t i = 0; i < result->interpreter_count; i++) {
        put_member(out, i ? ", {" : "{", "path", result->interpreters[i].path);
        put_member(out, ", ", "version", result->interpreters[i].version);
        put_member(out, ", ", "build_id", result->interpreters[i].build_id);
        putc('}', out);
    }
    putc(']', out);
}

static void print_hosts_and_labels(FILE *out, const struct result *result, const char *separator)
{
    fprintf(out, "%s\"host\": \"", separator);
    for (size_t i = 0; i < result->hosts.count; i++) {
        fputs(i ? "," : "", out);
        text_put_json_part(out, result->hosts.items[i], strlen(result->hosts.items[i]));
    }
    fprintf(out, "\"%s\"labels\": {", separator);
    for (size_t i = 0; i < result->labels.count; i++) {
        const char *label = result->labels.items[i];
        size_t length = strcspn(label, "=");

        fputs(i ? ", \"" : "\"", out);
        text_put_json_part(out, label, length);
        fputs("\": ", out);
        text_put_json(out, label + length + (label[length] != '\0'));
    }
    putc('}', out);
}

static void print_times(FILE *out, const struct result *result, const char *separator)
{
    char started[48] = "null";
    uint64_t fraction = result->nanoseconds % NANOSECONDS;
    int digits = 9;
    struct tm time;

    if (result->started && gmtime_r(&result->started, &time))
        strftime(started, sizeof(started), "\"%4Y-%m-%dT%TZ\"", &time);
    for (; digits > 1 && fraction % 10 == 0; digits--)
        fraction /= 10;
    fprintf(out, "%s\"started\": %s%s\"seconds\": %" PRIu64 ".%0*" PRIu64, separator, started,
            separator, result->nanoseconds / NANOSECONDS, digits, fraction);
}

void json_print_description(FILE *out, const struct result *result, const char *separator)
{
    print_interpreters(out, result);
    print_hosts_and_labels(out, result, separator);
    fprintf(out, "%s\"selected\": ", separator);
    json_print_strings(out, &result->selected);
    fprintf(out, "%s\"command\": ", separator);
    json_print_strings(out, &result->command);
    print_times(out, result, separator);
    put_count(out, separator, "processes", result->processes);
    fprintf(out, "%s\"unavailable\": ", separator);
    json_print_strings(out, &result->unavailable);
    fprintf(out, "%s\"exact\": %s%s\"warnings\": ", separator, result->exact ? "true" : "false",
            separator);
    json_print_strings(out, &result->warnings);
}

struct layout {
    const char *member; /* between the result's members */
    const char *first;  /* before a member's first item */
    const char *item;   /* before each of the others */
};

static void print_totals(FILE *out, const struct result *result, const struct layout *layout,
                         bool unattributed)
{
    const char *before = layout->first;

    fprintf(out, "%s\"%s\": {", layout->member, unattributed ? "unattributed" : "counts");
    for (size_t i = 0; i < result_counter_count(result); i++) {
        struct counter counter = result_counter(result, i);

        if (unattributed && !(result->by && counter.unattributed))
            continue;
        put_count(out, before, counter.name, unattributed ? counter.unattributed : counter.total);
        before = layout->item;
    }
    putc('}', out);
}

static void print_row(FILE *out, const struct result *result, const struct row *row)
{
    fputs("{\"key\": ", out);
    json_print_key(out, &row->key);
    if (!(row->key.by & BY_FUNCTION) && row->key.first_line)
        fprintf(out, ", \"first_line\": %" PRId32, row->key.first_line);
    fputs(", \"counts\": {", out);
    for (uint32_t i = 0; i < row->cell_count; i++)
        put_count(out, i ? ", " : "", result_counter(result, row->cells[i].counter).name,
                  row->cells[i].value);
    fputs("}}", out);
}

void json_print_result(FILE *out, const struct result *result, bool one_line)
{
    static const struct layout flat = {", ", "", ", "};
    static const struct layout tall = {",\n ", "\n  ", ",\n  "};
    const struct layout *layout = one_line ? &flat : &tall;

    fprintf(out, "{\"format\": \"vmtally\", \"version\": %d%s", RESULT_VERSION, layout->member);
    json_print_description(out, result, layout->member);
    print_totals(out, result, layout, false);
    fprintf(out, "%s\"by\": ", layout->member);
    json_print_by(out, result->by);
    fprintf(out, "%s\"rows\": [", layout->member);
    for (size_t i = 0; i < result_row_count(result); i++) {
        fputs(i ? layout->item : layout->first, out);
        print_row(out, result, result_row(result, i));
    }
    putc(']', out);
    print_totals(out, result, layout, true);
    fputs("}\n", out);
}
