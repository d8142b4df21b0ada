/* Common opcodes, common pairs, neighbours and the heat map. */
#include "present/tables/tables.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/array.h"
#include "base/text.h"

#define MAP_SIZE 40
#define NEIGHBOURS 5

static void list_common(const struct summary *summary, const struct ranking *counters, bool pairs)
{
    struct document *document = summary->document;
    char number[TEXT_COUNT_SIZE];
    uint64_t total = 0;
    double running = 0;

    for (size_t i = 0; i < counters->count; i++)
        total = document_sum(document, total, counters->ranks[i].value);
    document_table(document, "%s (%s in all)", pairs ? "Opcode pairs" : "Opcodes",
                   text_count(number, total));
    document_column(document, COLUMN_NUMBER, "count");
    document_column(document, COLUMN_BAR, "share");
    document_column(document, COLUMN_NUMBER, "running");
    document_column(document, COLUMN_TEXT, pairs ? "first" : "opcode");
    if (pairs)
        document_column(document, COLUMN_TEXT, "second");

    for (size_t i = 0; i < counters->shown; i++) {
        struct name_parts parts;

        ranking_split(summary, counters, i, &parts);
        running += (double)counters->ranks[i].value;
        document_count(document, counters->ranks[i].value);
        document_share(document, (double)counters->ranks[i].value, counters->sum);
        document_share(document, running, counters->sum);
        document_text(document, parts.subject);
        if (pairs)
            document_text(document, parts.aspect);
    }
    document_note_more(document, counters->count);
}

/* One side of an opcode in the pair table. */
struct side {
    uint64_t total;
    size_t count;
    size_t largest[NEIGHBOURS]; /* places in the ranking of pairs */
};

/* The opcodes that the pairs mention. */
struct graph {
    struct interner names;
    struct node {
        struct side before;
        struct side after;
    } *nodes;             /* by number in `names` */
    struct ranking order; /* of the nodes */
};

static struct node *node_of(struct graph *graph, const char *opcode)
{
    uint32_t count = graph->names.count;
    uint32_t number = interner_add(&graph->names, opcode, strlen(opcode));

    if (number == count)
        ARRAY_APPEND(graph->nodes, count, (struct node){0});
    return &graph->nodes[number];
}

static void add_pair(struct side *side, const struct ranking *pairs, size_t place)
{
    side->total += pairs->ranks[place].value;
    if (side->count < NEIGHBOURS)
        side->largest[side->count++] = place;
}

static void build_graph(const struct summary *summary, const struct ranking *pairs,
                        struct graph *graph)
{
    for (size_t i = 0; i < pairs->count; i++) {
        struct name_parts parts;

        ranking_split(summary, pairs, i, &parts);
        add_pair(&node_of(graph, parts.subject)->after, pairs, i);
        add_pair(&node_of(graph, parts.aspect)->before, pairs, i);
    }
    for (size_t i = 0; i < graph->names.count; i++)
        ranking_add(&graph->order, i, graph->nodes[i].before.total);
    ranking_sort(summary, &graph->order);
}

static const char *opcode_at(const struct graph *graph, size_t place)
{
    return graph->names.entries[graph->order.ranks[place].index].bytes;
}

static void add_neighbour(const struct summary *summary, const struct ranking *pairs,
                          const struct side *side, bool before, size_t nth)
{
    struct name_parts parts;

    if (nth >= side->count) {
        document_text(summary->document, "");
        document_text(summary->document, "");
        return;
    }
    ranking_split(summary, pairs, side->largest[nth], &parts);
    document_share(summary->document, (double)pairs->ranks[side->largest[nth]].value,
                   (double)side->total);
    document_text(summary->document, before ? parts.subject : parts.aspect);
}

static void list_neighbours(const struct summary *summary, const struct ranking *pairs,
                            const struct graph *graph)
{
    struct document *document = summary->document;

    document_table(document, "Predecessors and successors");
    document_last_table(document)->folded = true;
    document_column(document, COLUMN_TEXT, "opcode");
    document_column(document, COLUMN_RATE, "from");
    document_column(document, COLUMN_TEXT, "predecessor");
    document_column(document, COLUMN_RATE, "to");
    document_column(document, COLUMN_TEXT, "successor");
    for (size_t i = 0; i < graph->order.shown; i++) {
        const struct node *node = &graph->nodes[graph->order.ranks[i].index];

        for (size_t nth = 0; nth < MAX(node->before.count, node->after.count); nth++) {
            document_text(document, opcode_at(graph, i));
            add_neighbour(summary, pairs, &node->before, true, nth);
            add_neighbour(summary, pairs, &node->after, false, nth);
        }
    }
    document_note_more(document, graph->order.count);
}

static void draw_map(const struct summary *summary, const struct graph *graph)
{
    struct document *document = summary->document;
    size_t size = MIN(graph->order.shown, MAP_SIZE);

    document_table(document, "Heat map of opcode pairs");
    document_column(document, COLUMN_TEXT, "first");
    for (size_t i = 0; i < size; i++)
        document_column(document, COLUMN_HEAT, opcode_at(graph, i));
    for (size_t first = 0; first < size; first++) {
        document_text(document, opcode_at(graph, first));
        for (size_t second = 0; second < size; second++)
            summary_total(summary, "pair.%s.%s", opcode_at(graph, first), opcode_at(graph, second));
    }
    document_note(document,
                  "The %zu most common opcodes. A row's opcode runs first, then a "
                  "column's.",
                  size);
}

void tables_add_opcodes(const struct summary *summary)
{
    struct ranking opcodes = ranking_of_kinds(summary, KIND_BIT(KIND_OPCODE));
    struct ranking pairs = ranking_of_kinds(summary, KIND_BIT(KIND_PAIR));
    struct graph graph = {0};

    if (opcodes.count)
        list_common(summary, &opcodes, false);
    if (pairs.count)
        list_common(summary, &pairs, true);
    if (pairs.count && summary->document->options.neighbours) {
        build_graph(summary, &pairs, &graph);
        if (summary->document->options.is_page)
            draw_map(summary, &graph);
        list_neighbours(summary, &pairs, &graph);
    }
    interner_clear(&graph.names);
    free(graph.nodes);
    ranking_release(&graph.order);
    ranking_release(&pairs);
    ranking_release(&opcodes);
}
