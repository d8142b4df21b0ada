/* Python's objects, in the process that the reader is looking at. Each is its address there, and 0
 * stands for one that is not there or cannot be read. */
#ifndef INSPECT_OBJECTS_H
#define INSPECT_OBJECTS_H

#include "inspect/reader.h"

#define INTERPRETERS_LIMIT 1024
#define OBJECTS_LIMIT (1 << 20) /* that are read of a dict, a set or a list of CPython's */

/* The address of the word that follows the object's header by so many. */
uint64_t object_slot(uint64_t object, unsigned index);

/* Its type's name, with the module of an extension's. It lasts until the next call. */
const char *object_type_name(uint64_t object);

/* Whether its type has that name, in any module. */
bool object_is(uint64_t object, const char *type_name);

uint64_t object_small_int(uint64_t object); /* 0 unless it is an int below 2**60 */
uint64_t object_attribute(uint64_t instance, const char *name);

/* The address of the first slot above its variables. */
uint64_t frame_stack(uint64_t frame);

/* A global of a module that has been imported. */
uint64_t object_global(uint64_t interpreter, const char *module, const char *name);

struct dict_items {
    uint64_t entries, values;
    uint64_t count, entry_size;
};

struct dict_items dict_open(uint64_t dict);
uint64_t dict_value(const struct dict_items *items,
                    uint64_t index); /* 0 for one that was deleted */

#endif
