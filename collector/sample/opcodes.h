/* The opcodes of each version that can be sampled. */
#ifndef SAMPLE_OPCODES_H
#define SAMPLE_OPCODES_H

#include <stdbool.h>
#include <stdint.h>

#define OPCODE_NAME_SIZE 64

/* Returns false if the version has no such opcode. */
bool sample_opcode_name(unsigned minor, uint8_t opcode, char name[OPCODE_NAME_SIZE]);

/* Whether a collection can begin in it, or in an instruction that it stands in for. */
bool sample_opcode_can_collect(const char *name);

/* How many code units an instruction of 3.12 takes, with its caches. 0 if that cannot be told, as
 * when sys.monitoring has put an opcode of its own in the place of any other. */
unsigned sample_opcode_units(uint8_t opcode);

#endif
