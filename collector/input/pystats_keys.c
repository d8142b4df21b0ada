#include "input/pystats_keys.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/array.h"
#include "base/text.h"
#include "model/kind.h"
#include "model/opcodes.h"
#include "model/pystats.h"

#define NAME_SIZE (2 * VMT_NAME_LIMIT)

/* The sets that a whole dump covers, which together are "vm". */
static const struct {
    const char *name;
    enum kind kind;
} sets[] = {
    {"rare", KIND_RARE},    {"opcodes", KIND_OPCODE}, {"pairs", KIND_PAIR}, {"spec", KIND_SPEC},
    {"frames", KIND_FRAME}, {"objects", KIND_OBJECT}, {"gc", KIND_GC},
};

struct pystats_keys pystats_keys_start(struct result *result, struct fault *fault)
{
    struct pystats_keys keys = {.result = result, .fault = fault, .pending = result_new()};

    fault_check(fault, keys.pending ? 0 : -ENOMEM);
    return keys;
}

/* If `text` starts with `opening`, a name and "]", copies the name and returns the rest. */
static const char *take_bracketed(const char *text, const char *opening,
                                  char name[OPCODE_NAME_LIMIT])
{
    if (!text_starts_with(text, opening))
        return NULL;
    text += strlen(opening);

    size_t length = strcspn(text, "]");
    if (!text[length] || length >= OPCODE_NAME_LIMIT)
        return NULL;
    *(char *)mempcpy(name, text, length) = '\0';
    return opcode_is_well_formed(name) ? text + length + 1 : NULL;
}

void pystats_keys_add(struct pystats_keys *keys, const char *key, uint64_t value)
{
    char first[OPCODE_NAME_LIMIT];
    char second[OPCODE_NAME_LIMIT];
    const char *field = take_bracketed(key, "opcode[", first);
    const char *rest = field ? take_bracketed(field, ".pair_count[", second) : NULL;

    if (field && isdigit((unsigned char)first[0]))
        fault_set(keys->fault, 0,
                  "this dump of an older CPython has opcodes by number, and they can only be "
                  "matched by name; use CPython 3.13 or later");
    if (keys->fault->error)
        return;

    if (rest && !*rest) {
        char name[NAME_SIZE];

        stpcpy(stpcpy(stpcpy(stpcpy(name, "pair."), first), "."), second);
        fault_check(keys->fault, result_add(keys->result, name, value));
    } else {
        keys->foreign = keys->foreign || (field && !opcode_is_known(first));
        fault_check(keys->fault, result_add(keys->pending, key, value));
    }
}

static bool is_pending(const struct pystats_keys *keys, const char *key)
{
    size_t number;

    return result_find(keys->pending, key, &number);
}

/* A dump spells the misses of a family and those of a specialized form alike. */
static bool is_family(const struct pystats_keys *keys, const char *opcode)
{
    char key[NAME_SIZE];

    snprintf(key, sizeof(key), "opcode[%s].specializable", opcode);
    return is_pending(keys, key) || opcode_family(opcode);
}

static bool name_failure(const struct pystats_keys *keys, const char *opcode, const char *digits,
                         char name[NAME_SIZE])
{
    const struct vmt_schema_family *family = keys->foreign ? NULL : opcode_family(opcode);
    uint64_t kind;
    const char *end = text_parse_count(digits, &kind);

    if (!end || *end || kind > UINT8_MAX)
        return false;
    if (family && kind < VMT_FAILURE_KINDS)
        snprintf(name, NAME_SIZE, "spec.%s.failure_reason.%s", opcode, family->failure_kinds[kind]);
    else
        snprintf(name, NAME_SIZE, "spec.%s.failure_reason." OPCODE_UNNAMED_FAILURE "%" PRIu64,
                 opcode, kind);
    return true;
}

/* By pattern and not from our schema, so that the opcodes of other versions are kept. */
static bool name_opcode_key(const struct pystats_keys *keys, const char *key, char name[NAME_SIZE])
{
    static const char specialization[] = ".specialization.";
    char opcode[OPCODE_NAME_LIMIT];
    char digits[OPCODE_NAME_LIMIT];
    const char *field = take_bracketed(key, "opcode[", opcode);

    if (field && strcmp(field, ".execution_count") == 0) {
        snprintf(name, NAME_SIZE, "opcode.%s", opcode);
        return true;
    }
    if (!field || !text_starts_with(field, specialization))
        return false;
    field += strlen(specialization);

    const char *rest = take_bracketed(field, "failure_kinds[", digits);
    if (rest)
        return !*rest && name_failure(keys, opcode, digits, name);
    if (strcmp(field, "miss") == 0 && !is_family(keys, opcode))
        snprintf(name, NAME_SIZE, "miss.%s", opcode);
    else
        snprintf(name, NAME_SIZE, "spec.%s.%s", opcode, field);
    return opcode_is_well_formed(field);
}

static bool is_out_of_scope(const char *key)
{
    static const char *const words[] = {
        "increfs", "decrefs",   "].specializable", "uop",           "_opcode[",
        "Optimiz", "Executors", "Trace ",          PYSTATS_END_KEY,
    };

    for (size_t i = 0; i < ARRAY_LENGTH(words); i++) {
        if (strstr(key, words[i]))
            return true;
    }
    return false;
}

struct translation {
    struct pystats_keys *keys;
    struct strings used;   /* the keys of the fixed lines that were found */
    struct strings absent; /* the counters that have no line */
};

/* The lines for calls, objects, the GC and rare events come from the catalogue. */
static int take_fixed_line(const struct vmt_counter *counter, void *context)
{
    struct translation *translation = context;
    struct pystats_keys *keys = translation->keys;
    enum kind kind = kind_of(counter->name);
    char key[VMT_NAME_LIMIT];

    if (kind != KIND_RARE && kind != KIND_FRAME && kind != KIND_OBJECT && kind != KIND_GC)
        return 0;
    snprintf(key, sizeof(key), "%s", counter->pystats);
    if (text_ends_with(key, " "))
        key[strlen(key) - 1] = '\0';
    if (!key[0] || !is_pending(keys, key))
        return strings_append(&translation->absent, counter->name);

    int err = strings_append(&translation->used, key);
    return err ? err : result_add(keys->result, counter->name, result_total(keys->pending, key));
}

static int take_other_lines(const struct translation *translation)
{
    const struct pystats_keys *keys = translation->keys;
    int err = 0;

    for (size_t i = 0; !err && i < result_counter_count(keys->pending); i++) {
        struct counter line = result_counter(keys->pending, i);
        char name[NAME_SIZE];

        if (name_opcode_key(keys, line.name, name) && strlen(name) < VMT_NAME_LIMIT)
            err = result_add(keys->result, name, line.total);
        else if (line.total && !is_out_of_scope(line.name) &&
                 !strings_has(&translation->used, line.name))
            err = result_warn(keys->result, "some pystats lines have no counter in this version "
                                            "of vmtally, and were left out");
    }
    return err;
}

static int add_miss_reasons(struct strings *unavailable)
{
#define AS_NAMES(ID, name, ...)                                                                    \
    "spec.LOAD_ATTR.miss_reason." #name, "spec.STORE_ATTR.miss_reason." #name,
    static const char *const names[] = {VMT_MISS_REASONS(AS_NAMES)};
    int err = 0;

    for (size_t i = 0; !err && i < ARRAY_LENGTH(names); i++)
        err = strings_insert(unavailable, names[i]);
    return err;
}

/* A dump does not say what was counted, but only a partial one of ours omits a set. */
static int describe(const struct translation *translation)
{
    struct result *result = translation->keys->result;
    unsigned kinds = 0;
    int err = 0;

    for (size_t i = 0; i < result_counter_count(result); i++)
        kinds |= 1U << kind_of(result_counter(result, i).name);
    if (kinds & 1U << KIND_RARE && kinds & 1U << KIND_FRAME && kinds & 1U << KIND_OBJECT &&
        kinds & 1U << KIND_GC)
        kinds = ~0U;

    for (size_t i = 0; !err && kinds != ~0U && i < ARRAY_LENGTH(sets); i++) {
        if (kinds & 1U << sets[i].kind)
            err = strings_append(&result->selected, sets[i].name);
    }
    if (kinds == ~0U)
        err = strings_append(&result->selected, "vm");
    for (size_t i = 0; !err && i < translation->absent.count; i++) {
        if (kinds & 1U << kind_of(translation->absent.items[i]))
            err = strings_insert(&result->unavailable, translation->absent.items[i]);
    }
    return err || !(kinds & 1U << KIND_SPEC) ? err : add_miss_reasons(&result->unavailable);
}

static int translate(struct pystats_keys *keys)
{
    struct translation translation = {.keys = keys};
    int err = opcodes_visit_counters(take_fixed_line, &translation);

    if (!err)
        err = take_other_lines(&translation);
    if (!err)
        err = describe(&translation);
    if (!err && keys->foreign)
        err = result_warn(keys->result,
                          "a pystats dump comes from a different CPython version than %s; opcodes "
                          "are matched by name, and its failure kinds stay numbered",
                          vmt_builtin_schema.python);
    strings_clear(&translation.used);
    strings_clear(&translation.absent);
    return err;
}

void pystats_keys_finish(struct pystats_keys *keys)
{
    if (!keys->fault->error)
        fault_check(keys->fault, translate(keys));
    result_free(keys->pending);
}
