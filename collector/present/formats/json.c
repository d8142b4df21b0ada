/* Results and comparisons as JSON. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/text.h"
#include "present/format.h"
#include "present/formats/changes.h"
#include "present/formats/json_timeline.h"
#include "present/formats/stack_text.h"

static void put_member(FILE *out, const char *before, const char *name, const char *text)
{
    fprintf(out, "%s\"%s\": ", before, name);
    text_put_json(out, text);
}

static void put_count(FILE *out, const char *before, const char *name, uint64_t value)
{
    fputs(before, out);
    text_put_json(out, name);
    fprintf(out, ": %" PRIu64, value);
}

static void put_strings(FILE *out, const char *before, const char *name, const struct strings *list)
{
    fprintf(out, "%s\"%s\": [", before, name);
    for (size_t i = 0; i < list->count; i++) {
        fputs(i ? ", " : "", out);
        text_put_json(out, list->items[i]);
    }
    putc(']', out);
}

static void print_problems(FILE *out, const struct problems *problems, const char *separator)
{
    fputs("\"warnings\": [", out);
    for (size_t i = 0; i < problems->count; i++) {
        fputs(i ? ", " : "", out);
        text_put_json(out, problems->items[i].text);
    }
    fprintf(out, "]%s\"problems\": [", separator);
    for (size_t i = 0; i < problems->count; i++) {
        fputs(i ? ", " : "", out);
        json_put_problem(out, problems->items[i].code, problems->items[i].text);
    }
    putc(']', out);
}

static void print_by(FILE *out, unsigned by)
{
    putc('[', out);
    for (unsigned bit = 1; bit <= BY_LAST; bit <<= 1) {
        if (by & bit)
            fprintf(out, "%s\"%s\"", by & (bit - 1) ? ", " : "", by_name(bit));
    }
    putc(']', out);
}

static void print_frame(FILE *out, const struct stack_frame *frame)
{
    put_member(out, "{", "file", frame->file);
    put_member(out, ", ", "function", frame->function);
    fprintf(out, ", \"first_line\": %" PRId32 ", \"line\": %" PRId32 ", \"kind\": \"%s\"}",
            frame->first_line, frame->line, frame_kind_names[frame->kind]);
}

static void print_frames_of(FILE *out, const char *before, const struct stack *stack)
{
    const struct stack_frame *frames[STACK_TEXT_DEPTH + 1];
    size_t count = stack_text_frames(stack, STACK_TEXT_DEPTH, frames);

    fprintf(out, "%s\"stack\": [", before);
    for (size_t i = 0; i < count; i++) {
        fputs(i ? ", " : "", out);
        if (frames[i])
            print_frame(out, frames[i]);
        else
            fputs("null", out);
    }
    putc(']', out);
}

/* A result has its own table of stacks. A comparison has none, and lists each one's frames. */
static void print_key(FILE *out, const struct key *key, bool own_stack)
{
    const char *before = "";

    putc('{', out);
    for (const struct key_field *field = key_fields; field < key_fields + KEY_FIELDS; field++) {
        if (!(key->by & field->by))
            continue;
        if (field->type == KEY_STACK && own_stack)
            put_count(out, before, field->name, key->stack->number);
        else if (field->type == KEY_STACK)
            print_frames_of(out, before, key->stack);
        else if (field->type == KEY_TEXT)
            put_member(out, before, field->name, key_text(key, field));
        else
            fprintf(out, "%s\"%s\": %" PRId32, before, field->name, key_number(key, field));
        before = ", ";
    }
    putc('}', out);
}

static void print_interpreters(FILE *out, const struct result *result)
{
    fputs("\"interpreters\": [", out);
    for (size_t i = 0; i < result->interpreter_count; i++) {
        fputs(i ? ", " : "", out);
        json_put_interpreter(out, result->interpreters[i].path, result->interpreters[i].version,
                             result->interpreters[i].build_id);
    }
    putc(']', out);
}

static void print_hosts_and_labels(FILE *out, const struct result *result, const char *separator)
{
    fprintf(out, "%s\"host\": \"", separator);
    for (size_t i = 0; i < result->hosts.count; i++) {
        fputs(i ? "," : "", out);
        text_put_json_part(out, result->hosts.items[i], strlen(result->hosts.items[i]));
    }
    fprintf(out, "\"%s\"labels\": {", separator);
    for (size_t i = 0; i < result->labels.count; i++) {
        const char *label = result->labels.items[i];
        size_t length = strcspn(label, "=");

        fputs(i ? ", \"" : "\"", out);
        text_put_json_part(out, label, length);
        fputs("\": ", out);
        text_put_json(out, label + length + (label[length] != '\0'));
    }
    putc('}', out);
}

static void print_description(FILE *out, const struct result *result, const char *separator)
{
    print_interpreters(out, result);
    print_hosts_and_labels(out, result, separator);
    put_strings(out, separator, "selected", &result->selected);
    put_strings(out, separator, "command", &result->command);
    json_put_times(out, separator, result->started, result->nanoseconds);
    put_count(out, separator, "processes", result->processes);
    put_strings(out, separator, "unavailable", &result->unavailable);
    fprintf(out, "%s\"exact\": %s%s", separator, result->exact ? "true" : "false", separator);
    print_problems(out, &result->problems, separator);
    if (result->estimated.count) {
        put_strings(out, separator, "estimated", &result->estimated);
        put_count(out, separator, "samples", result->samples);
        put_count(out, separator, "lost_samples", result->lost_samples);
    }
    if (result->regions)
        fprintf(out, "%s\"regions\": true", separator);
    if (result->pystats)
        fprintf(out, "%s\"pystats\": true", separator);
    if (result->tier2)
        fprintf(out, "%s\"tier2\": true", separator);
    if (result->failure_numbers.count)
        put_strings(out, separator, "failure_numbers", &result->failure_numbers);
}

struct spacing {
    const char *member; /* between the result's members */
    const char *first;  /* before a member's first item */
    const char *item;   /* before each of the others */
};

static void print_totals(FILE *out, const struct result *result, const struct spacing *spacing,
                         bool unattributed)
{
    const char *before = spacing->first;

    fprintf(out, "%s\"%s\": {", spacing->member, unattributed ? "unattributed" : "counts");
    for (size_t i = 0; i < result_counter_count(result); i++) {
        struct counter counter = result_counter(result, i);

        if (unattributed && !(result->by && counter.unattributed))
            continue;
        put_count(out, before, counter.name, unattributed ? counter.unattributed : counter.total);
        before = spacing->item;
    }
    putc('}', out);
}

static void print_row(FILE *out, const struct result *result, const struct row *row)
{
    fputs("{\"key\": ", out);
    print_key(out, &row->key, true);
    if (!(row->key.by & (BY_STACK | BY_FUNCTION)) && row->key.first_line)
        fprintf(out, ", \"first_line\": %" PRId32, row->key.first_line);
    fputs(", \"counts\": {", out);
    for (uint32_t i = 0; i < row->cell_count; i++)
        put_count(out, i ? ", " : "", result_counter(result, row->cells[i].counter).name,
                  row->cells[i].value);
    fputs("}}", out);
}

static void print_rows(FILE *out, const char *name, const struct result *result,
                       const struct spacing *spacing, size_t top)
{
    fprintf(out, "%s\"%s\": [", spacing->member, name);
    for (size_t i = 0; i < result_row_count(result) && (!top || i < top); i++) {
        fputs(i ? spacing->item : spacing->first, out);
        print_row(out, result, result_row(result, i));
    }
    putc(']', out);
}

static void print_stacks(FILE *out, const struct stacks *stacks, const struct spacing *spacing)
{
    fprintf(out, "%s\"frames\": [", spacing->member);
    for (size_t i = 0; i < stacks_frame_count(stacks); i++) {
        fputs(i ? spacing->item : spacing->first, out);
        print_frame(out, stacks_frame_at(stacks, i));
    }
    fprintf(out, "]%s\"stacks\": [", spacing->member);
    for (size_t i = 0; i < stacks_count(stacks); i++) {
        const struct stack *stack = stacks_at(stacks, i);

        fputs(i ? spacing->item : spacing->first, out);
        if (stack->caller)
            fprintf(out, "[%" PRIu32 ", %" PRIu32 "]", stack->frame->number, stack->caller->number);
        else
            fprintf(out, "[%" PRIu32 ", null]", stack->frame->number);
    }
    putc(']', out);
}

static void print_finding(FILE *out, const struct finding *finding)
{
    put_member(out, "{", "kind", finding->kind);
    put_member(out, ", ", "file", finding->frame->file);
    put_member(out, ", ", "function", finding->frame->function);
    fprintf(out, ", \"line\": %" PRId32, finding->frame->line);
    if (finding->library)
        put_member(out, ", ", "library", finding->library);
    fprintf(out, ", \"startup\": %s", finding->is_startup ? "true" : "false");
    if (!isnan(finding->share))
        fprintf(out, ", \"seconds\": %.3f, \"share\": %.4f, \"basis\": \"%s\", \"upper_bound\": %s",
                finding->ns / 1e9, finding->share, finding->is_of_wall_time ? "wall" : "cpu",
                finding->is_upper_bound ? "true" : "false");
    fputs(", \"evidence\": {", out);
    for (size_t i = 0; i < result_counter_count(finding->evidence); i++) {
        struct counter counter = result_counter(finding->evidence, i);

        put_count(out, i ? ", " : "", counter.name, counter.total);
    }
    put_member(out, "}, ", "text", finding->text);
    put_member(out, ", ", "advice", finding->advice ?: "");
    putc('}', out);
}

static void print_wall(FILE *out, const struct wall *wall)
{
    fprintf(out, "\"wall\": {\"cpu\": %.3f, \"idle\": %.3f, \"waits\": {", wall->cpu_ns / 1e9,
            wall->idle_ns / 1e9);
    for (enum reason reason = 0; reason < REASONS; reason++)
        fprintf(out, "%s\"%s\": %.3f", reason ? ", " : "", reason_names[reason].word,
                wall->delay_ns[reason] / 1e9);
    fputs("}}", out);
}

static void print_findings(FILE *out, const struct findings *findings,
                           const struct spacing *spacing)
{
    const char *const names[] = {"findings", "unmeasured"};
    const size_t bounds[] = {0, findings->measured, findings->count};

    if (findings->wall.is_known) {
        fputs(spacing->member, out);
        print_wall(out, &findings->wall);
    }
    for (size_t list = 0; list < 2; list++) {
        fprintf(out, "%s\"%s\": [", spacing->member, names[list]);
        for (size_t i = bounds[list]; i < bounds[list + 1]; i++) {
            fputs(i > bounds[list] ? spacing->item : spacing->first, out);
            print_finding(out, &findings->items[i]);
        }
        putc(']', out);
    }
    if (!isnan(findings->unexplained))
        fprintf(out, "%s\"unexplained\": %.4f", spacing->member, findings->unexplained);
    put_strings(out, spacing->member, "notes", &findings->notes);
}

/* On one line for each interval, or else with a line for each counter and row. */
static int print_result(FILE *out, const struct printing *printing)
{
    static const struct spacing flat = {", ", "", ", "};
    static const struct spacing tall = {",\n ", "\n  ", ",\n  "};
    const struct spacing *spacing = printing->intervals ? &flat : &tall;
    const struct result *result = printing->result;

    fprintf(out, "{\"format\": \"vmtally\", \"version\": %d%s",
            result->by & (BY_STACK | BY_THREAD) ? RESULT_VERSION : 1, spacing->member);
    print_description(out, result, spacing->member);
    json_put_windows(out, spacing->member, result->windows, result->window_count);
    if (printing->findings)
        print_findings(out, printing->findings, spacing);
    print_totals(out, result, spacing, false);
    fprintf(out, "%s\"by\": ", spacing->member);
    print_by(out, result->by);
    if (result->by & BY_STACK)
        print_stacks(out, result_stacks(result), spacing);
    if (result->by & BY_CODE && result->sources.count)
        put_strings(out, spacing->member, "sources", &result->sources);
    print_rows(out, "rows", result, spacing, 0);
    if (result->with_callees)
        print_rows(out, "with_callees", result->with_callees, spacing, printing->view->top);
    print_totals(out, result, spacing, true);
    if (result->timeline)
        json_put_timeline(out, spacing->member, result->timeline);
    fputs("}\n", out);
    return 0;
}

static void print_change(FILE *out, const struct comparison *comparison,
                         const struct change *change)
{
    putc('{', out);
    if (change->key) {
        fputs("\"key\": ", out);
        print_key(out, change->key, false);
        fputs(", ", out);
    }
    fputs("\"counter\": ", out);
    text_put_json(out, change->counter);
    fprintf(out, ", \"base\": %" PRIu64 ", \"head\": %" PRIu64, change->base, change->head);
    if (comparison->options->per)
        fprintf(out, ", \"base_rate\": %.9Lg, \"head_rate\": %.9Lg", change->before, change->after);
    fputs(", \"change\": ", out);
    change_print_difference(out, comparison, change);
    fputs(", \"percent\": ", out);
    change_print_percent(out, change, "null");
    fputs(change->estimate ? ", \"estimate\": true" : "", out);
    fputs(change->moved ? ", \"moved\": true" : "", out);
    fprintf(out, ", \"verdict\": \"%s\", \"fails\": %s}", change_verdict(change),
            change->fails ? "true" : "false");
}

static void print_changes(FILE *out, const struct comparison *comparison, const char *name,
                          const struct changes *changes)
{
    fprintf(out, ",\n \"%s\": [", name);
    for (size_t i = 0; i < changes_shown(comparison, changes); i++) {
        fputs(i ? ",\n  " : "\n  ", out);
        print_change(out, comparison, &changes->items[i]);
    }
    putc(']', out);
}

static void print_unpaired(FILE *out, const struct pairing *pairing)
{
    fputs(",\n \"unpaired\": [", out);
    for (size_t i = 0; pairing && i < pairing->unpaired_count; i++) {
        const struct unpaired *region = &pairing->unpaired[i];

        put_member(out, i ? ",\n  {" : "\n  {", "change", unpaired_change(region));
        if (region->base)
            put_member(out, ", ", "base", region->base);
        if (region->head)
            put_member(out, ", ", "head", region->head);
        putc('}', out);
    }
    putc(']', out);
}

static void print_gate(FILE *out, const struct comparison *comparison)
{
    const struct pairing *pairing = comparison->options->pairing;
    const struct gate *gate = &comparison->gate;
    const char *separator = "";

    if (gate->outcome != GATE_NONE) {
        put_member(out, ",\n \"gate\": {", "verdict", gate_verdict(gate));
        fprintf(out, ", \"%ss_compared\": %zu", gate->unit, gate->compared);
        put_member(out, ", ", "text", gate->words);
        putc('}', out);
    }
    fputs(",\n \"unsteady\": [", out);
    for (size_t i = 0; pairing && i < pairing->allowances.count; i++) {
        if (pairing->allowances.items[i].kind != ALLOWANCE_UNSTEADY)
            continue;
        fputs(separator, out);
        text_put_json(out, pairing->allowances.items[i].region);
        separator = ", ";
    }
    putc(']', out);
}

static int print_comparison(FILE *out, const struct comparison *comparison)
{
    fputs("{\"format\": \"vmtally-diff\", \"version\": 1,\n \"base\": {", out);
    print_description(out, comparison->base, ", ");
    fputs("},\n \"head\": {", out);
    print_description(out, comparison->head, ", ");
    fputs("},\n \"per\": ", out);
    if (comparison->options->per)
        text_put_json(out, comparison->options->per);
    else
        fputs("null", out);
    fprintf(out, ",\n \"failures\": %zu,\n ", comparison->failures);
    print_problems(out, &comparison->problems, ",\n ");
    print_changes(out, comparison, "changes", &comparison->totals);
    fputs(",\n \"by\": ", out);
    print_by(out, comparison->by);
    print_changes(out, comparison, "rows", &comparison->rows);
    print_changes(out, comparison, "culprits", &comparison->function_rises);
    print_changes(out, comparison, "slowdowns", &comparison->slowdowns);
    print_unpaired(out, comparison->options->pairing);
    print_gate(out, comparison);
    fputs("}\n", out);
    return 0;
}

const struct format format_json = {
    .name = "json",
    .extension = "jsonl",
    .intervals = INTERVALS_APPENDED,
    .wants_top_rows = true,
    .wants_timeline = true,
    .callees = CALLEES_IF_REGROUPED,
    .prints_findings = true,
    .print_result = print_result,
    .print_comparison = print_comparison,
};
