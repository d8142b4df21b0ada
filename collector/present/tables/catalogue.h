/* The sets, counters and probes, as tables for people. */
#ifndef PRESENT_TABLES_CATALOGUE_H
#define PRESENT_TABLES_CATALOGUE_H

#include "elf/binary.h"
#include "present/document.h"

/* With a binary, the opcodes come from its declaration and the probes from its notes. */
void catalogue_describe(struct document *document, const struct binary *binary,
                        struct vmt_wants served);

#endif
