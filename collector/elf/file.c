#include "elf/file.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"

#if defined(__x86_64__)
#define OUR_MACHINE EM_X86_64
#else
#define OUR_MACHINE EM_AARCH64
#endif

#define HEADERS_LIMIT 1024

Elf *elf_open(int fd)
{
    Elf64_Ehdr header;

    /* Checked first, as libelf allocates for as many sections as a file claims. */
    if (pread(fd, &header, sizeof(header), 0) != sizeof(header) ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != ELFCLASS64 ||
        header.e_machine != OUR_MACHINE || !header.e_shnum || header.e_shnum > HEADERS_LIMIT ||
        header.e_phnum > HEADERS_LIMIT)
        return NULL;
    elf_version(EV_CURRENT);
    /* Not mapped: a file that is cut short meanwhile would raise SIGBUS. */
    return elf_begin(fd, ELF_C_READ, NULL);
}

Elf_Scn *elf_find_section(Elf *elf, const char *name, GElf_Shdr *header)
{
    Elf_Scn *section = NULL;
    size_t names;

    if (elf_getshdrstrndx(elf, &names) || !gelf_getshdr(elf_getscn(elf, names), header) ||
        header->sh_size > ELF_SECTION_LIMIT || header->sh_flags & SHF_COMPRESSED)
        return NULL;
    while ((section = elf_nextscn(elf, section)) && gelf_getshdr(section, header)) {
        const char *found = elf_strptr(elf, names, header->sh_name);

        if (found && strcmp(found, name) == 0)
            return section;
    }
    return NULL;
}

Elf_Data *elf_section_bytes(Elf *elf, const char *name)
{
    GElf_Shdr header;
    Elf_Scn *section = elf_find_section(elf, name, &header);
    Elf_Data *data;

    if (!section || header.sh_size > ELF_SECTION_LIMIT)
        return NULL;
    data = elf_rawdata(section, NULL);
    return data && data->d_buf && data->d_size ? data : NULL;
}

bool elf_file_offset(Elf *elf, uint64_t address, uint32_t flags, uint64_t *offset)
{
    GElf_Phdr segment;

    for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
        if (segment.p_type == PT_LOAD && (segment.p_flags & flags) == flags &&
            address >= segment.p_vaddr && address - segment.p_vaddr < segment.p_filesz) {
            *offset = address - segment.p_vaddr + segment.p_offset;
            return true;
        }
    }
    return false;
}

struct elf_notes elf_notes(Elf *elf, const char *section)
{
    GElf_Shdr header;
    Elf_Scn *found = elf_find_section(elf, section, &header);

    if (!found || header.sh_type != SHT_NOTE || header.sh_size > ELF_SECTION_LIMIT)
        return (struct elf_notes){0};
    return (struct elf_notes){.data = elf_getdata(found, NULL)};
}

const char *elf_next_note(struct elf_notes *notes, const char *owner, uint32_t type, size_t *size)
{
    size_t next, name, description;
    GElf_Nhdr header;

    while (notes->data &&
           (next = gelf_getnote(notes->data, notes->next, &header, &name, &description))) {
        const char *bytes = notes->data->d_buf;

        notes->next = next;
        if (header.n_type == type && header.n_namesz == strlen(owner) + 1 &&
            memcmp(bytes + name, owner, header.n_namesz) == 0) {
            *size = header.n_descsz;
            return bytes + description;
        }
    }
    return NULL;
}

void elf_build_id(Elf *elf, char *text, size_t size)
{
    struct elf_notes notes = elf_notes(elf, ".note.gnu.build-id");
    size_t length;
    const char *id = elf_next_note(&notes, ELF_NOTE_GNU, NT_GNU_BUILD_ID, &length);

    text[0] = '\0';
    for (size_t i = 0; id && 2 * length < size && i < length; i++)
        snprintf(text + 2 * i, 3, "%02x", (unsigned char)id[i]);
}

const char *elf_dynamic_text(Elf *elf, int64_t tag, const char *prefix)
{
    Elf_Data *entries = elf_section_bytes(elf, ".dynamic");
    Elf_Data *texts = elf_section_bytes(elf, ".dynstr");
    const char *bytes = texts ? texts->d_buf : NULL;
    Elf64_Dyn entry;

    if (!entries || !bytes || bytes[texts->d_size - 1])
        return NULL;
    for (size_t at = 0; at + sizeof(entry) <= entries->d_size; at += sizeof(entry)) {
        memcpy(&entry, (const char *)entries->d_buf + at, sizeof(entry));
        if (entry.d_tag == tag && entry.d_un.d_val < texts->d_size &&
            text_starts_with(bytes + entry.d_un.d_val, prefix))
            return bytes + entry.d_un.d_val;
    }
    return NULL;
}
