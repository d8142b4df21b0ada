#include "inspect/objects.h"

#include <string.h>
#include <sys/param.h>

#include "unwind/constants.h"

#define WORD sizeof(uint64_t)
#define NAME_SIZE 48
#define DIGIT_BITS 30
#define TYPE_HAS_INLINE_VALUES 0x4
#define OLD_KEYS_SIZE 8 /* these are as in unwind/constants.h, but before 3.11 */
#define OLD_KEYS_COUNT 32
#define OLD_KEYS_INDEX 40
#define VALUES_ARE_VALID 3 /* the byte that says so, from 3.13 */

uint64_t object_slot(uint64_t object, unsigned index)
{
    return object + reader_python()->offsets[OBJECT_TYPE] + (index + 1) * WORD;
}

const char *object_type_name(uint64_t object)
{
    static char name[NAME_SIZE];
    uint64_t text = object ? reader_field(reader_field(object, OBJECT_TYPE), TYPE_NAME) : 0;
    size_t length = 0;

    while (length < NAME_SIZE - 1 && reader_read(name + length, 1, text + length) && name[length])
        length++;
    name[length] = '\0';
    return name;
}

bool object_is(uint64_t object, const char *type_name)
{
    const char *name = object_type_name(object), *dot = strrchr(name, '.');

    return strcmp(dot ? dot + 1 : name, type_name) == 0;
}

uint64_t object_small_int(uint64_t object)
{
    uint64_t digits = reader_word(object_slot(object, 0)) >> (reader_minor() < 12 ? 0 : 3);
    uint64_t both = reader_word(object_slot(object, 1));

    if (!object_is(object, "int") || !digits || digits > 2)
        return 0;
    return (uint32_t)both | (digits == 2 ? both >> 32 << DIGIT_BITS : 0);
}

/* The index has a number for each slot, and those are as narrow as they can be. */
static struct dict_items open_old_keys(uint64_t keys, uint64_t values)
{
    uint64_t slots = reader_word(keys + OLD_KEYS_SIZE);
    uint64_t width = slots <= UINT8_MAX ? 1 : slots <= UINT16_MAX ? 2 : 4;

    return (struct dict_items){
        .entries = keys + OLD_KEYS_INDEX + slots * width + WORD,
        .values = values,
        .count = MIN(reader_word(keys + OLD_KEYS_COUNT), OBJECTS_LIMIT),
        .entry_size = 3 * WORD,
    };
}

/* `values` are those of a split dict or of an instance, or 0. */
static struct dict_items open_keys(uint64_t keys, uint64_t values)
{
    uint8_t index_bits, is_of_strings;

    if (reader_minor() < 11)
        return open_old_keys(keys, values);
    reader_read(&index_bits, 1, keys + KEYS_INDEX_BITS);
    reader_read(&is_of_strings, 1, keys + KEYS_KIND);
    /* An entry ends with its key and its value. Unless all keys are strings, its hash is first. */
    return (struct dict_items){
        .entries = keys + KEYS_INDEX + (1ULL << index_bits % 64) + (is_of_strings ? 0 : WORD),
        .values = values && reader_minor() >= 13 ? values + WORD : values,
        .count = MIN(reader_word(keys + KEYS_COUNT), OBJECTS_LIMIT),
        .entry_size = (is_of_strings ? 2 : 3) * WORD,
    };
}

struct dict_items dict_open(uint64_t dict)
{
    return open_keys(reader_field(dict, DICT_KEYS), reader_field(dict, DICT_VALUES));
}

uint64_t dict_value(const struct dict_items *items, uint64_t index)
{
    return reader_word(items->values ? items->values + index * WORD
                                     : items->entries + index * items->entry_size + WORD);
}

/* `name` is short, and ASCII. */
static uint64_t look_up(struct dict_items items, const char *name)
{
    size_t length = strlen(name);
    char text[NAME_SIZE];

    for (uint64_t i = 0; i < items.count; i++) {
        uint64_t key;

        if (!reader_read(&key, sizeof(key), items.entries + i * items.entry_size))
            break;
        if (key && reader_field(key, STRING_LENGTH) == length &&
            reader_read(text, length, key + reader_python()->offsets[STRING_DATA]) &&
            memcmp(text, name, length) == 0)
            return dict_value(&items, i);
    }
    return 0;
}

/* An instance has values whose keys are its class's, or else a dict, which lies before it. 3.11
 * keeps the address of values before that. 3.12 keeps either in one place, and takes 1 from the
 * address of values. Later versions keep values in the instance, and earlier ones the dict. */
uint64_t object_attribute(uint64_t instance, const char *name)
{
    uint64_t type = reader_field(instance, OBJECT_TYPE), values = 0;
    uint64_t dict = reader_word(instance - (reader_python()->is_free_threaded ? 1 : 3) * WORD);
    uint8_t is_valid;

    if (reader_minor() < 11)
        dict = reader_word(instance + reader_field(type, TYPE_DICT_OFFSET));
    else if (reader_minor() == 11)
        values = reader_word(instance - 4 * WORD);
    else if (reader_minor() == 12)
        values = dict & 1 ? dict + 1 : 0;
    else if (reader_field(type, TYPE_FLAGS) & TYPE_HAS_INLINE_VALUES &&
             reader_read(&is_valid, 1, object_slot(instance, 0) + VALUES_ARE_VALID) && is_valid)
        values = object_slot(instance, 0);
    return look_up(values ? open_keys(reader_field(type, TYPE_KEYS), values) : dict_open(dict),
                   name);
}

uint64_t frame_stack(uint64_t frame)
{
    uint64_t code = reader_field(frame, FRAME_CODE) & ~REFERENCE_TAGS;

    if (reader_python()->offsets[FRAME_STACK])
        return reader_field(frame, FRAME_STACK);
    return frame + reader_python()->offsets[FRAME_LOCALS] +
           (uint32_t)reader_field(code, CODE_VARIABLES) * WORD;
}

uint64_t object_global(uint64_t interpreter, const char *module, const char *name)
{
    uint64_t found = look_up(dict_open(reader_field(interpreter, INTERPRETER_MODULES)), module);

    return found ? look_up(dict_open(reader_word(object_slot(found, 0))), name) : 0;
}
