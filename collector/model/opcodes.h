/* Opcodes by name, as the CPython that we were built with knows them. */
#ifndef MODEL_OPCODES_H
#define MODEL_OPCODES_H

#include <stdbool.h>

#include <vmtally/counters.h>

/* Letters, digits and underscores, and no longer than a schema allows for any name. */
#define OPCODE_NAME_LIMIT 56
bool opcode_is_well_formed(const char *name);

/* Visits every counter of that CPython but the pairs, with the value 0. */
int opcodes_visit_counters(vmt_visitor *visit, void *context);

bool opcode_is_known(const char *name);

/* The family whose generic form has this name, or NULL. */
const struct vmt_schema_family *opcode_family(const char *name);

/* The number of a family's failure kind, or -1. "kind_N" is number N in any family. */
#define OPCODE_UNNAMED_FAILURE "kind_"
int opcode_failure_number(const char *family, const char *kind);

#endif
