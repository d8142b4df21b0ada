/* SystemTap's probe notes, as found in an untrusted file. */
#ifndef ELF_NOTES_H
#define ELF_NOTES_H

#include <libelf.h>
#include <stdbool.h>
#include <stdint.h>

/* Its texts point into the ELF file, and end with it. */
struct note {
    uint64_t address;
    uint64_t semaphore; /* an address, or 0 */
    const char *provider;
    const char *name;
    const char *arguments;
};

typedef int note_visitor(const struct note *note, void *context);

/* Returns 0, -EBADMSG if the notes are missing or damaged, or the visitor's first result other than
 * 0. */
int notes_visit(Elf *elf, note_visitor *visit, void *context);

/* Whether there are `count` arguments, 64 bits wide, in the registers of a C call. */
bool note_has_call_arguments(const struct note *note, unsigned count);

#endif
