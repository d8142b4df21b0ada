/* The little that we ask of an untrusted ELF file. */
#ifndef ELF_FILE_H
#define ELF_FILE_H

#include <gelf.h>
#include <stdbool.h>

#define ELF_SECTION_LIMIT (4U << 20) /* bytes of a section that we read */

/* NULL unless `fd` holds a program or library for this machine. End it with elf_end(). */
Elf *elf_open(int fd);

/* The first section of that name, or NULL. */
Elf_Scn *elf_find_section(Elf *elf, const char *name, GElf_Shdr *header);

/* Its bytes; NULL if it is missing, empty or past the limit. */
Elf_Data *elf_section_bytes(Elf *elf, const char *name);

/* Where the file holds `address`, which must be in a segment with all of `flags`. */
bool elf_file_offset(Elf *elf, uint64_t address, uint32_t flags, uint64_t *offset);

/* A position among the notes of one section. */
struct elf_notes {
    Elf_Data *data; /* NULL if the section is missing, past the limit or not of notes */
    size_t next;    /* stops short of the end at a damaged note */
};

struct elf_notes elf_notes(Elf *elf, const char *section);

/* The description of the next note of this owner and type, and its size; or NULL. */
const char *elf_next_note(struct elf_notes *notes, const char *owner, uint32_t type, size_t *size);

/* In hexadecimal; "" if there is none or it does not fit. */
void elf_build_id(Elf *elf, char *text, size_t size);

/* The first text of the dynamic section with this tag that starts with `prefix`, or NULL. */
const char *elf_dynamic_text(Elf *elf, int64_t tag, const char *prefix);

#endif
