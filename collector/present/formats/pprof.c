/* A result as pprof's profile.proto, compressed with gzip. Each counter is a sample type, and
 * the keys other than places are labels. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <zlib.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"
#include "model/kind.h"
#include "present/formats/profile.h"
#include "present/formats/stack_text.h"

/* Each sample has a value of every type, be it 0. */
#define TYPES_LIMIT 256

#define CHUNK_SIZE (64 << 10)
#define GZIP_WINDOW (16 + MAX_WBITS)
#define GZIP_MEMORY 8

/* The numbers of fields, by message. */
enum {
    PROFILE_SAMPLE_TYPE = 1,
    PROFILE_SAMPLE,
    PROFILE_MAPPING,
    PROFILE_LOCATION,
    PROFILE_FUNCTION,
    PROFILE_STRING,
    PROFILE_TIME = 9,
    PROFILE_DURATION,
    PROFILE_COMMENT = 13,
    PROFILE_DEFAULT_TYPE
};
enum { TYPE_NAME = 1, TYPE_UNIT };
enum { SAMPLE_LOCATIONS = 1, SAMPLE_VALUES, SAMPLE_LABEL };
enum { LABEL_KEY = 1, LABEL_TEXT };
enum { MAPPING_ID = 1, MAPPING_HAS_FUNCTIONS = 7, MAPPING_HAS_FILES, MAPPING_HAS_LINES };
enum { LOCATION_ID = 1, LOCATION_MAPPING, LOCATION_LINE = 4 };
enum { LINE_FUNCTION = 1, LINE_NUMBER };
enum { FUNCTION_ID = 1, FUNCTION_NAME, FUNCTION_FILE = 4, FUNCTION_FIRST_LINE };

#define ONLY_MAPPING 1
#define VARINT_SIZE 10

enum wire_type { WIRE_VARINT = 0, WIRE_BYTES = 2 };

/* A message in protocol buffers' encoding. All zeros is empty. */
struct protobuf {
    unsigned char *bytes;
    size_t size;
    size_t room;
};

struct profile {
    FILE *out;
    const struct printing *printing;
    const struct result *result;
    size_t *counters; /* of the sample types */
    size_t type_count;

    struct interner strings;
    struct stacks locations; /* its frames, which start with the result's under the same numbers */
    struct stacks functions; /* its frames, which have no lines */

    struct protobuf pending; /* fields of the profile that are not compressed yet */
    struct protobuf field;
    struct protobuf part; /* of that field */
    z_stream gzip;
    int error;
};

static void reserve(struct protobuf *message, size_t more)
{
    if (message->size + more > message->room) {
        message->room = 2 * (message->size + more);
        message->bytes = memory_resize(message->bytes, message->room, 1);
    }
}

/* An item of a packed list, which is then added as a nested message is. */
static void protobuf_item(struct protobuf *list, uint64_t value)
{
    reserve(list, VARINT_SIZE);
    for (; value >= 0x80; value >>= 7)
        list->bytes[list->size++] = (unsigned char)(value | 0x80);
    list->bytes[list->size++] = (unsigned char)value;
}

static void protobuf_number(struct protobuf *message, unsigned field, uint64_t value)
{
    protobuf_item(message, field << 3 | WIRE_VARINT);
    protobuf_item(message, value);
}

static void protobuf_bytes(struct protobuf *message, unsigned field, const void *bytes, size_t size)
{
    protobuf_item(message, field << 3 | WIRE_BYTES);
    protobuf_item(message, size);
    if (size) {
        reserve(message, size);
        memcpy(message->bytes + message->size, bytes, size);
        message->size += size;
    }
}

/* Adds `inner` as a field, and empties it. */
static void protobuf_nest(struct protobuf *message, unsigned field, struct protobuf *inner)
{
    protobuf_bytes(message, field, inner->bytes, inner->size);
    inner->size = 0;
}

static void check(struct profile *profile, int error)
{
    if (!profile->error)
        profile->error = error;
}

static void compress_pending(struct profile *profile, int flush)
{
    unsigned char chunk[CHUNK_SIZE];
    z_stream *gzip = &profile->gzip;

    gzip->next_in = profile->pending.bytes;
    gzip->avail_in = (uInt)profile->pending.size;
    profile->pending.size = 0;
    for (gzip->avail_out = 0; !profile->error && gzip->avail_out == 0;) {
        gzip->next_out = chunk;
        gzip->avail_out = sizeof(chunk);
        deflate(gzip, flush);
        fwrite(chunk, 1, sizeof(chunk) - gzip->avail_out, profile->out);
    }
    gzip->next_out = NULL;
}

static void compress_if_due(struct profile *profile)
{
    if (profile->pending.size >= CHUNK_SIZE)
        compress_pending(profile, Z_NO_FLUSH);
}

static void end_field(struct profile *profile, unsigned number)
{
    protobuf_nest(&profile->pending, number, &profile->field);
    compress_if_due(profile);
}

static uint32_t string_index(struct profile *profile, const char *text)
{
    return interner_add_text(&profile->strings, text);
}

/* IDs start at 1. */
static uint32_t id_of(struct profile *profile, struct stacks *table,
                      const struct stack_frame *frame)
{
    const struct stack_frame *kept = NULL;

    check(profile, stacks_add_frame(table, frame, &kept));
    return kept ? kept->number + 1 : 0;
}

static void add_location(struct profile *profile, const struct stack_frame *frame)
{
    protobuf_item(&profile->part, id_of(profile, &profile->locations, frame));
}

static void put_locations(struct profile *profile, const struct key *key)
{
    const struct stack_frame *frames[STACK_TEXT_DEPTH + 1];

    for (size_t i = key->stack ? stack_text_frames(key->stack, STACK_TEXT_DEPTH, frames) : 0;
         i-- > 0;) {
        if (frames[i])
            protobuf_item(&profile->part, frames[i]->number + 1);
        else
            add_location(profile, &(struct stack_frame){.function = STACK_TEXT_GAP});
    }
    if (!(key->by & BY_CODE))
        add_location(profile,
                     &(struct stack_frame){.function = profile_rest_name(profile->printing)});
    else if (!key->stack)
        add_location(profile, &(struct stack_frame){key->file, key->function, key->first_line,
                                                    .line = key_line(key)});
    protobuf_nest(&profile->field, SAMPLE_LOCATIONS, &profile->part);
}

/* A pid goes as text, since pprof takes a number for an amount, and scales it. */
static void put_labels(struct profile *profile, const struct key *key)
{
    for (const struct key_field *field = key_fields; field < key_fields + KEY_FIELDS; field++) {
        char number[TEXT_COUNT_SIZE];
        const char *text = number;

        if (!(key->by & field->by & ~BY_CODE))
            continue;
        if (field->type == KEY_TEXT)
            text = key_text(key, field);
        else
            snprintf(number, sizeof(number), "%" PRId32, key_number(key, field));
        if (!text[0])
            continue;
        protobuf_number(&profile->part, LABEL_KEY, string_index(profile, field->name));
        protobuf_number(&profile->part, LABEL_TEXT, string_index(profile, text));
        protobuf_nest(&profile->field, SAMPLE_LABEL, &profile->part);
    }
}

/* A NULL row is the unattributed rest. */
static void put_sample(struct profile *profile, const struct row *row)
{
    static const struct key none;
    bool any = false;

    for (size_t i = 0; i < profile->type_count; i++) {
        size_t number = profile->counters[i];
        uint64_t value =
            row ? row_value(row, number) : result_counter(profile->result, number).unattributed;

        protobuf_item(&profile->part, value);
        any |= value > 0;
    }
    if (!any) {
        profile->part.size = 0;
        return;
    }
    protobuf_nest(&profile->field, SAMPLE_VALUES, &profile->part);
    put_locations(profile, row ? &row->key : &none);
    put_labels(profile, row ? &row->key : &none);
    end_field(profile, PROFILE_SAMPLE);
}

static void put_types(struct profile *profile)
{
    for (size_t i = 0; i < profile->type_count; i++) {
        struct counter counter = result_counter(profile->result, profile->counters[i]);
        uint32_t name = string_index(profile, counter.name);

        check(profile, counter.total > INT64_MAX ? -EOVERFLOW : 0);
        protobuf_number(&profile->field, TYPE_NAME, name);
        protobuf_number(&profile->field, TYPE_UNIT,
                        string_index(profile, kind_unit_name(kind_unit(counter.name))));
        end_field(profile, PROFILE_SAMPLE_TYPE);
        if (i == 0)
            protobuf_number(&profile->pending, PROFILE_DEFAULT_TYPE, name);
    }
}

/* The mapping keeps pprof from looking for a binary. Functions have no system name, or it would
 * take "<module>" for a C++ template and strip it. */
static void put_places(struct profile *profile)
{
    protobuf_number(&profile->field, MAPPING_ID, ONLY_MAPPING);
    for (unsigned has = MAPPING_HAS_FUNCTIONS; has <= MAPPING_HAS_LINES; has++)
        protobuf_number(&profile->field, has, true);
    end_field(profile, PROFILE_MAPPING);

    for (size_t i = 0; i < stacks_frame_count(&profile->locations); i++) {
        const struct stack_frame *frame = stacks_frame_at(&profile->locations, i);
        const struct stack_frame function = {frame->file, frame->function,
                                             .first_line = frame->first_line};

        protobuf_number(&profile->field, LOCATION_ID, i + 1);
        protobuf_number(&profile->field, LOCATION_MAPPING, ONLY_MAPPING);
        protobuf_number(&profile->part, LINE_FUNCTION,
                        id_of(profile, &profile->functions, &function));
        protobuf_number(&profile->part, LINE_NUMBER, frame->line);
        protobuf_nest(&profile->field, LOCATION_LINE, &profile->part);
        end_field(profile, PROFILE_LOCATION);
    }
    for (size_t i = 0; i < stacks_frame_count(&profile->functions); i++) {
        const struct stack_frame *function = stacks_frame_at(&profile->functions, i);

        protobuf_number(&profile->field, FUNCTION_ID, i + 1);
        protobuf_number(&profile->field, FUNCTION_NAME, string_index(profile, function->function));
        protobuf_number(&profile->field, FUNCTION_FILE, string_index(profile, function->file));
        protobuf_number(&profile->field, FUNCTION_FIRST_LINE, function->first_line);
        end_field(profile, PROFILE_FUNCTION);
    }
}

static void put_comment(struct profile *profile, const char *text)
{
    protobuf_number(&profile->pending, PROFILE_COMMENT, string_index(profile, text));
}

static void put_description(struct profile *profile)
{
    const struct result *result = profile->result;

    if (result->started && result->started < INT64_MAX / (int64_t)SECOND)
        protobuf_number(&profile->pending, PROFILE_TIME, result->started * SECOND);
    protobuf_number(&profile->pending, PROFILE_DURATION, MIN(result->nanoseconds, INT64_MAX));
    for (size_t i = 0; i < result->estimated.count; i++) {
        const char *name = result->estimated.items[i];
        char text[2 * VMT_NAME_LIMIT];
        int length = snprintf(text, sizeof(text), "%.*s is an estimate", VMT_NAME_LIMIT, name);

        if (kind_of(name) == KIND_TIME)
            snprintf(text + length, sizeof(text) - (size_t)length,
                     " from %" PRIu64 " samples, and %" PRIu64 " lost", result->samples,
                     result->lost_samples);
        put_comment(profile, text);
    }
    if (!result->exact)
        put_comment(profile, "not exact");
    for (size_t i = 0; i < result->problems.count; i++)
        put_comment(profile, result->problems.items[i].text);
}

/* pprof prints names to a terminal as they are. */
static void put_strings(struct profile *profile)
{
    for (size_t i = 0; !profile->error && i < profile->strings.count; i++) {
        char *text = text_printable_copy(profile->strings.entries[i].bytes);

        protobuf_bytes(&profile->pending, PROFILE_STRING, text, strlen(text));
        free(text);
        compress_if_due(profile);
    }
}

static void put_profile(struct profile *profile)
{
    const struct result *result = profile->result;
    const struct stacks *stacks = result_stacks(result);

    string_index(profile, "");
    for (size_t i = 0; i < stacks_frame_count(stacks); i++)
        id_of(profile, &profile->locations, stacks_frame_at(stacks, i));
    put_types(profile);
    for (size_t i = 0; !profile->error && i < result_row_count(result); i++)
        put_sample(profile, result_row(result, i));
    put_sample(profile, NULL);
    put_places(profile);
    put_description(profile);
    put_strings(profile);
    compress_pending(profile, Z_FINISH);
}

static int print_result(FILE *out, const struct printing *printing)
{
    struct profile profile = {
        .out = out,
        .printing = printing,
        .result = printing->result,
        .counters = profile_rank_counters(printing->result),
        .type_count = MIN(result_counter_count(printing->result), TYPES_LIMIT),
    };

    if (deflateInit2(&profile.gzip, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW, GZIP_MEMORY,
                     Z_DEFAULT_STRATEGY) != Z_OK)
        memory_exhausted();
    put_profile(&profile);
    deflateEnd(&profile.gzip);
    free(profile.pending.bytes);
    free(profile.field.bytes);
    free(profile.part.bytes);
    stacks_clear(&profile.locations);
    stacks_clear(&profile.functions);
    interner_clear(&profile.strings);
    free(profile.counters);
    return profile.error;
}

static void warn(struct result *result)
{
    size_t count = result_counter_count(result);

    if (count > TYPES_LIMIT)
        result_warn(result, PROBLEM_OUTPUT_LIMIT,
                    "a pprof file holds %d counters, so %zu are left out; choose with -e",
                    TYPES_LIMIT, count - TYPES_LIMIT);
}

const struct format format_pprof = {
    .name = "pprof",
    .extension = "pb.gz",
    .wants_top_rows = true,
    .wants_stacks = true,
    .is_binary = true,
    .callees = CALLEES_NEVER,
    .warn = warn,
    .print_result = print_result,
};
