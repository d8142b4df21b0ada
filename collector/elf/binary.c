#include "elf/binary.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <vmtally/counters.h>
#include <vmtally/protocol.h>

#include "base/fd_path.h"
#include "base/memory.h"
#include "elf/file.h"
#include "elf/notes.h"
#include "layout/declaration.h"

#if defined(__x86_64__)
static const unsigned char nop[] = {0x90};
#else
static const unsigned char nop[] = {0x1f, 0x20, 0x03, 0xd5};
#endif

struct reading {
    struct binary *binary;
    Elf *elf;
    uint64_t flush_address;
};

/* How many arguments our probes have; 0 for another provider's. */
static unsigned arguments_of(const char *provider)
{
    if (strcmp(provider, VMT_PROVIDER) == 0)
        return 6;
    return strcmp(provider, VMT_BATCH_PROVIDER) == 0 ? 2 : 0;
}

static bool locate_probe(const struct reading *reading, const struct note *note,
                         struct probe *probe)
{
    if (strlen(note->provider) >= sizeof(probe->provider) ||
        strlen(note->name) >= sizeof(probe->name))
        return false;
    snprintf(probe->provider, sizeof(probe->provider), "%s", note->provider);
    snprintf(probe->name, sizeof(probe->name), "%s", note->name);
    return elf_file_offset(reading->elf, note->address, PF_X, &probe->offset) &&
           (!note->semaphore ||
            elf_file_offset(reading->elf, note->semaphore, PF_W, &probe->semaphore));
}

/* The kernel will write at both offsets, in every process that maps the file. */
static bool is_sound(const struct binary *binary, const struct note *note,
                     const struct probe *probe)
{
    unsigned char code[sizeof(nop)];

    for (size_t i = 0; i < binary->probe_count; i++) {
        if (binary->probes[i].offset == probe->offset)
            return false;
    }
    return probe->semaphore && probe->semaphore % 2 == 0 &&
           note_has_call_arguments(note, arguments_of(note->provider)) &&
           pread(binary->fd, code, sizeof(code), (off_t)probe->offset) == sizeof(code) &&
           memcmp(code, nop, sizeof(nop)) == 0 && !binary_probe(binary, note->provider, note->name);
}

static int add_probe(const struct note *note, void *context)
{
    struct reading *reading = context;
    struct binary *binary = reading->binary;
    bool ours = arguments_of(note->provider) > 0;
    struct probe probe = {0};

    /* A program that embeds CPython may have any number of probes of its own. */
    if (!ours && strcmp(note->provider, "python") != 0)
        return 0;
    if (!locate_probe(reading, note, &probe))
        return ours ? -EBADMSG : 0;
    if (binary->probe_count == BINARY_PROBES_LIMIT || (ours && !is_sound(binary, note, &probe)))
        return -EBADMSG;
    if (strcmp(note->provider, VMT_BATCH_PROVIDER) == 0 && strcmp(note->name, "flush") == 0) {
        binary->flush = &binary->probes[binary->probe_count];
        reading->flush_address = note->address;
    }
    binary->probes[binary->probe_count++] = probe;
    return 0;
}

static int read_layout(Elf *elf, const struct vmt_layout **layout)
{
    Elf_Data *data = elf_section_bytes(elf, VMT_DECLARATION_SECTION);

    return data ? layout_read(data->d_buf, data->d_size, layout) : -EBADMSG;
}

/* As is_sound(), for the selectors that have no notes. */
static bool has_sound_followed(Elf *elf, const struct binary *binary)
{
    const struct probe *first = binary_probe(binary, VMT_BATCH_PROVIDER, "followed");
    size_t count = (size_t)VMT_FOLLOWS * binary->layout->wants.length;
    unsigned char code[VMT_FOLLOWS * VMT_WANTS_LIMIT][sizeof(nop)];
    GElf_Shdr semaphores;

    if (!first)
        return true;
    if (!elf_find_section(elf, ".probes", &semaphores) || first->semaphore < semaphores.sh_offset ||
        first->semaphore - semaphores.sh_offset + count * sizeof(uint16_t) > semaphores.sh_size ||
        pread(binary->fd, code, count * sizeof(nop), (off_t)first->offset) !=
            (ssize_t)(count * sizeof(nop)))
        return false;
    for (size_t i = 0; i < count; i++) {
        if (memcmp(code[i], nop, sizeof(nop)) != 0)
            return false;
    }
    return true;
}

static int read_probed(Elf *elf, struct binary *binary)
{
    struct reading reading = {binary, elf, 0};
    GElf_Shdr anchor;
    int err = read_layout(elf, &binary->layout);

    if (err)
        return err;
    if (!elf_find_section(elf, VMT_ANCHOR_SECTION, &anchor))
        return -EBADMSG;
    err = notes_visit(elf, add_probe, &reading);
    if (err || !binary->flush || !has_sound_followed(elf, binary))
        return -EBADMSG;
    binary->anchor = anchor.sh_addr - reading.flush_address + binary->flush->offset;
    elf_build_id(elf, binary->build_id, sizeof(binary->build_id));
    return 0;
}

static int classify(Elf *elf)
{
    GElf_Shdr header;

    if (!elf)
        return -ENOEXEC;
    /* Not the declaration, which a collector carries too. */
    if (elf_find_section(elf, VMT_ANCHOR_SECTION, &header))
        return 0;
    return elf_find_section(elf, ".PyRuntime", &header) ? -ENODATA : -ENOEXEC;
}

static struct binary *binary_new(const char *path)
{
    struct binary *binary = memory_alloc(1, sizeof(*binary));

    binary->fd = -1;
    binary->path = memory_strdup(path);
    binary->probes = memory_alloc(BINARY_PROBES_LIMIT, sizeof(*binary->probes));
    return binary;
}

int binary_read(int fd, const char *path, struct binary **binary)
{
    char reopen[FD_PATH_SIZE];
    int readable = open(fd_path(reopen, fd), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    Elf *elf;
    int err;

    *binary = NULL;
    if (readable < 0)
        return -errno;
    elf = elf_open(readable);
    err = classify(elf);
    if (!err) {
        *binary = binary_new(path);
        (*binary)->fd = readable;
        err = read_probed(elf, *binary);
    }
    elf_end(elf);
    if (!*binary)
        close(readable);
    if (err) {
        binary_free(*binary);
        *binary = NULL;
    }
    return err;
}

void binary_free(struct binary *binary)
{
    if (!binary)
        return;
    if (binary->fd >= 0)
        close(binary->fd);
    free(binary->path);
    free(binary->probes);
    layout_free(binary->layout);
    free(binary);
}

const char *binary_strerror(int error)
{
    switch (-error) {
    case ENOEXEC:
        return "is not CPython; name a Python interpreter";
    case ENODATA:
        return "is a CPython without vmtally's probes that cannot take its agent; use CPython 3.12 "
               "to 3.15, or the interpreter that comes with vmtally";
    case EPROTO:
        return "has the probes of another vmtally release; rebuild or reinstall it with this one";
    case EBADMSG:
        return "has damaged probes; rebuild or reinstall the interpreter";
    case ENOENT:
        return "does not exist; check the path";
    case EACCES:
    case EPERM:
        return "cannot be read for lack of permission; run vmtally with sudo";
    case E2BIG:
        return "is one interpreter file too many; narrow the target";
    default:
        return "cannot be read";
    }
}

bool binary_followed(const struct binary *binary, int follow, unsigned want, struct probe *probe)
{
    const struct probe *first = binary_probe(binary, VMT_BATCH_PROVIDER, "followed");
    uint64_t number = (uint64_t)follow * binary->layout->wants.length + want;

    if (!first)
        return false;
    *probe = *first;
    probe->offset += number * sizeof(nop);
    probe->semaphore += number * sizeof(uint16_t);
    return true;
}

const struct probe *binary_probe(const struct binary *binary, const char *provider,
                                 const char *name)
{
    for (size_t i = 0; i < binary->probe_count; i++) {
        const struct probe *probe = &binary->probes[i];

        if (strcmp(probe->name, name) == 0 && strcmp(probe->provider, provider) == 0)
            return probe;
    }
    return NULL;
}
