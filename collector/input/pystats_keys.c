#include "input/pystats_keys.h"

#include <ctype.h>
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
    return (struct pystats_keys){.result = result, .fault = fault, .pending = result_new()};
}

static void add(const struct pystats_keys *keys, const char *counter, uint64_t value)
{
    fault_check(keys->fault, result_add(keys->result, counter, value));
}

/* If `text` starts with `opening`, a word and the character `closing`, copies the word and
 * returns the rest. */
static const char *take_word(const char *text, const char *opening, const char *closing,
                             char word[OPCODE_NAME_LIMIT])
{
    if (!text_starts_with(text, opening))
        return NULL;
    text += strlen(opening);

    size_t length = strcspn(text, closing);
    if (!text[length] || length >= OPCODE_NAME_LIMIT)
        return NULL;
    *(char *)mempcpy(word, text, length) = '\0';
    return opcode_is_well_formed(word) ? text + length + 1 : NULL;
}

void pystats_keys_add(struct pystats_keys *keys, const char *key, uint64_t value)
{
    char first[OPCODE_NAME_LIMIT];
    char second[OPCODE_NAME_LIMIT];
    const char *field = take_word(key, "opcode[", "]", first);
    const char *rest = field ? take_word(field, ".pair_count[", "]", second) : NULL;

    if (field && isdigit((unsigned char)first[0]))
        fault_set(
            keys->fault, 0,
            "these pystats of CPython 3.12 or older have opcodes by number, and they can only "
            "be matched by name; use CPython 3.13 or later");
    if (keys->fault->error)
        return;

    if (rest && !*rest) {
        char name[NAME_SIZE];

        stpcpy(stpcpy(stpcpy(stpcpy(name, "pair."), first), "."), second);
        add(keys, name, value);
    } else {
        keys->is_other_python = keys->is_other_python || (field && !opcode_is_known(first));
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
    return is_pending(keys, key) || opcode_is_family(opcode);
}

/* Keeps the number of a named kind wherever a writer could not find it again. */
static void add_failure(const struct pystats_keys *keys, const char *family, unsigned number,
                        uint64_t value)
{
    const char *kind = keys->is_other_python ? NULL : opcode_failure_name(family, number);
    char name[NAME_SIZE];
    int length = snprintf(name, sizeof(name), "spec.%s.failure_reason.", family);

    if (keys->kinds.given)
        kind = failure_kinds_name(&keys->kinds, family, number);
    if (!kind || length + strlen(kind) >= VMT_NAME_LIMIT) {
        snprintf(name + length, sizeof(name) - length, OPCODE_UNNAMED_FAILURE "%u", number);
        add(keys, name, value);
        return;
    }
    length += snprintf(name + length, sizeof(name) - length, "%s", kind);
    add(keys, name, value);
    if (!keys->is_other_python && opcode_failure_number(family, kind) == (int)number)
        return;
    snprintf(name + length, sizeof(name) - length, "=%u", number);
    strings_insert(&keys->result->failure_numbers, name);
}

/* The functions that take a line return whether it is one of theirs. */
static bool take_named_reason(const struct pystats_keys *keys, struct counter line)
{
    char family[OPCODE_NAME_LIMIT];
    char reason[OPCODE_NAME_LIMIT];
    char name[NAME_SIZE];
    const char *rest = take_word(line.name, PYSTATS_REASON, ".", family);

    if (!rest || !take_word(rest, "", ")", reason) ||
        snprintf(name, sizeof(name), "spec.%s.failure_reason.%s", family, reason) >= VMT_NAME_LIMIT)
        return false;
    add(keys, name, line.total);
    return true;
}

/* By pattern and not from our layout, so that the opcodes of other versions are kept. */
static bool take_opcode_line(const struct pystats_keys *keys, struct counter line)
{
    static const char specialization[] = ".specialization.";
    char opcode[OPCODE_NAME_LIMIT];
    char digits[OPCODE_NAME_LIMIT];
    char name[NAME_SIZE];
    uint64_t number;
    const char *field = take_word(line.name, "opcode[", "]", opcode);

    if (field && strcmp(field, ".execution_count") == 0) {
        snprintf(name, sizeof(name), "opcode.%s", opcode);
        add(keys, name, line.total);
        return true;
    }
    if (!field || !text_starts_with(field, specialization))
        return false;
    field += strlen(specialization);

    const char *rest = take_word(field, "failure_kinds[", "]", digits);
    const char *end = rest && !*rest ? text_parse_count(digits, &number) : NULL;
    if (end && !*end && number < FAILURE_KIND_NUMBERS) {
        add_failure(keys, opcode, (unsigned)number, line.total);
        return true;
    }
    if (!opcode_is_well_formed(field))
        return false;
    if (strcmp(field, "miss") == 0 && !is_family(keys, opcode))
        snprintf(name, sizeof(name), "miss.%s", opcode);
    else
        snprintf(name, sizeof(name), "spec.%s.%s", opcode, field);
    add(keys, name, line.total);
    return true;
}

static bool is_out_of_scope(const char *key)
{
    static const char *const words[] = {
        "increfs",         "decrefs",           "].specializable", "uop",  "_opcode[",
        "Optimiz",         "Executors",         "Trace ",          "JIT ", PYSTATS_END_KEY,
        PYSTATS_UNCOUNTED, PYSTATS_INEXACT_KEY, VMT_OWN_DUMP_KEY,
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
    if (key[0] && is_pending(keys, key)) {
        strings_append(&translation->used, key);
        add(keys, counter->name, result_total(keys->pending, key));
    } else if (!opcodes_is_reference_counter(counter->name)) {
        strings_append(&translation->absent, counter->name);
    }
    return 0;
}

static void take_other_lines(const struct translation *translation)
{
    const struct pystats_keys *keys = translation->keys;
    const char *left_out = NULL;

    for (size_t i = 0; i < result_counter_count(keys->pending); i++) {
        struct counter line = result_counter(keys->pending, i);

        if (take_opcode_line(keys, line) || take_named_reason(keys, line))
            continue;
        if (line.total && !is_out_of_scope(line.name) &&
            !strings_has(&translation->used, line.name) &&
            (!left_out || strcmp(line.name, left_out) < 0))
            left_out = line.name;
    }
    if (left_out)
        result_warn(keys->result, PROBLEM_INPUT_INCOMPLETE,
                    "some pystats lines have no counter in this version of "
                    "vmtally, and were left out, such as '%s'",
                    left_out);
}

static void add_miss_reasons(struct strings *unavailable)
{
#define AS_NAMES(ID, name, ...)                                                                    \
    "spec.LOAD_ATTR.miss_reason." #name, "spec.STORE_ATTR.miss_reason." #name,
    static const char *const names[] = {VMT_MISS_REASONS(AS_NAMES)};

    for (size_t i = 0; i < ARRAY_LENGTH(names); i++)
        strings_insert(unavailable, names[i]);
}

/* A dump does not say what was counted, but only a partial one of ours omits a set. */
static unsigned counted_kinds(const struct pystats_keys *keys)
{
    const unsigned fixed =
        KIND_BIT(KIND_RARE) | KIND_BIT(KIND_FRAME) | KIND_BIT(KIND_OBJECT) | KIND_BIT(KIND_GC);
    unsigned present = 0;
    unsigned uncounted = 0;

    for (size_t i = 0; i < result_counter_count(keys->result); i++)
        present |= KIND_BIT(kind_of(result_counter(keys->result, i).name));
    for (size_t i = 0; i < ARRAY_LENGTH(sets); i++) {
        char key[NAME_SIZE];

        snprintf(key, sizeof(key), PYSTATS_UNCOUNTED "%s)", sets[i].name);
        if (is_pending(keys, key))
            uncounted |= KIND_BIT(sets[i].kind);
    }
    return (present & fixed) == fixed ? present | ~uncounted : present;
}

static void describe(const struct translation *translation)
{
    const struct pystats_keys *keys = translation->keys;
    struct result *result = keys->result;
    unsigned kinds = counted_kinds(keys);

    /* Our own dumps have no reference counts, or else say that they are ours. */
    result->pystats =
        (is_pending(keys, "Object increfs") || is_pending(keys, "Object mortal increfs")) &&
        !is_pending(keys, VMT_OWN_DUMP_KEY);
    result->tier2 = result_total(keys->pending, "Optimization uops executed") ||
                    result_total(keys->pending, "Optimization traces executed");
    result->exact = !is_pending(keys, PYSTATS_INEXACT_KEY);
    if (!result->exact)
        result_warn(result, PROBLEM_INPUT_INCOMPLETE,
                    "a dump was made from a result that is not exact");

    for (size_t i = 0; kinds != ~0U && i < ARRAY_LENGTH(sets); i++) {
        if (kinds & KIND_BIT(sets[i].kind))
            strings_append(&result->selected, sets[i].name);
    }
    if (kinds == ~0U)
        strings_append(&result->selected, "vm");
    for (size_t i = 0; i < translation->absent.count; i++) {
        if (kinds & KIND_BIT(kind_of(translation->absent.items[i])))
            strings_insert(&result->unavailable, translation->absent.items[i]);
    }
    if (kinds & KIND_BIT(KIND_SPEC))
        add_miss_reasons(&result->unavailable);
}

static void translate(struct pystats_keys *keys)
{
    struct translation translation = {.keys = keys};

    opcodes_visit_counters(take_fixed_line, &translation);
    opcodes_visit_references(take_fixed_line, &translation);
    take_other_lines(&translation);
    describe(&translation);
    if (keys->is_other_python)
        result_warn(keys->result, PROBLEM_INPUTS_DIFFER,
                    "a pystats dump comes from a different CPython version than %s; opcodes "
                    "are matched by name%s",
                    opcodes_version(),
                    keys->kinds.given ? "" : ", and its failure kinds stay numbered");
    strings_clear(&translation.used);
    strings_clear(&translation.absent);
}

void pystats_keys_finish(struct pystats_keys *keys)
{
    if (!keys->fault->error)
        translate(keys);
    result_free(keys->pending);
    failure_kinds_clear(&keys->kinds);
}
