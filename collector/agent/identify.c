#include "agent/identify.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include <vmtally/block.h>
#include <vmtally/versions.h>
#include <vmtally/wakeup.h>

#include "base/fd_path.h"
#include "base/text.h"
#include "elf/file.h"
#include "elf/program.h"

struct file {
    int fd;
    Elf *elf;
};

static int file_open(struct file *file, int path_fd)
{
    char path[FD_PATH_SIZE];

    *file = (struct file){open(fd_path(path, path_fd), O_RDONLY | O_CLOEXEC | O_NONBLOCK), NULL};
    if (file->fd < 0)
        return -errno;
    file->elf = elf_open(file->fd);
    if (file->elf)
        return 0;
    close(file->fd);
    return -ENOEXEC;
}

static int file_open_mapped(struct file *file, const struct mapping *mapping)
{
    int fd = proc_open_mapped(mapping), err;

    if (fd < 0)
        return fd;
    err = file_open(file, fd);
    close(fd);
    return err;
}

static void file_close(const struct file *file)
{
    elf_end(file->elf);
    close(file->fd);
}

/* The address of a symbol that the file exports, or 0. Stripping leaves these. */
static uint64_t exported(Elf *elf, const char *name)
{
    Elf_Data *symbols = elf_section_bytes(elf, ".dynsym");
    Elf_Data *texts = elf_section_bytes(elf, ".dynstr");
    const char *bytes = texts ? texts->d_buf : NULL;
    Elf64_Sym symbol;

    if (!symbols || !bytes || bytes[texts->d_size - 1])
        return 0;
    for (size_t at = 0; at + sizeof(symbol) <= symbols->d_size; at += sizeof(symbol)) {
        memcpy(&symbol, (const char *)symbols->d_buf + at, sizeof(symbol));
        if (symbol.st_shndx != SHN_UNDEF && symbol.st_name < texts->d_size &&
            strcmp(bytes + symbol.st_name, name) == 0)
            return symbol.st_value;
    }
    return 0;
}

static uint32_t read_version(const struct file *file)
{
    uint64_t address = exported(file->elf, "Py_Version"), offset;
    uint32_t version;

    if (!address && exported(file->elf, "PyCMethod_New"))
        return VMT_VERSION_OF(exported(file->elf, "Py_NewRef") ? 10 : 9);
    if (!address || !elf_file_offset(file->elf, address, PF_R, &offset) ||
        pread(file->fd, &version, sizeof(version), (off_t)offset) != sizeof(version))
        return 0;
    return version;
}

static int identify(const struct file *file, const char *path, struct python *python)
{
    GElf_Shdr header;
    bool pypy = exported(file->elf, "pypy_main_startup");

    if (!pypy && !exported(file->elf, "Py_Initialize") &&
        !elf_find_section(file->elf, ".PyRuntime", &header))
        return -ENOEXEC;
    *python = (struct python){
        .version = pypy ? 0 : read_version(file),
        .free_threaded = exported(file->elf, "_Py_DecRefShared"),
        .patched = elf_find_section(file->elf, VMT_ANCHOR_SECTION, &header),
        .pypy = pypy,
    };
    snprintf(python->path, sizeof(python->path), "%s", path);
    return 0;
}

int identify_file(int fd, const char *path, struct python *python)
{
    struct file file;
    int err = file_open(&file, fd);

    if (err)
        return err;
    err = identify(&file, path, python);
    file_close(&file);
    return err;
}

int identify_program(const char *program, struct python *python)
{
    char path[PATH_MAX];
    int err = program_resolve(program, path), fd = err ? -1 : open(path, O_PATH | O_CLOEXEC);

    if (fd < 0)
        return err ? err : -errno;
    err = identify_file(fd, path, python);
    close(fd);
    return err;
}

/* Where a section is in a process that has this mapping of the file's code, or 0. */
static uint64_t section_address(Elf *elf, const char *name, const struct mapping *mapping)
{
    GElf_Phdr code;
    GElf_Shdr section;

    if (!elf_find_section(elf, name, &section))
        return 0;
    for (int i = 0; gelf_getphdr(elf, i, &code); i++) {
        if (code.p_type == PT_LOAD && code.p_flags & PF_X &&
            mapping->offset < code.p_offset + code.p_filesz)
            return mapping->start - mapping->offset + code.p_offset - code.p_vaddr +
                   section.sh_addr;
    }
    return 0;
}

bool path_is_agent(const char *path)
{
    return text_ends_with(path, "/" VMT_AGENT_FILE) ||
           text_ends_with(path, "/" VMT_AGENT_FILE " (deleted)");
}

int find_wakeup_table(const struct mapping *agent, uint64_t *table)
{
    struct file file;
    int err = file_open_mapped(&file, agent);

    if (err)
        return err;
    *table = section_address(file.elf, VMT_WAKEUP_SECTION, agent);
    file_close(&file);
    return *table ? 0 : -ENOEXEC;
}

struct search {
    struct python *python;
    uint64_t agent;
    int error; /* 0 once a Python has been found; until then, the most telling */
};

static int try_mapping(const struct mapping *mapping, void *context)
{
    struct search *search = context;
    struct python *python = search->python;
    struct file file;
    int err;

    if (path_is_agent(mapping->path) && !search->agent)
        find_wakeup_table(mapping, &search->agent);
    if (!search->error)
        return 0;
    err = file_open_mapped(&file, mapping);
    if (!err) {
        err = identify(&file, mapping->path, python);
        if (!err)
            python->runtime = section_address(file.elf, ".PyRuntime", mapping);
        file_close(&file);
    }
    if (!err || (err != -ENOEXEC && strstr(mapping->path, "python")))
        search->error = err;
    return 0;
}

int identify_process(pid_t pid, struct python *python)
{
    struct search search = {python, .error = -ENOEXEC};
    int err;

    memset(python, 0, sizeof(*python));
    err = proc_visit_mappings(pid, try_mapping, &search);
    python->agent = search.agent;
    return err ? err : search.error;
}

/* The sixth word of _PyRuntime leads to an interpreter, or from 3.13 says where one does. */
static bool has_interpreter(pid_t pid, uint64_t runtime)
{
    uint64_t words[6], *head = &words[5];

    return !proc_read_memory(pid, runtime, words, sizeof(words)) &&
           (memcmp(words, VMT_DEBUG_COOKIE, sizeof(*words)) != 0 ||
            !proc_read_memory(pid, runtime + *head, head, sizeof(*head))) &&
           *head;
}

struct running {
    uint64_t latest; /* runtime; a file can have several mappings of code */
    unsigned count;
};

static int count_if_running(const struct mapping *mapping, void *context)
{
    struct running *running = context;
    struct file file;
    uint64_t runtime;

    if (file_open_mapped(&file, mapping))
        return 0;
    runtime = section_address(file.elf, ".PyRuntime", mapping);
    file_close(&file);
    if (runtime && runtime != running->latest && has_interpreter(mapping->thread, runtime)) {
        running->latest = runtime;
        running->count++;
    }
    return 0;
}

unsigned count_running_pythons(pid_t pid)
{
    struct running running = {0};

    proc_visit_mappings(pid, count_if_running, &running);
    return running.count;
}

bool python_takes_agent(const struct python *python)
{
    return vmt_agent_fits(python->version, python->free_threaded);
}

bool program_takes_agent(const char *program)
{
    struct python python = {0};

    return !identify_program(program, &python) && !python.patched && python_takes_agent(&python);
}

const char *python_spell_version(uint32_t version, char text[PYTHON_VERSION_SIZE])
{
    static const char *const levels[16] = {[0xA] = "a", [0xB] = "b", [0xC] = "rc"};
    const char *level = levels[version >> 4 & 0xF];
    unsigned minor = version >> 16 & 0xFF;
    int used = snprintf(text, PYTHON_VERSION_SIZE, "%u.%u", version >> 24, minor);

    if (minor >= VMT_FIRST_MINOR_WITH_VERSION)
        used +=
            snprintf(text + used, PYTHON_VERSION_SIZE - (size_t)used, ".%u", version >> 8 & 0xFF);
    if (level)
        snprintf(text + used, PYTHON_VERSION_SIZE - (size_t)used, "%s%u", level, version & 0xF);
    return version ? text : "older than 3.9";
}

const char *python_name(const struct python *python, char name[PYTHON_NAME_SIZE])
{
    char version[PYTHON_VERSION_SIZE];

    snprintf(name, PYTHON_NAME_SIZE, "%sCPython %s",
             !python->version        ? "a "
             : python->free_threaded ? "free-threaded "
                                     : "",
             python_spell_version(python->version, version));
    return python->pypy ? "PyPy" : name;
}
