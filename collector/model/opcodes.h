/* Opcodes by name, as the CPython that we were built with knows them. */
#ifndef MODEL_OPCODES_H
#define MODEL_OPCODES_H

#include <stdbool.h>

#include <vmtally/counters.h>

/* Letters, digits and underscores, and no longer than a declaration allows for any name. */
#define OPCODE_NAME_LIMIT 56
bool opcode_is_well_formed(const char *name);

/* Visits every counter of that CPython but the pairs, with the value 0. */
int opcodes_visit_counters(vmt_visitor *visit, void *context);

/* Likewise for the counters that only a VM with REFCOUNTS=1 has, or a pystats build. */
int opcodes_visit_references(vmt_visitor *visit, void *context);
bool opcodes_is_reference_counter(const char *name);

bool opcode_is_known(const char *name);

/* Whether a version, such as "3.13.2", has the same opcodes and failure kinds. */
bool opcodes_are_those_of(const char *version);
const char *opcodes_version(void);

/* The name of each opcode, or of each family that has a specializer; NULL for a number that
 * is unused. Both have numbers below this limit. */
#define OPCODE_NUMBERS 256
const char *opcode_name(unsigned number);
const char *opcode_adaptive_family(unsigned number);

/* Whether this is the generic form of a family. */
bool opcode_is_family(const char *name);

/* The name of a family's failure kind, or NULL. */
const char *opcode_failure_name(const char *family, unsigned number);

/* The number of a family's failure kind, or -1. "kind_N" is number N in any family. */
#define OPCODE_UNNAMED_FAILURE "kind_"
int opcode_failure_number(const char *family, const char *kind);

/* Why a specialized instruction missed, and what to do about it. */
struct miss_reason {
    const char *name;
    const char *cause;
    const char *advice;
};

const struct miss_reason *miss_reason_named(const char *name); /* or NULL */

#endif
