/* The flame graph's tree, as page/tree.js reads it. Long lists are flat arrays of numbers. */
#include "present/formats/html_parts.h"

#include <inttypes.h>

#include "base/text.h"

static void put_code_point(FILE *out, char character)
{
    fprintf(out, "\\u%04x", (unsigned)character);
}

static void put_string(FILE *out, const char *before, const char *text)
{
    fprintf(out, "%s\"", before);
    text_put_escaped(out, text, "<>&\"\\", put_code_point);
    putc('"', out);
}

static void print_side(FILE *out, const struct flame *flame, const struct flame_side *side,
                       size_t measure)
{
    const char *comma = "";

    fprintf(out, "{\"total\":%.17g,\"divisor\":%.17g,\"amounts\":[", side->totals[measure],
            flame->per ? side->divisor : 1);
    for (size_t i = 0; i < side->amount_count; i++) {
        const struct flame_amount *amount = &side->amounts[i];

        if (amount->measure == measure) {
            fprintf(out, "%s%u,%" PRIu64, comma, amount->node, amount->value);
            comma = ",";
        }
    }
    fputs("]}", out);
}

static void print_measure(FILE *out, const struct flame *flame, size_t index)
{
    const struct measure *measure = &flame->measures.items[index];

    put_string(out, "{\"name\":", measure->name);
    put_string(out, ",\"unit\":", kind_unit_name(measure->unit));
    fprintf(out, ",\"estimated\":%s,\"sides\":[", measure->estimated ? "true" : "false");
    for (size_t i = 0; i < flame->side_count; i++) {
        fputs(i ? "," : "", out);
        print_side(out, flame, &flame->sides[i], index);
    }
    fputs("]}", out);
}

static void print_functions(FILE *out, const struct flame *flame)
{
    struct interner texts = {0};

    fputs(",\n\"functions\":[", out);
    for (size_t i = 0; i < stacks_frame_count(&flame->nodes); i++) {
        const struct stack_frame *function = stacks_frame_at(&flame->nodes, i);
        uint32_t name = interner_add_text(&texts, function->function);

        fprintf(out, "%s%u,%u,%d,%u", i ? "," : "", name, interner_add_text(&texts, function->file),
                function->first_line, flame->ownership.owners[i]);
    }
    fputs("],\n\"texts\":[", out);
    for (size_t i = 0; i < texts.count; i++)
        put_string(out, i ? "," : "", texts.entries[i].bytes);
    putc(']', out);
    interner_clear(&texts);
}

void html_print_flame(FILE *out, const struct flame *flame)
{
    put_string(out, "{\"per\":", flame->per ? flame->per : "");
    print_functions(out, flame);
    fputs(",\n\"nodes\":[", out);
    for (size_t i = 0; i < stacks_count(&flame->nodes); i++) {
        const struct stack *node = stacks_at(&flame->nodes, i);

        fprintf(out, "%s%u,%u", i ? "," : "", flame_number(node->caller), node->frame->number);
    }
    fputs("],\n\"measures\":[", out);
    for (size_t i = 0; i < flame->measures.count; i++) {
        fputs(i ? ",\n" : "", out);
        print_measure(out, flame, i);
    }
    fputs("]}", out);
}
