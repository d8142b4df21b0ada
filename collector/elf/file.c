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

void elf_build_id(Elf *elf, char *text, size_t size)
{
    const size_t start = sizeof(Elf64_Nhdr) + sizeof(ELF_NOTE_GNU);
    Elf_Data *data = elf_section_bytes(elf, ".note.gnu.build-id");

    text[0] = '\0';
    if (!data || data->d_size < start || 2 * (data->d_size - start) >= size)
        return;
    for (size_t i = start; i < data->d_size; i++)
        snprintf(text + 2 * (i - start), 3, "%02x", ((const unsigned char *)data->d_buf)[i]);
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
