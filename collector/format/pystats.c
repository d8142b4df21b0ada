/* A result as the dump of a CPython built with --enable-pystats. */
#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "format/format.h"
#include "model/coverage.h"
#include "model/kind.h"
#include "model/opcodes.h"
#include "model/pystats.h"

struct dump {
    FILE *out;
    const struct result *result;
    const struct coverage *coverage;
    bool rare; /* whether this pass prints the rare events, which come last */
};

static void print_specializable(FILE *out)
{
    /* CPython lists the slices, which it hopes to specialize, and jumps that have a cache. */
    fputs("opcode[BINARY_SLICE].specializable : 1\n"
          "opcode[POP_JUMP_IF_FALSE].specializable : 1\n"
          "opcode[POP_JUMP_IF_NONE].specializable : 1\n"
          "opcode[POP_JUMP_IF_NOT_NONE].specializable : 1\n"
          "opcode[POP_JUMP_IF_TRUE].specializable : 1\n"
          "opcode[STORE_SLICE].specializable : 1\n",
          out);
    for (size_t i = 0; i < VMT_FAMILIES; i++) {
        const struct vmt_schema_family *family = &vmt_builtin_schema.families[i];

        if (family->opcode && family->adaptive)
            fprintf(out, "opcode[%s].specializable : 1\n",
                    vmt_builtin_schema.opcodes[family->opcode].name);
    }
}

/* Spelled from the name, so that opcodes of other versions are kept. */
static void print_opcode_line(FILE *out, struct counter counter)
{
    struct name_parts parts;
    const char *indent = "    ";
    char field[2 * VMT_NAME_LIMIT];
    int number;

    kind_split(counter.name, &parts);
    if (!opcode_is_well_formed(parts.subject) ||
        (parts.aspect[0] && !opcode_is_well_formed(parts.aspect)))
        return;

    if (parts.kind == KIND_OPCODE) {
        strcpy(field, "execution_count");
    } else if (parts.kind == KIND_PAIR && parts.aspect[0]) {
        snprintf(field, sizeof(field), "pair_count[%s]", parts.aspect);
        indent = "";
    } else if (parts.kind == KIND_SPEC && parts.aspect[0]) {
        snprintf(field, sizeof(field), "specialization.%s", parts.aspect);
    } else if (parts.kind == KIND_FORM_MISS) {
        strcpy(field, "specialization.miss");
    } else if (parts.kind == KIND_FAILURE_REASON &&
               (number = opcode_failure_number(parts.subject, parts.aspect)) >= 0) {
        snprintf(field, sizeof(field), "specialization.failure_kinds[%d]", number);
    } else {
        return;
    }
    fprintf(out, "%sopcode[%s].%s : %" PRIu64 "\n", indent, parts.subject, field, counter.total);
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
    struct dump dump = {out, result, coverage, false};

    if (!coverage)
        return -ENOMEM;
    print_specializable(out);
    for (size_t i = 0; i < result_counter_count(result); i++)
        print_opcode_line(out, result_counter(result, i));
    opcodes_visit_counters(print_fixed_line, &dump);
    dump.rare = true;
    opcodes_visit_counters(print_fixed_line, &dump);
    if (!coverage_has(coverage, PYSTATS_LAST_COUNTER))
        fputs(PYSTATS_END_KEY ": 1\n", out);
    coverage_free(coverage);
    return 0;
}

const struct format format_pystats = {.name = "pystats", .print_result = print_result};
