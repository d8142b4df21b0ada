#include "input/content.h"

#include <errno.h>
#include <iconv.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "input/pystats.h"
#include "input/saved_result.h"

#define UTF8_MARK "\xef\xbb\xbf"
#define NOT_A_RESULT "not a vmtally result or a pystats dump"

static void check_regions(const struct content_sum *sum)
{
    if (!sum->has_regions || !sum->has_whole)
        return;
    sum->result->exact = false;
    result_warn(sum->result, PROBLEM_INPUTS_DIFFER,
                "only some of the inputs were counted with --regions, so the "
                "totals mix whole runs with parts of others");
}

static void add_result(const struct result *one, struct content_sum *sum, struct fault *fault)
{
    if (fault->error)
        return;
    if (one->regions || one->by & BY_REGION)
        sum->has_regions = true;
    else if (one->window_count)
        sum->has_whole = true;
    if (sum->result) {
        fault_check(fault, result_merge(sum->result, one));
    } else {
        sum->result = result_new();
        result_describe_as(sum->result, one);
        fault_check(fault, result_add_counts(sum->result, one));
        result_add_timeline(sum->result, one, NULL);
    }
    check_regions(sum);
    if (result_has_long_list(sum->result))
        fault_check(fault, -E2BIG);
}

/* What a recycled result keeps is in the sum already, so adding it again is harmless. */
static void add_saved_result(struct json_reader *reader, struct content_sum *sum)
{
    if (!sum->scratch)
        sum->scratch = result_new();
    saved_result_read(reader, sum->scratch);
    add_result(sum->scratch, sum, reader->fault);
    result_recycle(sum->scratch);
}

/* From the dump `text`, or else from the summary at `reader`. */
static void add_pystats(const char *text, struct json_reader *reader, struct content_sum *sum,
                        struct fault *fault)
{
    struct result *one = result_new();

    if (text)
        pystats_read_dump(text, one, fault);
    else
        pystats_read_summary(reader, one);
    add_result(one, sum, fault);
    result_free(one);
}

/* Looks ahead on a copy of the reader, and refuses what is no result either. The version must be
 * known before the rest is judged, and may come last if the keys have been sorted. */
static bool is_pystats_summary(struct json_reader reader)
{
    char format[32] = "";
    bool has_version = false;
    uint64_t version = 0;

    for (json_open(&reader, '{'); !(format[0] && has_version) && json_member(&reader);) {
        char next = json_peek(&reader);

        if (strcmp(reader.string, "_stats_defines") == 0 ||
            strcmp(reader.string, "__nfiles__") == 0)
            return true;
        if (strcmp(reader.string, "format") == 0 && next == '"') {
            snprintf(format, sizeof(format), "%.31s", json_string(&reader));
        } else if (strcmp(reader.string, "version") == 0 && next >= '0' && next <= '9' &&
                   (!format[0] || strcmp(format, "vmtally") == 0)) {
            version = (uint64_t)fminl(json_number(&reader), UINT32_MAX);
            has_version = true;
        } else {
            json_skip(&reader);
        }
    }
    if (strcmp(format, "vmtally-diff") == 0)
        fault_set(reader.fault, 0, "a comparison, not a result; give the results themselves");
    else if (strcmp(format, "vmtally") != 0)
        fault_set(reader.fault, 0, NOT_A_RESULT ": JSON without \"format\": \"vmtally\"");
    else if (version > RESULT_VERSION)
        fault_set(reader.fault, 0,
                  "its format version %" PRIu64 " is newer than %d, which this vmtally reads; "
                  "upgrade vmtally",
                  version, RESULT_VERSION);
    else if (!version)
        fault_set(reader.fault, 0, "the result lacks a valid format \"version\"");
    return false;
}

/* Several objects may follow each other, as those of stat -I do. */
static void add_json(const char *text, struct content_sum *sum, struct fault *fault)
{
    struct json_reader reader = {
        .at = text, .line = 1, .string = memory_alloc(1, JSON_STRING_LIMIT + 1), .fault = fault};

    while (json_peek(&reader)) {
        if (text_starts_with(reader.at, UTF8_MARK)) {
            reader.at += strlen(UTF8_MARK);
            continue;
        }
        if (*reader.at != '{') {
            fault_set(fault, reader.line, "other text follows the result");
            break;
        }

        if (is_pystats_summary(reader))
            add_pystats(NULL, &reader, sum, fault);
        else
            add_saved_result(&reader, sum);
    }
    free(reader.string);
}

static void add_text(const char *text, size_t size, struct content_sum *sum, struct fault *fault)
{
    bool binary = strlen(text) != size;

    if (text_starts_with(text, UTF8_MARK))
        text += strlen(UTF8_MARK);

    char first = text[strspn(text, " \t\r\n")];
    if (text_starts_with(text, "\x1f\x8b"))
        fault_set(fault, 0, "compressed with gzip; unpack it, or pipe it to the input '-'");
    else if (binary)
        fault_set(fault, 0, NOT_A_RESULT ": it holds NUL bytes");
    else if (!first)
        fault_set(fault, 0, "the file is empty");
    else if (first == '{')
        add_json(text, sum, fault);
    else if (pystats_is_dump(text))
        add_pystats(text, NULL, sum, fault);
    else
        fault_set(fault, 0, NOT_A_RESULT "; save results with -f json");
}

/* What a redirection in Windows PowerShell leaves. */
static void add_utf16(const char *bytes, size_t size, struct content_sum *sum, struct fault *fault)
{
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    size_t room = 2 * size;
    char *text = memory_alloc(room + 1, 1);
    char *end = text;

    if (converter == (iconv_t)-1)
        fault_check(fault, -errno);
    else if (iconv(converter, (char **)&bytes, &size, &end, &room) == (size_t)-1)
        fault_set(fault, 0, "broken or truncated UTF-16");
    else
        add_text(text, end - text, sum, fault);
    if (converter != (iconv_t)-1)
        iconv_close(converter);
    free(text);
}

void content_add(const char *bytes, size_t size, struct content_sum *sum, struct fault *fault)
{
    if (text_starts_with(bytes, "\xff\xfe") || text_starts_with(bytes, "\xfe\xff"))
        add_utf16(bytes, size, sum, fault);
    else
        add_text(bytes, size, sum, fault);
}

struct result *content_finish(struct content_sum *sum)
{
    struct result *result = sum->result;

    result_free(sum->scratch);
    *sum = (struct content_sum){0};
    return result;
}
