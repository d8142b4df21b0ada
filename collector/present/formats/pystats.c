/* A result as the dump of a CPython built with --enable-pystats. summarize_stats.py passes over
 * our own lines: "Not exact", "Not counted", "Failure reason" and "Written by vmtally". */
#include <inttypes.h>
#include <string.h>

#include "base/array.h"
#include "base/text.h"
#include "model/coverage.h"
#include "model/kind.h"
#include "model/opcodes.h"
#include "model/other_python.h"
#include "model/pystats.h"
#include "present/format.h"

struct dump {
    FILE *out;
    const struct result *result;
    const struct coverage *coverage;
    bool is_other_python;
    bool rare; /* whether this pass prints the rare events, which come last */
};

static void print_specializable(FILE *out, const char *opcode)
{
    fprintf(out, "opcode[%s].specializable : 1\n", opcode);
}

/* The counters of a family are adjacent. RESUME can miss, but has no specializer. */
static void print_families_of_result(const struct dump *dump)
{
    char last[VMT_NAME_LIMIT] = "";

    for (size_t i = 0; i < result_counter_count(dump->result); i++) {
        struct name_parts parts;

        kind_split(result_counter(dump->result, i).name, &parts);
        if ((parts.kind != KIND_SPEC && parts.kind != KIND_FAILURE_REASON) ||
            strcmp(parts.subject, last) == 0 || !opcode_is_well_formed(parts.subject))
            continue;
        memcpy(last, parts.subject, sizeof(last));
        if (strcmp(last, "RESUME") != 0 && !text_ends_with(last, "_SLICE"))
            print_specializable(dump->out, last);
    }
}

/* CPython lists the slices too, which it hopes to specialize, and ours the jumps that have
 * a cache. Of another CPython, only the families that ran are known. */
static void print_families(const struct dump *dump)
{
    static const char *const jumps[] = {"POP_JUMP_IF_FALSE", "POP_JUMP_IF_NONE",
                                        "POP_JUMP_IF_NOT_NONE", "POP_JUMP_IF_TRUE"};

    print_specializable(dump->out, "BINARY_SLICE");
    print_specializable(dump->out, "STORE_SLICE");
    if (dump->is_other_python) {
        print_families_of_result(dump);
        return;
    }
    for (size_t i = 0; i < ARRAY_LENGTH(jumps); i++)
        print_specializable(dump->out, jumps[i]);
    for (unsigned number = 0; number < OPCODE_NUMBERS; number++) {
        if (opcode_adaptive_family(number))
            print_specializable(dump->out, opcode_adaptive_family(number));
    }
}

/* The number that the result's CPython has for a failure reason, or -1. */
static int failure_number(const struct dump *dump, const char *counter,
                          const struct name_parts *parts)
{
    const char *kept = strings_find_value(&dump->result->failure_numbers, counter);
    uint64_t number;

    if (kept && text_parse_count(kept, &number) && number <= UINT8_MAX)
        return (int)number;
    return opcode_failure_number(dump->is_other_python ? "" : parts->subject, parts->aspect);
}

static void print_failure_reason(const struct dump *dump, struct counter counter,
                                 const struct name_parts *parts)
{
    int number = failure_number(dump, counter.name, parts);

    if (number >= 0)
        fprintf(dump->out, "    opcode[%s].specialization.failure_kinds[%d] : %" PRIu64 "\n",
                parts->subject, number, counter.total);
    else
        fprintf(dump->out, PYSTATS_REASON "%s.%s): %" PRIu64 "\n", parts->subject, parts->aspect,
                counter.total);
}

/* Spelled from the name, so that opcodes of other versions are kept. */
static void print_opcode_line(const struct dump *dump, struct counter counter)
{
    struct name_parts parts;
    const char *indent = "    ";
    char field[2 * VMT_NAME_LIMIT] = "";

    kind_split(counter.name, &parts);
    if (!opcode_is_well_formed(parts.subject) ||
        (kind_group(parts.kind)->infix[0] && !opcode_is_well_formed(parts.aspect)))
        return;

    if (parts.kind == KIND_OPCODE) {
        strcpy(field, "execution_count");
    } else if (parts.kind == KIND_PAIR) {
        snprintf(field, sizeof(field), "pair_count[%s]", parts.aspect);
        indent = "";
    } else if (parts.kind == KIND_SPEC) {
        snprintf(field, sizeof(field), "specialization.%s", parts.aspect);
    } else if (parts.kind == KIND_FORM_MISS) {
        strcpy(field, "specialization.miss");
    } else if (parts.kind == KIND_FAILURE_REASON) {
        print_failure_reason(dump, counter, &parts);
    }
    if (field[0])
        fprintf(dump->out, "%sopcode[%s].%s : %" PRIu64 "\n", indent, parts.subject, field,
                counter.total);
}

/* These sets have no lines at 0, so a reader could not tell that they were not counted. */
static void print_uncounted(const struct dump *dump)
{
    static const struct {
        const char *set;
        const char *sample;
    } sets[] = {{"opcodes", "opcode.NOP"}, {"pairs", "pair.NOP.NOP"}, {"spec", "spec.CALL.hit"}};

    for (size_t i = 0; i < ARRAY_LENGTH(sets); i++) {
        if (!coverage_has(dump->coverage, sets[i].sample))
            fprintf(dump->out, PYSTATS_UNCOUNTED "%s): 1\n", sets[i].set);
    }
}

/* The lines that a dump has even at 0, provided that they were counted. */
static int print_fixed_line(const struct vmt_counter *counter, void *context)
{
    const struct dump *dump = context;
    uint64_t total = result_total(dump->result, counter->name);

    if (counter->pystats[0] && !text_starts_with(counter->pystats, "opcode[") &&
        (kind_of(counter->name) == KIND_RARE) == dump->rare &&
        (total || coverage_has(dump->coverage, counter->name)))
        fprintf(dump->out, "%s: %" PRIu64 "\n", counter->pystats, total);
    return 0;
}

static int print_result(FILE *out, const struct printing *printing)
{
    const struct result *result = printing->result;
    struct coverage *coverage = coverage_new(result);
    struct dump dump = {out, result, coverage, other_python_made(result), false};

    print_families(&dump);
    for (size_t i = 0; i < result_counter_count(result); i++)
        print_opcode_line(&dump, result_counter(result, i));
    print_uncounted(&dump);
    if (!result->exact)
        fputs(PYSTATS_INEXACT_KEY ": 1\n", out);
    if (coverage_has(coverage, "object.increfs"))
        fputs(VMT_OWN_DUMP_KEY ": 1\n", out);
    opcodes_visit_references(print_fixed_line, &dump);
    opcodes_visit_counters(print_fixed_line, &dump);
    dump.rare = true;
    opcodes_visit_counters(print_fixed_line, &dump);
    if (!coverage_has(coverage, PYSTATS_LAST_COUNTER))
        fputs(PYSTATS_END_KEY ": 1\n", out);
    coverage_free(coverage);
    return 0;
}

const struct format format_pystats = {
    .name = "pystats", .callees = CALLEES_NEVER, .print_result = print_result};
