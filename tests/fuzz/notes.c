/* Probe notes, and the ELF file around them. The input is a list of bytes to overwrite in
 * the smallest file that passes for an interpreter, and then that file's notes.
 * Whatever is accepted has its probes on a nop. */
#include "fuzz.h"

#include "../../probes/common/builtin.h"

#include <stddef.h>
#include <sys/mman.h>
#include <unistd.h>

#include <vmtally/counters.h>
#include <vmtally/protocol.h>

#include "elf/binary.h"
#include "elf/file.h"
#include "elf/notes.h"

#if defined(__x86_64__)
#define MACHINE EM_X86_64
#define NOP 0x90
#define ARGUMENTS "8@%rdi 8@%rsi"
#else
#define MACHINE EM_AARCH64
#define NOP 0xd503201f
#define ARGUMENTS "8@x0 8@x1"
#endif

#define SECTIONS 8
#define NOTES_SECTION 2

struct image {
    Elf64_Ehdr header;
    Elf64_Phdr segment;
    Elf64_Shdr sections[SECTIONS];
    char names[128];
    struct __attribute__((packed)) {
        Elf64_Nhdr header;
        char owner[8];
        uint64_t addresses[3];
        char texts[48];
    } note;
    uint32_t code;
    uint64_t data;
    struct {
        Elf64_Nhdr header;
        char owner[4];
        uint8_t bytes[8];
    } build_id;
    Elf64_Dyn dynamic;
    char library[16];
    struct vmt_builtin_declaration declaration;
};

#define AT(member) offsetof(struct image, member)
#define SECTION(image, name, type, member)                                                         \
    add_section(image, name, type, AT(member), sizeof((image)->member))

static void add_section(struct image *image, const char *name, uint32_t type, size_t at,
                        size_t size)
{
    uint32_t start = 1;

    while (image->names[start])
        start += (uint32_t)strlen(&image->names[start]) + 1;
    snprintf(&image->names[start], sizeof(image->names) - start, "%s", name);
    image->sections[image->header.e_shnum++] = (Elf64_Shdr){
        .sh_name = start, .sh_type = type, .sh_addr = at, .sh_offset = at, .sh_size = size};
}

static void build(struct image *image)
{
    *image = (struct image){
        .header = {.e_ident = {ELFMAG0, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
                   .e_machine = MACHINE,
                   .e_phoff = AT(segment),
                   .e_shoff = AT(sections),
                   .e_phnum = 1,
                   .e_shnum = 1,
                   .e_shstrndx = 1},
        .segment = {.p_type = PT_LOAD, .p_flags = PF_X | PF_W, .p_filesz = sizeof(*image)},
        .note = {{8, 72, 3},
                 "stapsdt",
                 {AT(code), 0, AT(data)},
                 VMT_BATCH_PROVIDER "\0flush\0" ARGUMENTS},
        .code = NOP,
        .build_id = {{4, 8, NT_GNU_BUILD_ID}, ELF_NOTE_GNU, {0}},
        .dynamic = {.d_tag = DT_NEEDED},
        .library = "libpython3.so",
        .declaration = vmt_builtin_declaration,
    };
    SECTION(image, ".shstrtab", SHT_STRTAB, names);
    SECTION(image, ".note.stapsdt", SHT_NOTE, note);
    SECTION(image, ".note.gnu.build-id", SHT_NOTE, build_id);
    SECTION(image, ".dynamic", SHT_DYNAMIC, dynamic);
    SECTION(image, ".dynstr", SHT_STRTAB, library);
    SECTION(image, VMT_ANCHOR_SECTION, SHT_PROGBITS, data);
    SECTION(image, VMT_DECLARATION_SECTION, SHT_PROGBITS, declaration);
}

static int check_name(const struct vmt_counter *counter, void *unused)
{
    (void)unused;
    return strpbrk(counter->name, "\"\\\n ") != NULL;
}

static int check_note(const struct note *note, void *context)
{
    const size_t *size = context;

    REQUIRE(strlen(note->provider) + strlen(note->name) + strlen(note->arguments) < *size);
    REQUIRE(!note_has_call_arguments(note, 2) || !note_has_call_arguments(note, 6));
    return 0;
}

static int read_image(const struct image *image)
{
    int fd = memfd_create("image", MFD_CLOEXEC), err;
    struct binary *binary;
    const char *library;
    Elf *elf;

    REQUIRE(write(fd, image, sizeof(*image)) == sizeof(*image));
    err = binary_read(fd, "image", &binary);
    if (!err) {
        REQUIRE(binary->flush->offset < sizeof(*image));
        REQUIRE(((const uint8_t *)image)[binary->flush->offset] == (NOP & 0xff));
        REQUIRE(!vmt_counters_list(binary->layout, false, check_name, NULL));
    }
    binary_free(binary);
    elf = elf_open(fd);
    library = elf ? elf_dynamic_text(elf, DT_NEEDED, "libpython3") : NULL;
    REQUIRE(!library || strlen(library) < sizeof(*image));
    elf_end(elf);
    close(fd);
    return err;
}

static void read_notes(struct image *image, const uint8_t *data, size_t size)
{
    int fd = memfd_create("notes", MFD_CLOEXEC);
    Elf *elf;

    image->sections[NOTES_SECTION].sh_offset = sizeof(*image);
    image->sections[NOTES_SECTION].sh_size = size;
    REQUIRE(write(fd, image, sizeof(*image)) == sizeof(*image));
    REQUIRE(write(fd, data, size) == (ssize_t)size);
    elf = elf_open(fd);
    REQUIRE(elf);
    notes_visit(elf, check_note, &size);
    elf_end(elf);
    close(fd);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct image image;
    int err;

    build(&image);
    /* Half of the changes go to the headers, which are the small part of the file. */
    for (size_t i = 0; i + 3 <= size; i += 3) {
        size_t offset = (size_t)data[i] << 8 | data[i + 1];

        ((uint8_t *)&image)[offset / 2 % (offset % 2 ? sizeof(image) : AT(declaration))] =
            data[i + 2];
    }
    err = read_image(&image);
    REQUIRE(size >= 3 || !err);
    build(&image);
    read_notes(&image, data, size);
    return 0;
}
