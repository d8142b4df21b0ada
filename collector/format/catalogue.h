/* The sets, counters and probes, as tables for people. */
#ifndef FORMAT_CATALOGUE_H
#define FORMAT_CATALOGUE_H

#include "format/document.h"
#include "target/binary.h"

/* With a binary, the opcodes come from its schema and the probes from its notes. */
void catalogue_describe(struct document *document, const struct binary *binary);

#endif
