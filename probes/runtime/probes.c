// Every probe site. Each is alone in a function that is neither inlined nor
// cloned, so a probe has one address and its operands are plain registers.
#include "Python.h"

#include "probes.h"

#define _SDT_HAS_SEMAPHORES 1
#define STAP_SDT_ARG_CONSTRAINT r
#include <sys/sdt.h>

static_assert(SEMAPHORE_SWITCHES < VMTALLY_SEMAPHORES, "too many semaphores");

// Tracers look for semaphores in this section, and it is backed by the file,
// which the kernel needs in order to raise them.
__attribute__((used, section(".probes"))) uint16_t
    _PyVmtally_semaphores[VMTALLY_SEMAPHORES];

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
#define SITE __attribute__((noipa))
#else
#define SITE __attribute__((noinline))
#endif

// valgrind translates the breakpoint that the kernel puts at a site, and then
// kills the program with SIGTRAP. Under valgrind, no site is ever reached.
static bool under_valgrind;

__attribute__((constructor)) static void
detect_valgrind(void)
{
    const char *preloaded = getenv("LD_PRELOAD");
    under_valgrind =
        preloaded != NULL && strstr(preloaded, "/vgpreload_core-");
}

// Begins a site. Gives an element of the array the name that <sys/sdt.h> puts
// in the note. The clobber makes the strings reach memory before the probe
// fires.
#define SEMAPHORE(provider, name, index)                       \
    extern uint16_t provider##_##name##_semaphore              \
        __attribute__((visibility("hidden")));                 \
    if (under_valgrind) {                                      \
        return;                                                \
    }                                                          \
    __asm__ volatile(".set " #provider "_" #name               \
                     "_semaphore, _PyVmtally_semaphores + %c0" \
                     :                                         \
                     : "i"(sizeof(uint16_t) * (index))         \
                     : "memory")

typedef void hit_site(const char *file, const char *function, long line,
                      long offset, const char *detail, long number);

#define HIT_SITE(ID, name, text)                                             \
    SITE static void fire_##name(const char *file, const char *function,     \
                                 long line, long offset, const char *detail, \
                                 long number)                                \
    {                                                                        \
        register const char *a0 IN0 = file;                                  \
        register const char *a1 IN1 = function;                              \
        register long a2 IN2 = line;                                         \
        register long a3 IN3 = offset;                                       \
        register const char *a4 IN4 = detail;                                \
        register long a5 IN5 = number;                                       \
        SEMAPHORE(vmtally, name, VMT_PROBE_##ID);                            \
        STAP_PROBE6(vmtally, name, a0, a1, a2, a3, a4, a5);                  \
    }
VMT_PROBES(HIT_SITE)

void
_PyVmtally_FireProbe(enum vmt_probe probe, const struct vmt_hit *strings,
                     long line, long offset, long number)
{
#define AS_SITE(ID, name, text) fire_##name,
    static hit_site *const sites[] = {VMT_PROBES(AS_SITE)};
    sites[probe](strings->file, strings->function, line, offset,
                 strings->detail, number);
}

#define BATCH_SITE(name, index)                                           \
    SITE static void fire_##name(const struct vmt_block *block, long why) \
    {                                                                     \
        register const struct vmt_block *a0 IN0 = block;                  \
        register long a1 IN1 = why;                                       \
        SEMAPHORE(vmtally_batch, name, index);                            \
        STAP_PROBE2(vmtally_batch, name, a0, a1);                         \
    }

// X(name, semaphore) for each probe that selects something.
#define WANT(ID, name, text) \
    SELECTOR(want_##name, SEMAPHORE_WANTS + VMT_WANT_BIT_##ID)
#define GROUP(ID, name, wants) SELECTOR(want_##name, SEMAPHORE_GROUP_##ID)
#define FOLLOW(n) SELECTOR(follow_##n, SEMAPHORE_FOLLOWS + (n))
// clang-format off
#define SELECTORS \
    VMT_WANTS(WANT) VMT_WANT_GROUPS(GROUP) \
    FOLLOW(0) FOLLOW(1) FOLLOW(2) FOLLOW(3) \
    FOLLOW(4) FOLLOW(5) FOLLOW(6) FOLLOW(7)
// clang-format on
static_assert(VMT_FOLLOWS == 8, "SELECTORS lists each follow probe");

#define SELECTOR BATCH_SITE
SELECTORS
#undef SELECTOR
BATCH_SITE(flush, SEMAPHORE_FLUSH)

void
_PyVmtally_FireSelectors(void)
{
#define SELECTOR(name, index)                \
    if (_PyVmtally_Raised(index)) {          \
        fire_##name(NULL, VMT_FLUSH_CHANGE); \
    }
    SELECTORS
}

void
_PyVmtally_FireFlush(const struct vmt_block *block, enum vmt_flush why)
{
    if (_PyVmtally_Raised(SEMAPHORE_FLUSH)) {
        fire_flush(block, why);
    }
}

#define PLACE_SITE(probe, index)                                          \
    SITE void _PyVmtally_Fire_##probe(const char *file, const char *name, \
                                      int line)                           \
    {                                                                     \
        SEMAPHORE(python, probe, index);                                  \
        STAP_PROBE3(python, probe, file, name, line);                     \
    }
PLACE_SITE(function__entry, SEMAPHORE_FUNCTION_ENTRY)
PLACE_SITE(function__return, SEMAPHORE_FUNCTION_RETURN)
PLACE_SITE(line, SEMAPHORE_LINE)

SITE void
_PyVmtally_FireGCStart(int generation)
{
    SEMAPHORE(python, gc__start, SEMAPHORE_GC_START);
    STAP_PROBE1(python, gc__start, generation);
}

SITE void
_PyVmtally_FireGCDone(long collected)
{
    SEMAPHORE(python, gc__done, SEMAPHORE_GC_DONE);
    STAP_PROBE1(python, gc__done, collected);
}

SITE void
_PyVmtally_FireImportStart(const char *module)
{
    SEMAPHORE(python, import__find__load__start, SEMAPHORE_IMPORT_START);
    STAP_PROBE1(python, import__find__load__start, module);
}

SITE void
_PyVmtally_FireImportDone(const char *module, int found)
{
    SEMAPHORE(python, import__find__load__done, SEMAPHORE_IMPORT_DONE);
    STAP_PROBE2(python, import__find__load__done, module, found);
}

SITE void
_PyVmtally_FireAudit(const char *event, void *arguments)
{
    SEMAPHORE(python, audit, SEMAPHORE_AUDIT);
    STAP_PROBE2(python, audit, event, arguments);
}
