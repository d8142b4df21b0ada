/* Writes the table of vmtally/regions.h. It needs no lock, if each key has one writer at a time. */
#ifndef RUNTIME_REGION_TABLE_H
#define RUNTIME_REGION_TABLE_H

#include <stdbool.h>
#include <stdint.h>

/* False if there is no room. The key must not be in the table. */
bool vmt_region_table_add(const void *key, uintptr_t value);
/* Returns the value that the key had, or 0. */
uintptr_t vmt_region_table_remove(const void *key);

void vmt_region_table_set_outermost(const char *name);

#endif
