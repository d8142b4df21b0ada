#include "explain/uses.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/interner.h"
#include "base/memory.h"
#include "base/text.h"
#include "explain/evidence.h"

#define MUCH_NATIVE 0.25
#define MUCH_KERNEL 0.1

struct use use_of_finding(const struct charges *charges, const struct result *evidence)
{
    struct use whole = {.charges = charges, .evidence = evidence};

    FOR_EACH_CHARGE (charges)
        whole.ns += charge->claimant == evidence ? (double)charge->ns : 0;
    whole.whole_ns = whole.ns;
    return whole;
}

static int compare_uses(const void *left, const void *right)
{
    const struct use *a = left, *b = right;

    return COMPARE(b->ns, a->ns)
               ?: strcmp(a->name.function, b->name.function)
               ?: strcmp(a->name.file ?: "", b->name.file ?: "");
}

struct use use_largest(const struct use *whole, use_namer *namer, size_t rank)
{
    struct use none = {whole->charges, whole->evidence, .whole_ns = whole->whole_ns}, found;
    struct use *parts = NULL;
    struct interner names = {0};
    size_t count = 0;

    FOR_EACH_CHARGE (whole->charges) {
        if (charge->claimant != whole->evidence || !charge->ns)
            continue;

        const struct use_name name = namer(charge);
        if (!name.function)
            continue;

        uint32_t number = interner_add(&names, &name, sizeof(name));
        if (number >= count)
            ARRAY_APPEND(parts, count, none);
        parts[number].ns += (double)charge->ns;
        parts[number].name = name;
        if (!parts[number].example || charge->ns > parts[number].example->ns)
            parts[number].example = charge;
    }
    if (count)
        qsort(parts, count, sizeof(*parts), compare_uses);
    found = rank < count ? parts[rank] : none;
    interner_clear(&names);
    free(parts);
    return found;
}

/* The frames beneath the charged line, from the innermost, if the charge is one of the samples. */
#define FOR_EACH_CALLEE(use, charge)                                                               \
    for (const struct stack *callee = (charge)->stack;                                             \
         (charge)->ns && (charge)->claimant == (use)->evidence &&                                  \
         (use)->charges->paths[callee->number].callee;                                             \
         callee = callee->caller)

struct use use_deepest(const struct use *whole, double part)
{
    const struct charges *charges = whole->charges;
    struct use deepest = {charges, whole->evidence, .whole_ns = whole->whole_ns};
    struct sum {
        double ns;
        const struct charge *latest; /* so that a recursion counts once */
    } *sums = memory_alloc(charges->line_count, sizeof(*sums));

    FOR_EACH_CHARGE (charges) {
        FOR_EACH_CALLEE (whole, charge) {
            struct sum *sum = &sums[charges->lines[callee->frame->number].function->frame->number];

            if (sum->latest != charge)
                *sum = (struct sum){sum->ns + (double)charge->ns, charge};
        }
    }
    /* A callee has no more than its caller, and comes first if it has as much. */
    FOR_EACH_CHARGE (charges) {
        FOR_EACH_CALLEE (whole, charge) {
            const struct stack_frame *frame = charges->lines[callee->frame->number].function->frame;
            double ns = sums[frame->number].ns;

            if (ns > part * whole->ns && (!deepest.ns || ns < deepest.ns)) {
                deepest.ns = ns;
                deepest.name = (struct use_name){frame->file, frame->function};
            }
        }
    }
    free(sums);
    return deepest;
}

double use_part(const struct use *use)
{
    return use->ns / fmax(use->whole_ns, 1);
}

static const char *base_name(const char *path)
{
    return strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
}

void use_print_name(FILE *out, const struct use *use)
{
    const char *file = use->name.file ?: "", *library = owner_library_part(file);

    fprintf(out, NAME, use->name.function);
    if (file[0])
        fprintf(out, " (" NAME ")", library ? library + 1 : base_name(file));
}

void use_print(FILE *out, const struct use *use, bool is_first)
{
    fprintf(out, "%.0f%%%s in ", 100 * use_part(use), is_first ? " of it is" : "");
    use_print_name(out, use);
}

static struct use_name name_native_library(const struct charge *charge)
{
    return (struct use_name){.function = charge->native ? charge->native->file : NULL};
}

static struct use_name name_native_function(const struct charge *charge)
{
    const struct stack_frame *native = charge->native;

    return native ? (struct use_name){native->file, native->function} : (struct use_name){0};
}

void use_print_native(FILE *out, const struct use *whole)
{
    const struct use library = use_largest(whole, name_native_library, 0);
    const struct use function = use_largest(whole, name_native_function, 0);

    if (use_part(&library) < MUCH_NATIVE)
        return;
    /* Samples keep only some of the interpreter's functions, so its whole part is not known. */
    if (owner_is_interpreter(library.name.function)) {
        if (use_part(&function) >= MUCH_NATIVE && function.name.file == library.name.function)
            fprintf(out, " %.0f%% is in the interpreter's " NAME ".", 100 * use_part(&function),
                    function.name.function);
        return;
    }
    fprintf(out, " %.0f%% is in the C code of " NAME, 100 * use_part(&library),
            base_name(library.name.function));
    if (function.name.file == library.name.function && function.name.function[0])
        fprintf(out, ", and %.0f%% in its %s" NAME, 100 * use_part(&function),
                text_starts_with(function.name.function, "0x") ? "unnamed function at " : "",
                function.name.function);
    fputc('.', out);
}

static struct use_name name_kernel(const struct charge *charge)
{
    return (struct use_name){.function = charge->kernel ? charge->kernel->file : NULL};
}

static struct use_name name_kernel_work(const struct charge *charge)
{
    return (struct use_name){.function = charge->kernel ? charge->kernel->function : NULL};
}

void use_print_kernel(FILE *out, const struct use *whole)
{
    const struct use kernel = use_largest(whole, name_kernel, 0);

    if (use_part(&kernel) >= MUCH_KERNEL)
        fprintf(out, " %.0f%% is the kernel's work, above all for " NAME ".",
                100 * use_part(&kernel), use_largest(whole, name_kernel_work, 0).name.function);
}

void use_print_calls(FILE *out, const char *lead, const struct charges *charges,
                     const char *counter, double calls, double ns)
{
    bool resumes = strcmp(counter, USE_RESUMES) == 0;
    double each_ns = ns / calls;
    const char *about = result_is_estimate(charges->result, counter) ? "at most ~" : "~";

    if (evidence_support(charges->result, counter, calls) < 1)
        return;
    fputs(lead, out);
    evidence_print_estimate(out, charges->result, counter, calls, resumes ? "step" : "call",
                            resumes ? "steps" : "calls");
    if (each_ns >= MILLISECOND / 10.0)
        fprintf(out, " of %s%.*f ms", about, each_ns < 10 * MILLISECOND, each_ns / MILLISECOND);
    else if (ns > 0)
        fprintf(out, " of %s%.*f us", about, each_ns < 10000, each_ns / 1000);
}

double use_count(const struct charges *charges, const char *counter, const struct line *function,
                 const struct line *charged)
{
    double count = 0;

    FOR_EACH_CHARGE (charges) {
        const struct call_path *path = charge->path;

        if (charge->leaf->function == function->function &&
            (!charged || (path->charged == charged && path->call == charge->stack)))
            count += (double)charge_value(charges, charge, counter);
    }
    return count;
}
