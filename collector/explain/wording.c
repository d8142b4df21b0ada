#include "explain/wording.h"

#include <errno.h>
#include <fnmatch.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/buffer.h"
#include "base/clock.h"
#include "base/text.h"
#include "model/coverage.h"
#include "model/kind.h"
#include "model/reasons.h"

#define NAME "%.60s" /* of a type, module, thread or function */
#define FEW_SAMPLES 200
#define MOSTLY_WAITING 0.25
#define MUCH_PLACELESS 0.25

struct speech {
    FILE *out;
    const struct charges *charges;
    struct finding *finding;
};

static bool fits(const struct result *result, size_t counter, const char *glob)
{
    return fnmatch(glob, result_counter(result, counter).name, 0) == 0;
}

static double sum_of(const struct result *result, const char *glob)
{
    double sum = 0;

    for (size_t i = 0; i < result_counter_count(result); i++)
        sum += fits(result, i, glob) ? (double)result_counter(result, i).total : 0;
    return sum;
}

/* The name of the largest counter that fits, or NULL. */
static const char *chief_counter(const struct result *evidence, const char *glob)
{
    struct counter most = {0};

    for (size_t i = 0; i < result_counter_count(evidence); i++) {
        if (fits(evidence, i, glob) && result_counter(evidence, i).total > most.total)
            most = result_counter(evidence, i);
    }
    return most.name;
}

struct chief {
    const struct key *key; /* its texts are empty if there is no row */
    double part;           /* of the counter's total */
};

static struct chief chief_row(const struct result *evidence, const char *counter)
{
    static const struct key none = {.thread = "", .file = "", .function = "", .detail = ""};
    struct chief chief = {&none, 0};
    size_t number;

    if (!counter || !result_find(evidence, counter, &number))
        return chief;
    for (size_t i = 0; i < result_row_count(evidence); i++) {
        const struct row *row = result_row(evidence, i);
        double part = (double)row_value(row, number) / (double)result_total(evidence, counter);

        if (part > chief.part)
            chief = (struct chief){&row->key, part};
    }
    return chief;
}

static void say_number(const struct speech *speech, double number, const char *one,
                       const char *many)
{
    char digits[TEXT_COUNT_SIZE];

    fprintf(speech->out, "%s %s", text_count(digits, (uint64_t)fmin(number, 1e19)),
            number == 1 ? one : many);
}

/* As in "1,200 exceptions, mostly KeyError". Returns whether there were any. */
static bool say_count(const struct speech *speech, const char *counter, const char *one,
                      const char *many)
{
    const struct result *evidence = speech->finding->evidence;
    struct chief chief = chief_row(evidence, counter);
    uint64_t count = result_total(evidence, counter);

    if (count)
        say_number(speech, (double)count, one, many);
    if (chief.key->detail[0])
        fprintf(speech->out, " (%s" NAME ")",
                chief.part == 1    ? ""
                : chief.part > 0.5 ? "mostly "
                                   : "such as ",
                chief.key->detail);
    return count;
}

static const char *say_hot_line(const struct speech *speech)
{
    struct chief use = chief_row(speech->finding->evidence, KIND_CPU_TIME);
    const struct errand *errand = use.key->file[0] ? NULL : errand_named(use.key->function);
    const char *library = owner_library_part(use.key->file), *opcode = use.key->detail;

    if (text_starts_with(opcode, "CALL") && !text_starts_with(opcode, "CALL_PY"))
        fprintf(speech->out, "%.0f%% of it is in C code that this line calls", 100 * use.part);
    else if (use.key->function[0] || opcode[0])
        fprintf(speech->out, "%.0f%% of it is in " NAME "%s", 100 * use.part, use.key->function,
                opcode);
    else
        fputs("It is in the line itself, or in C code that it calls", speech->out);
    if (library)
        fprintf(speech->out, " (" NAME ")", library + 1);
    fputc('.', speech->out);
    if (errand && errand->advice)
        return errand->advice;
    if (errand || (use.key->function[0] && speech->finding->is_plain)) {
        speech->finding->is_plain = true;
        return "This is a library's own work.";
    }
    if (use.key->function[0])
        return "Call it less often, or give it less to do. To look inside, give --charge-to for "
               "its files and again for yours.";
    if (use.part > 0.5 && strcmp(opcode, "CONTAINS_OP") == 0)
        return "If this searches a list, keep a set or a dict for it.";
    speech->finding->is_plain = true;
    return "Run this line less often, or give it less to do.";
}

static double gc_ns_under_frames(const struct charges *charges)
{
    double ns = 0;

    FOR_EACH_CHARGE (charges)
        ns += (double)charge->gc_ns;
    return ns;
}

static const char *say_gc(const struct speech *speech)
{
    const struct result *result = speech->charges->result, *evidence = speech->finding->evidence;
    double all = sum_of(result, "gc.*.collections"), here = sum_of(evidence, "gc.*.collections");
    double outside = 1 - gc_ns_under_frames(speech->charges) / fmax(speech->charges->gc_ns, 1);

    if (speech->charges->gc_ns > 0 && outside > 0.5) {
        fprintf(speech->out,
                "%.0f%% of it is under no line of Python, as in the collections at exit.",
                100 * outside);
        return "Call gc.freeze() as the program ends, and they will skip its objects.";
    }
    if (all > 0) {
        say_number(speech, all, "collection, ", "collections, ");
        say_number(speech, (double)result_total(result, "gc.2.collections"), "full", "full");
        fprintf(speech->out, "; this function set off %.0f%% of them.", 100 * here / all);
    } else {
        fprintf(speech->out, "%.0f%% of the time in collections began in this function.",
                100 * sum_of(evidence, KIND_GC_TIME) / fmax(speech->charges->gc_ns, 1));
    }
    return "Keep fewer containers alive at once, or raise gc.set_threshold(). gc.freeze() after "
           "start-up shortens full collections.";
}

static const char *say_gil(const struct speech *speech)
{
    const struct result *evidence = speech->finding->evidence;
    const char *waiter = chief_row(evidence, "gil.wait_ns").key->thread;
    const char *holder = chief_row(evidence, "gil.hold_ns").key->detail;

    fprintf(speech->out, NAME " waits most while " NAME " holds the GIL",
            waiter[0] ? waiter : "A thread", holder[0] ? holder : "another");
    fputs(" here (", speech->out);
    say_number(speech, sum_of(evidence, "gil.forced_switches"), "forced switch", "forced switches");
    if (speech->charges->total_ns > 0)
        fprintf(speech->out, "; %.0f%% of CPU time",
                100 * sum_of(evidence, KIND_CPU_TIME) / speech->charges->total_ns);
    fputs("). It is measured in wall time.", speech->out);
    return "Move this work to another process.";
}

static const char *say_exceptions(const struct speech *speech)
{
    if (say_count(speech, "exception.origin", "exception", "exceptions"))
        fputs(" started at or under this line.", speech->out);
    else
        fputs("Exceptions are raised or handled here.", speech->out);
    return "Test for the usual case instead of catching it, as with dict.get() or `in`.";
}

static const char *say_specialization(const struct speech *speech)
{
    const struct result *evidence = speech->finding->evidence;
    const char *counter = chief_counter(evidence, "spec.*.miss_reason.*");
    const char *lost = chief_row(evidence, "instance.lost_inline_values").key->detail;
    const char *class = strchr(chief_row(evidence, counter).key->detail, ' ');
    const struct miss_reason *reason =
        counter ? miss_reason_named(strrchr(counter, '.') + 1) : NULL;
    struct name_parts parts;

    kind_split(chief_counter(evidence, "spec.*.miss") ?: "", &parts);
    say_number(speech, sum_of(evidence, "spec.*.miss"), "miss", "misses");
    fprintf(speech->out, ", most of them of " NAME, parts.subject);
    if (lost[0]) {
        fprintf(speech->out, ": objects lose their inline values here, by setting " NAME ".", lost);
        return miss_reason_named("lost_inline_values")->advice;
    }
    if (reason)
        fprintf(speech->out, ": %s", reason->cause);
    if (class)
        fprintf(speech->out, " (as for " NAME ")", class + 1);
    fputc('.', speech->out);
    return reason ? reason->advice
                  : "An instruction is fast for one type or callee only. Group the work by type.";
}

static const char *say_allocation(const struct speech *speech)
{
    if (say_count(speech, "alloc.objects", "object", "objects"))
        fputs(" and ", speech->out);
    say_number(speech, sum_of(speech->finding->evidence, "alloc.bytes"), "byte", "bytes");
    fputs(" were allocated here.", speech->out);
    return "Make fewer: reuse them, avoid copies, or use a generator in place of a list.";
}

static const char *say_imports(const struct speech *speech)
{
    const struct result *evidence = speech->finding->evidence;
    const char *slowest = chief_row(evidence, "import.load_ns").key->detail;
    bool at_top = strcmp(speech->finding->frame->function, "<module>") == 0;
    double loads = sum_of(evidence, "import.loads");

    if (loads > 0) {
        say_number(speech, loads, "module was looked for", "modules were looked for");
        if (slowest[0])
            fprintf(speech->out, "; " NAME " took longest", slowest);
    } else if (say_count(speech, "import.statements", "import statement", "import statements")) {
        fputs(" ran, and loaded nothing", speech->out);
    } else {
        fputs("It is in import statements", speech->out);
    }
    fputc('.', speech->out);
    return at_top ? "Import what is seldom needed inside the functions that use it."
                  : "If this runs often, move the import to the top of the file.";
}

static const char *say_class_creation(const struct speech *speech)
{
    if (!say_count(speech, "class.created", "class", "classes"))
        fputs("Classes", speech->out);
    fputs(" made here.", speech->out);
    return "Make the class once, at the top of the file, or cache it.";
}

static const char *say_rare_event(const struct speech *speech)
{
    const char *counter = chief_counter(speech->finding->evidence, "rare.*") ?: "rare events";

    say_count(speech, counter, "time", "times");
    fprintf(speech->out, " " NAME ", which CPython assumes hardly happens.", counter);
    return "Do it once, at start-up; `vmtally list` says what it is.";
}

int wording_of_finding(const struct charges *charges, struct finding *finding)
{
    static const char *(*const speakers[CAUSE_COUNT])(const struct speech *) = {
        [CAUSE_HOT_LINE] = say_hot_line,
        [CAUSE_GC] = say_gc,
        [CAUSE_GIL] = say_gil,
        [CAUSE_EXCEPTIONS] = say_exceptions,
        [CAUSE_SPECIALIZATION] = say_specialization,
        [CAUSE_ALLOCATION] = say_allocation,
        [CAUSE_IMPORTS] = say_imports,
        [CAUSE_CLASS_CREATION] = say_class_creation,
        [CAUSE_RARE_EVENT] = say_rare_event,
    };
    struct buffer text = {0};
    int err = buffer_open(&text);

    if (!err) {
        finding->advice = speakers[finding->cause](&(struct speech){text.stream, charges, finding});
        if (cause_traits[finding->cause].is_upper_bound && !isnan(finding->share))
            fputs(" The share is an upper bound.", text.stream);
        err = buffer_flush(&text);
    }
    if (!err && !(finding->text = text_valid_copy(text.bytes)))
        err = -ENOMEM;
    buffer_close(&text);
    return err;
}

/* Names the causes for whose counters `is_missing` holds, if there are any. */
static int note_missing(const struct coverage *coverage, bool lacked, const char *remedy,
                        struct strings *notes)
{
    char note[512] = "Not counted, so they may be missed:", *start = strchr(note, '\0'),
         *end = start;

    for (const struct cause_traits *one = cause_traits; one < cause_traits + CAUSE_COUNT; one++) {
        if (one->needs && coverage_lacks(coverage, one->needs) == lacked &&
            (lacked || !coverage_has(coverage, one->needs)))
            end += sprintf(end, "%s %s", end == start ? "" : ",", one->name);
    }
    if (end == start)
        return 0;
    stpcpy(stpcpy(end, ". "), remedy);
    return strings_append(notes, note);
}

static int note_time(const struct charges *charges, struct strings *notes)
{
    const struct result *result = charges->result;
    double busy = (double)result_total(result, KIND_CPU_TIME) / (double)result->nanoseconds;
    const char *note = NULL;
    char waiting[160];

    snprintf(waiting, sizeof(waiting),
             "It used only %.0f%% of one CPU. If it is slow, it is waiting, which no share covers.",
             100 * busy);
    if (!result_is_estimate(result, KIND_CPU_TIME))
        note = "No CPU time was sampled, so counts have no share. Sampling needs `sudo vmtally "
               "explain`.";
    else if (!(result->by & BY_CODE))
        note = "The result has no rows by stack or line. Record it with `vmtally explain`.";
    else if (charges_missed_all(charges))
        note = "No sample found CPython running.";
    else if (busy < MOSTLY_WAITING && result->nanoseconds >= SECOND)
        note = waiting;
    else if (result->samples < FEW_SAMPLES)
        note = "There are few samples, so shares are rough. Give it more work, or raise --rate.";
    return note ? strings_append(notes, note) : 0;
}

static int note_placeless(const struct charges *charges, struct strings *notes)
{
    double share = charges_placeless(charges);
    char note[192];

    if (share < MUCH_PLACELESS || !(charges->result->by & BY_CODE))
        return 0;
    snprintf(note, sizeof(note),
             "%.0f%% of the CPU time is at no line of Python: in start-up and exit, in threads of "
             "C libraries, or in samples that were lost.",
             100 * share);
    return strings_append(notes, note);
}

int wording_of_gaps(const struct charges *charges, struct strings *notes)
{
    const struct result *result = charges->result;
    struct coverage *coverage = coverage_new(result);
    int err = coverage ? note_time(charges, notes) : -ENOMEM;

    if (!err && charges->is_unmatched)
        err = strings_append(notes, "--charge-to matches no file of this result.");
    /* Any Python code allocates, so none was counted. */
    if (!err && charges->total_ns > 0 &&
        (coverage_has(coverage, "alloc.bytes") ||
         strings_has(&result->unavailable, "alloc.bytes")) &&
        !result_total(result, "alloc.bytes") && !result->exact)
        err = strings_append(notes, "Only time was sampled. The agent would add exceptions, "
                                    "allocations and classes; the patched VM also the GIL and "
                                    "specialization.");
    else if (!err)
        err = note_missing(coverage, true, "The patched VM, vmtally-python3, counts them.", notes)
                  ?: note_missing(coverage, false, "`vmtally explain` on the program counts them.",
                                  notes);
    coverage_free(coverage);
    return err ? err : note_placeless(charges, notes);
}
