/* How to get from a C frame to its caller's, by a library's .eh_frame. Only for the worker. */
#ifndef SYMBOLS_NATIVE_RULES_H
#define SYMBOLS_NATIVE_RULES_H

#include <elfutils/libdw.h>

#include "symbols/native/site.h"

/* Sets the site's rules, if the table has them for that address. */
void rules_find(Dwarf_CFI *table, uint64_t address, struct site *site);

/* The greatest address up to this one at which the table has a function begin, or 0. */
uint64_t rules_function_start(Elf *elf, uint64_t address);

#endif
