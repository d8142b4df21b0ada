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

static void print_side(FILE *out, const struct flame_side *side, size_t measure)
{
    const char *comma = "";

    fprintf(out, "{\"total\":%.17g,\"divisor\":%.17g,\"amounts\":[", side->totals[measure],
            side->divisor);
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
        print_side(out, &flame->sides[i], index);
    }
    fputs("]}", out);
}

void html_print_flame(FILE *out, const struct flame *flame)
{
    put_string(out, "{\"per\":", flame->per ? flame->per : "");
    fputs(",\n\"texts\":[", out);
    for (size_t i = 0; i < flame->texts.count; i++)
        put_string(out, i ? "," : "", flame->texts.entries[i].bytes);

    fputs("],\n\"functions\":[", out);
    for (size_t i = 0; i < flame->functions.count; i++) {
        struct flame_function function = flame_function_at(flame, i);

        fprintf(out, "%s%u,%u,%d", i ? "," : "", function.name, function.file, function.first_line);
    }
    fputs("],\n\"nodes\":[", out);
    for (size_t i = 0; i < flame->nodes.count; i++) {
        struct flame_node node = flame_node_at(flame, i);

        fprintf(out, "%s%u,%u", i ? "," : "", node.caller, node.function);
    }
    fputs("],\n\"measures\":[", out);
    for (size_t i = 0; i < flame->measures.count; i++) {
        fputs(i ? ",\n" : "", out);
        print_measure(out, flame, i);
    }
    fputs("]}", out);
}
