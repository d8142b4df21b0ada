#include "present/tables/explanation.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/array.h"
#include "base/clock.h"
#include "present/tables/facts.h"

/* What fits a screen. */
#define BRIEF_FINDINGS 10
#define BRIEF_WITHOUT_ADVICE 3
#define LEAST_SHARE_SHOWN 0.005

static void add_seconds(struct document *document, double ns)
{
    document_entry(document, ns, "~%.2f s", ns / SECOND);
}

static void add_wall_row(struct document *document, const struct wall *wall, double ns,
                         const char *what)
{
    add_seconds(document, ns);
    document_share(document, ns, wall->working_ns);
    document_text(document, what);
}

static int compare_reasons(const void *left, const void *right, void *delay_ns)
{
    const enum reason *a = left, *b = right;

    return COMPARE(((double *)delay_ns)[*b], ((double *)delay_ns)[*a]) ?: COMPARE(*a, *b);
}

static void add_wall(struct document *document, const struct wall *wall)
{
    enum reason order[REASONS];

    for (enum reason reason = 0; reason < REASONS; reason++)
        order[reason] = reason;
    qsort_r(order, REASONS, sizeof(*order), compare_reasons, (void *)wall->delay_ns);
    document_table(document, "Wall time of all threads and tasks");
    document_column(document, COLUMN_NUMBER, "time");
    document_column(document, COLUMN_BAR, "share");
    document_column(document, COLUMN_TEXT, "spent");
    add_wall_row(document, wall, wall->cpu_ns, "on a CPU");
    for (size_t i = 0;
         i < REASONS && wall->delay_ns[order[i]] > LEAST_SHARE_SHOWN * wall->working_ns; i++)
        add_wall_row(document, wall, wall->delay_ns[order[i]], reason_names[order[i]].text);
    add_seconds(document, wall->idle_ns);
    document_unknown(document);
    document_text(document, "idle");
}

static void add_row(struct document *document, const struct finding *finding)
{
    struct key key = {.by = BY_PLACE};

    key_set_frame(&key, finding->frame);
    if (isnan(finding->share) || finding->is_of_memory) {
        document_unknown(document);
        document_unknown(document);
        document_text(document, "");
    } else {
        add_seconds(document, finding->ns);
        document_entry(document, finding->share, "%s%.1f%%", finding->is_upper_bound ? "<~" : "~",
                       100 * finding->share);
        document_text(document, finding->is_of_wall_time ? "wall" : "CPU");
    }
    document_text(document, finding->kind);
    document_text(document, finding->frame->function);
    document_place(document, &key);
    if (finding->advice)
        document_entry(document, NAN, "%s %s", finding->text, finding->advice);
    else
        document_text(document, finding->text);
}

/* Always the costliest: the first few, and as far down as the last that has advice. */
static size_t count_brief(const struct findings *findings)
{
    size_t count = MIN(findings->count, BRIEF_FINDINGS);

    while (count > BRIEF_WITHOUT_ADVICE && !findings->items[count - 1].advice)
        count--;
    return count;
}

void explanation_add(struct document *document, const struct findings *findings)
{
    size_t shown = document->options.is_brief ? count_brief(findings) : findings->count;
    size_t hidden = 0;

    document->chapter = CHAPTER_WALL;
    if (findings->wall.is_known)
        add_wall(document, &findings->wall);
    document->chapter = CHAPTER_FINDINGS;
    document_table(document, findings->measured == findings->count ? "Findings, costliest first"
                                                                   : "Findings");
    document_column(document, COLUMN_NUMBER, "time");
    document_column(document, COLUMN_RATE, "share");
    document_column(document, COLUMN_TEXT, "of");
    document_column(document, COLUMN_TEXT, "kind");
    document_column(document, COLUMN_TEXT, "function");
    document_column(document, COLUMN_PATH, "place");
    document_column(document, COLUMN_PROSE, "evidence and advice");
    for (size_t i = 0; i < findings->count; i++) {
        if (i < shown || findings->items[i].is_of_memory)
            add_row(document, &findings->items[i]);
        else
            hidden++;
    }
    if (hidden)
        document_note(document, "and %zu more (-f markdown, html or json)", hidden);
    if (!findings->count && findings->is_partial)
        document_note(document, "It cannot be told what takes the time.");
    else if (!findings->count)
        document_note(document, "Nothing was found that takes %.0f%% of the time.",
                      100 * FINDINGS_LEAST_SHARE);
    else if (!isnan(findings->unexplained))
        document_note(
            document, "%.0f%% of the CPU time is in no finding.%s", 100 * findings->unexplained,
            findings->unexplained > 0.5 ? " `report` lists a saved result by function." : "");
    for (size_t i = 0; i < findings->notes.count; i++)
        document_note(document, "%s", findings->notes.items[i]);
}

void explanation_build(struct document *document, const struct result *result,
                       const struct findings *findings)
{
    document->title = "vmtally explain";
    facts_add_brief(document, result, "");
    for (size_t i = 0; i < result->problems.count; i++) {
        if (!findings_replace_warning(&result->problems.items[i]))
            strings_append(&document->warnings, result->problems.items[i].text);
    }
    explanation_add(document, findings);
}
