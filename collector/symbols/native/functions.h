/* The names of a library's functions. Only for the worker. */
#ifndef SYMBOLS_NATIVE_FUNCTIONS_H
#define SYMBOLS_NATIVE_FUNCTIONS_H

#include <gelf.h>

#include "symbols/native/site.h"

struct functions {
    bool has_eval_loop;

    /* Private. */
    Elf *debug; /* the separate file that has the symbols, or NULL */
    struct function *by_address;
    size_t count;
};

/* The ELF must outlast them. */
void functions_read(struct functions *functions, Elf *elf);
void functions_release(struct functions *functions);

/* Returns false if no symbol covers the address. */
bool functions_name(const struct functions *functions, uint64_t address,
                    char name[FUNCTION_NAME_SIZE]);

#endif
