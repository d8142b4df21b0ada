#include "inspect/reader.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include <linux/auxvec.h>

#include "base/memory.h"
#include "base/proc.h"
#include "base/text.h"
#include "inspect/pages.h"

#define KNOWN_CODES 8192
#define HINTS 1024
#define COPIES 16 /* of a running thread's frames, at most */

/* What unwind/python.h asks of its includer, and what BPF has built in. */
#define peek pages_read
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
    bool was_denied; /* other than a page */
    struct codes *codes;
    uint64_t last_code;
    struct known_code {
        struct code_key key;
        uint64_t number;
    } known[KNOWN_CODES];

    struct known_thread {
        struct program_id program;
        uint32_t tid;
        bool had_pointer;
        struct thread_hint hint;
    } threads[HINTS];

    struct walk walk;
    struct frames frames;
} reader;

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

struct codes *reader_codes(void)
{
    return reader.codes = reader.codes ?: codes_new();
}

static void begin(pid_t pid)
{
    for (unsigned i = 0; !reader.frames.codes && i < VMT_VERSION_COUNT; i++)
        memcpy(version_offsets[i], vmt_version_find(VMT_OLDEST_MINOR + i)->offsets,
               sizeof(version_offsets[i]));
    reader.frames.codes = reader_codes();
    reader.frames.record = &reader.walk.event;
    reader.was_denied = false;
    pages_begin(pid);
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
    return reader_was_denied() ? UNDECIDED : verdict;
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
    return reader.was_denied || pages_were_denied();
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

static void unwind_anew(struct walk *walk, const struct thread *given)
{
    walk->event.region_size = walk->event.flags = walk->event.depth = 0;
    walk->thread = *given;
    unwind(walk);
}

/* The pages that say where a thread is, innermost first. Returns whether one is new. */
static bool watch_frames(const struct cpython *python, uint64_t state)
{
    uint64_t slot = state + python->offsets[THREAD_FRAME], frame;
    bool is_new = pages_watch(slot);

    is_new |= pages_watch(reader_word(slot));
    frame = current_frame(python, state);
    for (int i = 0; frame && i < EVENT_DEPTH; i++, frame = reader_field(frame, FRAME_PREVIOUS)) {
        is_new |= pages_watch(frame);
        is_new |= pages_watch(frame + FRAME_BYTES - 1);
    }
    return is_new;
}

/* A frame that has been left stays in memory, at its last instruction. */
static bool has_left_frame(const struct walk *walk)
{
    const char *opcode = vmt_version_find(minor_of(&walk->python))
                             ->opcode_names[walk->event.units[EVENT_UNITS - 1] & 0xFF];

    return walk->event.depth &&
           (text_starts_with(opcode, "RETURN_") || text_starts_with(opcode, "YIELD_"));
}

/* A call can begin and end while the frames are being copied, which tears the copy. To take the
 * first sound one would favour the functions that last. So the first copy chooses the frame, by a
 * single pointer, and the others wait for the thread to be there again. */
static void unwind_running(struct walk *walk, const struct thread *given)
{
    enum { IS_SOUND = 1, IS_FRESH = 2, IS_CHOSEN = 4, IS_BEST = 7 };
    static struct event_record best_event;
    static struct frames best_frames;
    const uint64_t state = given->hint.state;
    uint64_t chosen = 0;
    unsigned best = 0;

    watch_frames(&walk->python, state);
    for (int i = 0; i < COPIES; i++) {
        unsigned worth;
        uint64_t frame;

        pages_renew_watched();
        frame = current_frame(&walk->python, state);
        chosen = i ? chosen : frame;
        worth = IS_SOUND | (frame == chosen ? IS_CHOSEN : 0) |
                (watch_frames(&walk->python, state) ? 0 : IS_FRESH);
        if (worth <= best)
            continue;
        unwind_anew(walk, given);
        worth &= walk->event.flags & EVENT_IS_LOST ? 0 : has_left_frame(walk) ? ~IS_FRESH : IS_BEST;
        if (worth == IS_BEST)
            return;
        if (worth > best) {
            best = worth;
            best_event = walk->event;
            best_frames = reader.frames;
        }
    }
    if (best) {
        walk->event = best_event;
        reader.frames = best_frames;
    }
}

const struct frames *reader_unwind(const struct wait_record *thread, uint64_t futex,
                                   bool with_region)
{
    struct known_thread *known = &reader.threads[thread->tid % HINTS];
    struct walk *walk = &reader.walk;
    struct thread given = {.id = thread->tid,
                           .is_first = thread->flags & WAIT_IS_FIRST_THREAD,
                           .pointer = thread->pointer};

    /* A forked child has no pointer for a moment, and may then seem to have no state. */
    if (known->tid == thread->tid && (known->had_pointer || !known->hint.serial) &&
        memcmp(&known->program, &walk->event.program, sizeof(known->program)) == 0)
        given.hint = known->hint;
    pages_forget_watched();
    walk->futex = futex;
    walk->thread = given;
    if (thread->flags & WAIT_IS_RUNNING && find_thread(&walk->thread, &walk->python) &&
        walk->thread.rank != NOT_OURS) {
        given.hint = (struct thread_hint){walk->thread.state, 0};
        unwind_running(walk, &given);
    } else {
        unwind_anew(walk, &given);
    }
    *known =
        (struct known_thread){walk->event.program, thread->tid, thread->pointer, walk->thread.hint};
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
