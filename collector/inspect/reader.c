#include "inspect/reader.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include <linux/auxvec.h>

#include "base/memory.h"
#include "base/proc.h"

#define PAGES 256
#define PAGE_SIZE_READ 4096
#define KNOWN_CODES 8192

/* What unwind/python.h asks of its includer, and what BPF has built in. */
static bool peek(void *into, size_t size, uint64_t address);
static long peek_text(char *into, size_t size, uint64_t address);
static bool send_piece(const struct code_record *piece, size_t size);
static struct vmt_offset version_offsets[VMT_VERSION_COUNT][VMT_PYTHON_FIELDS];
#define ask_for(address, size) ((void)0)
#define barrier_var(variable) ((void)0)
#define __noinline static /* NOLINT(bugprone-reserved-identifier,cert-dcl37-c) */
#define bpf_loop(count, step, context, flags)                                                      \
    for (__u32 turn = 0; turn < (count) && !step(turn, context); turn++)                           \
    continue

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wunused-parameter"
#pragma GCC diagnostic ignored "-Wunknown-pragmas"
#include "unwind/frames.h"
#include "unwind/region.h"
#pragma GCC diagnostic pop

static struct reader {
    pid_t pid;
    uint64_t look;
    bool was_denied;
    struct page {
        uint64_t look;
        uint64_t address;
        char bytes[PAGE_SIZE_READ];
    } pages[PAGES];

    struct codes *codes;
    uint64_t last_code;
    struct known_code {
        struct code_key key;
        uint64_t number;
    } known[KNOWN_CODES];

    struct walk walk;
    struct frames frames;
} reader;

static const char *read_page(uint64_t address)
{
    struct page *page = &reader.pages[address / PAGE_SIZE_READ % PAGES];

    if (page->look != reader.look || page->address != address) {
        int err =
            address ? proc_read_memory(reader.pid, address, page->bytes, PAGE_SIZE_READ) : -EFAULT;

        reader.was_denied |= err == -EPERM;
        page->look = err ? 0 : reader.look;
        page->address = address;
    }
    return page->look ? page->bytes : NULL;
}

static bool peek(void *into, size_t size, uint64_t address)
{
    for (size_t done = 0, part; done < size; done += part) {
        size_t start = (address + done) % PAGE_SIZE_READ;
        const char *page = read_page(address + done - start);

        if (!page) {
            memset(into, 0, size);
            return false;
        }
        part = MIN(size - done, PAGE_SIZE_READ - start);
        memcpy((char *)into + done, page + start, part);
    }
    return true;
}

static long peek_text(char *into, size_t size, uint64_t address)
{
    size_t length = 0;

    while (length < size - 1 && peek(into + length, 1, address + length) && into[length])
        length++;
    into[length] = '\0';
    return (long)length + 1;
}

static bool send_piece(const struct code_record *piece, size_t size)
{
    codes_add(reader.codes, piece, size);
    return true;
}

static __always_inline __u64 number_code(struct walk *walk)
{
    const struct code_key *key = &walk->code.key;
    struct known_code *known =
        &reader.known[(key->version + key->program.pid * 1021) % KNOWN_CODES];

    reader.frames.addresses[MIN(walk->event.depth, EVENT_DEPTH - 1)] = walk->frame;
    if (!key->version || !is_same_code(&known->key, key) ||
        reader.last_code - known->number >= CODES_KEPT / 2) {
        if (!send_code(&walk->code, &walk->python, ++reader.last_code))
            return 0;
        *known = (struct known_code){*key, reader.last_code};
    }
    return known->number;
}

static void begin(pid_t pid)
{
    for (unsigned i = 0; !reader.codes && i < VMT_VERSION_COUNT; i++)
        memcpy(version_offsets[i], vmt_version_find(VMT_OLDEST_MINOR + i)->offsets,
               sizeof(version_offsets[i]));
    reader.codes = reader.codes ?: codes_new();
    reader.frames.codes = reader.codes;
    reader.frames.record = &reader.walk.event;
    reader.pid = pid;
    reader.look++;
    reader.was_denied = false;
}

static uint64_t program_headers(pid_t pid)
{
    char *path = memory_printf("/proc/%d/auxv", proc_living_thread(pid));
    FILE *file = fopen(path, "re");
    uint64_t entry[2], headers = 0;

    reader.was_denied = !file && (errno == EACCES || errno == EPERM);
    while (file && !headers && fread(entry, sizeof(entry), 1, file))
        headers = entry[0] == AT_PHDR ? entry[1] : 0;
    if (file)
        fclose(file);
    free(path);
    return headers;
}

enum python_verdict reader_find_python(pid_t pid, struct cpython *python)
{
    struct python_search search = {0};
    enum python_verdict verdict;

    begin(pid);
    verdict = find_python(&search, program_headers(pid), 0);
    *python = search.python;
    return reader.was_denied ? UNDECIDED : verdict;
}

void reader_find_agent(pid_t pid, struct cpython *python)
{
    begin(pid);
    find_agent(python, &(struct symbol_search){0}, program_headers(pid));
}

void reader_begin(const struct program_id *program, const struct cpython *python)
{
    begin((pid_t)program->pid);
    reader.walk.python = *python;
    reader.walk.event.program = reader.walk.code.key.program = *program;
    reader.walk.wanted_depth = EVENT_DEPTH;
}

const struct cpython *reader_python(void)
{
    return &reader.walk.python;
}

unsigned reader_minor(void)
{
    return minor_of(&reader.walk.python);
}

bool reader_was_denied(void)
{
    return reader.was_denied;
}

bool reader_read(void *into, size_t size, uint64_t address)
{
    return peek(into, size, address);
}

uint64_t reader_word(uint64_t address)
{
    uint64_t word;

    PEEK(word, address);
    return word;
}

uint64_t reader_field(uint64_t object, enum vmt_python_field field)
{
    return reader_word(object + reader.walk.python.offsets[field]);
}

/* It goes as the file name of a code object that has nothing else. */
char *reader_string(uint64_t object)
{
    struct code_object *code = &reader.walk.code;
    const char *text = NULL;

    code->piece.part = PART_FILE;
    code->piece.code = ++reader.last_code;
    if (send_string(code, &reader.walk.python, object))
        text = codes_file(reader.codes, reader.last_code);
    return text ? memory_strdup(text) : NULL;
}

void reader_mark_entries(uint64_t stack_pointer)
{
    reader.walk.stack_pointer = stack_pointer;
}

const struct frames *reader_unwind(const struct wait_record *thread, uint64_t futex,
                                   bool with_region)
{
    struct walk *walk = &reader.walk;

    walk->event.region_size = walk->event.flags = walk->event.depth = 0;
    walk->thread = (struct thread){.id = thread->tid,
                                   .is_first = thread->flags & WAIT_IS_FIRST_THREAD,
                                   .pointer = thread->pointer};
    walk->futex = futex;
    unwind(walk);
    if (with_region)
        add_region(&walk->event, &walk->python, walk->thread.state);
    return &reader.frames;
}

const struct frames *reader_name_frames(uint64_t interpreter, const uint64_t *addresses,
                                        size_t count)
{
    struct walk *walk = &reader.walk;

    walk->event.flags = walk->event.depth = walk->traced = 0;
    walk->code.key.interpreter = reader_field(interpreter, INTERPRETER_ID);
    for (size_t i = 0; i < count; i++) {
        walk->frame = addresses[i];
        walk->window_end = 0;
        if (!copy_frame(walk) || !add_frame(walk))
            walk->event.flags |= EVENT_IS_LOST;
    }
    for (size_t i = 0; i < walk->event.depth; i++)
        walk->event.frames[i].kind = FRAME_TASK;
    return &reader.frames;
}
