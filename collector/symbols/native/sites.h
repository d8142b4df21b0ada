/* The sites that the worker has described lately. */
#ifndef SYMBOLS_NATIVE_SITES_H
#define SYMBOLS_NATIVE_SITES_H

#include "symbols/native/mappings.h"
#include "symbols/native/site.h"

struct sites;

struct sites *sites_new(void);
void sites_free(struct sites *sites);

/* For an address in the record's process. `mapping` is NULL for the vDSO. Returns NULL if the file
 * cannot be reached or read. A site lasts until the next sites_trim(). */
const struct site *sites_find(struct sites *sites, const struct native_record *record,
                              struct code_mapping *mapping, uint64_t address);

/* Keeps memory within bounds, and now and then lets go of the files. */
void sites_trim(struct sites *sites);

#endif
