/* Every probe. Each is alone in a function that is neither inlined nor
 * cloned, so a probe has one address and its operands are plain registers. */
#include "runtime/probes.h"

#include <stdlib.h>
#include <string.h>

#define _SDT_HAS_SEMAPHORES 1
#define STAP_SDT_ARG_CONSTRAINT r
#include <sys/sdt.h>

_Static_assert(VMT_SEMAPHORE_SWITCHES < VMT_SEMAPHORES, "too many semaphores");

/* Tracers look for semaphores in this section, and it is backed by the file,
 * which the kernel needs in order to raise them. */
__attribute__((used, section(".probes"))) uint16_t vmt_semaphores[VMT_SEMAPHORES];

__attribute__((used,
               section(".probes"))) uint16_t vmt_followed_semaphores[VMT_FOLLOWS][VMT_WANT_COUNT];

#if defined(__x86_64__)
#define IN0 __asm__("rdi")
#define IN1 __asm__("rsi")
#define IN2 __asm__("rdx")
#define IN3 __asm__("rcx")
#define IN4 __asm__("r8")
#define IN5 __asm__("r9")
#elif defined(__aarch64__)
#define IN0 __asm__("x0")
#define IN1 __asm__("x1")
#define IN2 __asm__("x2")
#define IN3 __asm__("x3")
#define IN4 __asm__("x4")
#define IN5 __asm__("x5")
#else
#error "vmtally supports x86-64 and aarch64"
#endif

#if __has_attribute(noipa)
#define PROBE __attribute__((noipa))
#else
#define PROBE __attribute__((noinline))
#endif

/* valgrind translates the breakpoint that the kernel puts at a probe, and then
 * kills the program with SIGTRAP. Under valgrind, no probe is ever reached. */
static bool under_valgrind;

__attribute__((constructor)) static void detect_valgrind(void)
{
    const char *preloaded = getenv("LD_PRELOAD");
    under_valgrind = preloaded != NULL && strstr(preloaded, "/vgpreload_core-");
}

/* Begins a probe. Gives an element of the array the name that <sys/sdt.h> puts
 * in the note. The clobber makes the strings reach memory before the probe
 * fires. */
#define SEMAPHORE(provider, name, index)                                                           \
    extern uint16_t provider##_##name##_semaphore __attribute__((visibility("hidden")));           \
    if (under_valgrind) {                                                                          \
        return;                                                                                    \
    }                                                                                              \
    __asm__ volatile(".set " #provider "_" #name "_semaphore, vmt_semaphores + %c0"                \
                     :                                                                             \
                     : "i"(sizeof(uint16_t) * (index))                                             \
                     : "memory")

typedef void hit_probe(const char *file, const char *function, long line, long offset,
                       const char *detail, long number);

#define HIT_PROBE(ID, name, text)                                                                  \
    PROBE static void fire_##name(const char *file, const char *function, long line, long offset,  \
                                  const char *detail, long number)                                 \
    {                                                                                              \
        register const char *a0 IN0 = file;                                                        \
        register const char *a1 IN1 = function;                                                    \
        register long a2 IN2 = line;                                                               \
        register long a3 IN3 = offset;                                                             \
        register const char *a4 IN4 = detail;                                                      \
        register long a5 IN5 = number;                                                             \
        SEMAPHORE(vmtally, name, VMT_PROBE_##ID);                                                  \
        STAP_PROBE6(vmtally, name, a0, a1, a2, a3, a4, a5);                                        \
    }
VMT_PROBES(HIT_PROBE)

void vmt_fire_probe(enum vmt_probe probe, const struct vmt_probe_strings *strings, long line,
                    long offset, long number)
{
#define AS_PROBE(ID, name, text) fire_##name,
    static hit_probe *const probes[] = {VMT_PROBES(AS_PROBE)};
    probes[probe](strings->file, strings->function, line, offset, strings->detail, number);
}

#define BATCH_PROBE(name, index)                                                                   \
    PROBE static void fire_##name(const struct vmt_block *block, long why)                         \
    {                                                                                              \
        register const struct vmt_block *a0 IN0 = block;                                           \
        register long a1 IN1 = why;                                                                \
        SEMAPHORE(vmtally_batch, name, index);                                                     \
        STAP_PROBE2(vmtally_batch, name, a0, a1);                                                  \
    }

/* X(name, semaphore) for each probe that selects something. */
#define WANT(ID, name, text) SELECTOR(want_##name, VMT_SEMAPHORE_WANTS + VMT_WANT_BIT_##ID)
#define GROUP(ID, name, wants) SELECTOR(want_##name, VMT_SEMAPHORE_GROUP_##ID)
#define FOLLOW(n) SELECTOR(follow_##n, VMT_SEMAPHORE_FOLLOWS + (n))
/* clang-format off */
#define SELECTORS \
    VMT_WANTS(WANT) VMT_WANT_GROUPS(GROUP) \
    FOLLOW(0) FOLLOW(1) FOLLOW(2) FOLLOW(3) \
    FOLLOW(4) FOLLOW(5) FOLLOW(6) FOLLOW(7)
/* clang-format on */
_Static_assert(VMT_FOLLOWS == 8, "SELECTORS lists each follow probe");

#define SELECTOR BATCH_PROBE
SELECTORS
#undef SELECTOR
BATCH_PROBE(flush, VMT_SEMAPHORE_FLUSH)

/* Never called: the kernel only needs an instruction to go with each semaphore. */
PROBE __attribute__((used)) static void hold_followed(const struct vmt_block *block, long why)
{
    extern uint16_t vmtally_batch_followed_semaphore __attribute__((visibility("hidden")));
    register const struct vmt_block *a0 IN0 = block;
    register long a1 IN1 = why;

    __asm__ volatile(".set vmtally_batch_followed_semaphore, vmt_followed_semaphores");
    STAP_PROBE2(vmtally_batch, followed, a0, a1);
    __asm__ volatile(".rept %c0\nnop\n.endr" : : "i"(VMT_FOLLOWS * VMT_WANT_COUNT));
}

void vmt_fire_selectors(void)
{
#define SELECTOR(name, index)                                                                      \
    if (vmt_raised(index)) {                                                                       \
        fire_##name(NULL, VMT_FLUSH_CHANGE);                                                       \
    }
    SELECTORS
}

void vmt_fire_flush(const struct vmt_block *block, enum vmt_flush why)
{
    if (vmt_raised(VMT_SEMAPHORE_FLUSH)) {
        fire_flush(block, why);
    }
}

#define PLACE_PROBE(probe, index)                                                                  \
    PROBE void vmt_fire_##probe(const char *file, const char *name, int line)                      \
    {                                                                                              \
        SEMAPHORE(python, probe, index);                                                           \
        STAP_PROBE3(python, probe, file, name, line);                                              \
    }
PLACE_PROBE(function__entry, VMT_SEMAPHORE_FUNCTION_ENTRY)
PLACE_PROBE(function__return, VMT_SEMAPHORE_FUNCTION_RETURN)
PLACE_PROBE(line, VMT_SEMAPHORE_LINE)

PROBE void vmt_fire_gc_start(int generation)
{
    SEMAPHORE(python, gc__start, VMT_SEMAPHORE_GC_START);
    STAP_PROBE1(python, gc__start, generation);
}

PROBE void vmt_fire_gc_done(long collected)
{
    SEMAPHORE(python, gc__done, VMT_SEMAPHORE_GC_DONE);
    STAP_PROBE1(python, gc__done, collected);
}

PROBE void vmt_fire_import_start(const char *module)
{
    SEMAPHORE(python, import__find__load__start, VMT_SEMAPHORE_IMPORT_START);
    STAP_PROBE1(python, import__find__load__start, module);
}

PROBE void vmt_fire_import_done(const char *module, int found)
{
    SEMAPHORE(python, import__find__load__done, VMT_SEMAPHORE_IMPORT_DONE);
    STAP_PROBE2(python, import__find__load__done, module, found);
}

PROBE void vmt_fire_audit(const char *event, void *arguments)
{
    SEMAPHORE(python, audit, VMT_SEMAPHORE_AUDIT);
    STAP_PROBE2(python, audit, event, arguments);
}
