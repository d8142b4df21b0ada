#include "top/rates.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/buffer.h"
#include "base/clock.h"
#include "base/hash.h"
#include "base/memory.h"
#include "base/text.h"
#include "model/buckets.h"

#define UNATTRIBUTED "(unattributed)"

struct entry {
    struct rate rate;
    uint64_t active; /* the last interval in which it grew */
    UT_hash_handle hh;
    char texts[]; /* the rate's three, which are its key */
};

struct rates {
    struct entry *entries[RATES_VIEWS];
    uint64_t forgotten[RATES_VIEWS];
    uint64_t intervals;
    uint64_t latest_ns;
    uint64_t total_ns;

    struct buffer key; /* where each key is spelled */
};

unsigned rates_keys(const struct vmt_selection *selection)
{
    static const char *const detailed[] = {
        "gil.waits",      "gil.wait_ns",       "alloc.objects",
        "alloc.bytes",    "import.statements", "import.loads",
        "import.load_ns", "class.created",     "instance.lost_inline_values",
        KIND_WAIT_TIME,   KIND_WAIT_COUNT,     KIND_TASK_WAIT_TIME,
        KIND_BLOCKED_TIME};
    unsigned keys = BY_PROCESS | BY_SCRIPT | BY_FUNCTION;

    for (size_t i = 0; i < ARRAY_LENGTH(detailed); i++)
        keys |= vmt_selection_has(selection, detailed[i]) ? BY_DETAIL : 0;
    if (vmt_selection_has(selection, "region.entries") ||
        vmt_selection_has(selection, "region.cpu_ns") ||
        vmt_selection_has(selection, "region.wall_ns"))
        keys |= BY_REGION;
    return keys;
}

bool rates_has_view(unsigned keys, enum rates_view view)
{
    return view < RATES_DETAILS || keys & (view == RATES_DETAILS ? BY_DETAIL : BY_REGION);
}

struct rates *rates_new(void)
{
    struct rates *rates = memory_alloc(1, sizeof(*rates));

    buffer_open(&rates->key);
    return rates;
}

static void free_entries(struct entry *entries)
{
    struct entry *entry = entries;

    HASH_CLEAR(hh, entries);
    for (struct entry *next; entry; entry = next) {
        next = entry->hh.next;
        free(entry);
    }
}

void rates_free(struct rates *rates)
{
    if (!rates)
        return;
    for (enum rates_view view = 0; view < RATES_VIEWS; view++)
        free_entries(rates->entries[view]);
    buffer_close(&rates->key);
    free(rates);
}

static void spell_key(FILE *out, enum rates_view view, const char *counter, const struct key *key)
{
    bool function = view == RATES_FUNCTIONS && key && key->by & BY_CODE;
    bool process = view == RATES_PROCESSES && key && key->by & BY_PROCESS;

    text_put_printable(out, counter);
    putc('\0', out);
    if (function)
        text_put_printable(out, key->function[0] ? key->function : "(no Python code)");
    else if (process)
        fprintf(out, "%u", key->pid);
    else if (view == RATES_DETAILS && key && key->by & BY_DETAIL && key->detail[0])
        text_put_printable(out, key->detail);
    else if (view == RATES_REGIONS && key && key->by & BY_REGION)
        text_put_printable(out, key->region[0] ? key->region : "(no region)");
    else if (view != RATES_EVENTS)
        fputs(UNATTRIBUTED, out);
    putc('\0', out);
    if (function || process)
        text_put_printable(out, function ? key->file : key->script);
    if (function && key->file[0])
        fprintf(out, ":%d", key->first_line);
    putc('\0', out);
}

/* CPU time leads, and then the time that is spent waiting. */
static unsigned section_of(const struct rate *rate)
{
    static const char *const leading[] = {KIND_CPU_TIME, KIND_BLOCKED_TIME, KIND_WAIT_TIME,
                                          KIND_TASK_WAIT_TIME};
    unsigned section = 0;

    while (section < ARRAY_LENGTH(leading) && strcmp(rate->counter, leading[section]) != 0)
        section++;
    if (section == ARRAY_LENGTH(leading))
        section += rate->unit;
    return strcmp(rate->who, UNATTRIBUTED) == 0 ? section + ARRAY_LENGTH(leading) + UNITS : section;
}

static struct entry *new_entry(const char *texts, size_t size)
{
    struct entry *entry = memory_alloc(1, sizeof(*entry) + size);

    entry->rate.counter = memcpy(entry->texts, texts, size);
    entry->rate.who = strchr(entry->rate.counter, '\0') + 1;
    entry->rate.where = strchr(entry->rate.who, '\0') + 1;
    entry->rate.unit = kind_unit(entry->rate.counter);
    entry->rate.section = section_of(&entry->rate);
    return entry;
}

static int add(struct rates *rates, enum rates_view view, const struct result *interval,
               const char *counter, const struct key *key, uint64_t value, uint64_t events)
{
    struct entry *entry;

    if (!value && view != RATES_EVENTS)
        return 0;
    buffer_empty(&rates->key);
    spell_key(rates->key.stream, view, counter, key);
    buffer_flush(&rates->key);
    HASH_FIND(hh, rates->entries[view], rates->key.bytes, rates->key.size, entry);
    if (!entry) {
        entry = new_entry(rates->key.bytes, rates->key.size);
        HASH_ADD_KEYPTR(hh, rates->entries[view], entry->texts, rates->key.size, entry);
    }
    entry->active = rates->intervals;
    entry->rate.estimate = result_is_estimate(interval, counter);
    entry->rate.latest += value;
    entry->rate.events += events;
    return __builtin_add_overflow(entry->rate.total, value, &entry->rate.total) ? -EOVERFLOW : 0;
}

/* Finds the counter of the events that a time was spent on. */
static bool find_events(const struct result *interval, const char *counter, size_t *number)
{
    static const char *const endings[][2] = {
        {".pause_ns", "collections"}, {".wait_ns", "waits"},        {KIND_WAIT_TIME, "count"},
        {".load_ns", "loads"},        {"region.cpu_ns", "entries"}, {"region.wall_ns", "entries"}};
    char name[2 * VMT_NAME_LIMIT];

    for (size_t i = 0; i < ARRAY_LENGTH(endings); i++) {
        if (!text_ends_with(counter, endings[i][0]))
            continue;
        snprintf(name, sizeof(name), "%.*s.%s", (int)(strrchr(counter, '.') - counter), counter,
                 endings[i][1]);
        return result_find(interval, name, number);
    }
    return false;
}

/* In a row, or for a NULL row overall or unattributed, as the view has it. */
static uint64_t value_of(const struct result *interval, enum rates_view view, const struct row *row,
                         size_t number)
{
    struct counter counter = result_counter(interval, number);

    if (row)
        return row_value(row, number);
    return view == RATES_EVENTS ? counter.total : counter.unattributed;
}

static int add_counter(struct rates *rates, enum rates_view view, const struct result *interval,
                       const struct row *row, size_t number)
{
    const char *name = result_counter(interval, number).name;
    size_t events;

    if (view != RATES_EVENTS && bucket_repeats_a_count(interval, name))
        return 0;
    return add(rates, view, interval, name, row ? &row->key : NULL,
               value_of(interval, view, row, number),
               find_events(interval, name, &events) ? value_of(interval, view, row, events) : 0);
}

static int add_view(struct rates *rates, enum rates_view view, const struct result *interval)
{
    int err = 0;

    for (size_t i = 0; !err && i < result_counter_count(interval); i++)
        err = add_counter(rates, view, interval, NULL, i);
    for (size_t i = 0; view != RATES_EVENTS && i < result_row_count(interval); i++) {
        const struct row *row = result_row(interval, i);

        for (uint32_t j = 0; !err && j < row->cell_count; j++)
            err = add_counter(rates, view, interval, row, row->cells[j].counter);
    }
    return err;
}

static int compare_activity(const struct entry *a, const struct entry *b)
{
    return a->active != b->active ? COMPARE(b->active, a->active)
                                  : COMPARE(b->rate.total, a->rate.total);
}

static void forget_idle(struct rates *rates, enum rates_view view)
{
    struct entry *entry, *next;
    size_t rank = 0;

    if (HASH_COUNT(rates->entries[view]) <= RATES_LIMIT)
        return;
    HASH_SORT(rates->entries[view], compare_activity);
    HASH_ITER (hh, rates->entries[view], entry, next) {
        if (++rank <= RATES_LIMIT)
            continue;
        HASH_DEL(rates->entries[view], entry);
        free(entry);
        rates->forgotten[view]++;
    }
}

int rates_add(struct rates *rates, const struct result *interval)
{
    int err = 0;

    rates->intervals++;
    rates->latest_ns = interval->nanoseconds;
    rates->total_ns += interval->nanoseconds;
    for (enum rates_view view = 0; !err && view < RATES_VIEWS; view++) {
        for (struct entry *entry = rates->entries[view]; entry; entry = entry->hh.next)
            entry->rate.latest = 0;
        if (rates_has_view(interval->by, view))
            err = add_view(rates, view, interval);
        forget_idle(rates, view);
    }
    return err;
}

double rates_per_second(const struct rates *rates, const struct rate *rate)
{
    return rates->latest_ns ? (double)rate->latest * (double)SECOND / (double)rates->latest_ns : 0;
}

double rates_seconds(const struct rates *rates)
{
    return (double)rates->total_ns / (double)SECOND;
}

uint64_t rates_forgotten(const struct rates *rates, enum rates_view view)
{
    return rates->forgotten[view];
}

static bool matches(const struct rate *rate, const char *filter)
{
    for (filter += strspn(filter, " "); *filter; filter += strspn(filter, " ")) {
        char word[256];
        size_t length = strcspn(filter, " ");

        snprintf(word, sizeof(word), "%.*s", (int)length, filter);
        if (!strcasestr(rate->counter, word) && !strcasestr(rate->who, word) &&
            !strcasestr(rate->where, word))
            return false;
        filter += length;
    }
    return true;
}

/* Each order falls back on the next, so that equal rows keep their places. */
static int compare(const void *left, const void *right, void *context)
{
    const struct rate *a = *(const struct rate *const *)left;
    const struct rate *b = *(const struct rate *const *)right;
    const struct rates_query *query = context;
    int order = query->order == RATES_BY_NAME ? 0 : COMPARE(a->section, b->section);

    if (!order && query->order == RATES_BY_RATE)
        order = COMPARE(b->latest, a->latest);
    if (!order && query->order != RATES_BY_NAME)
        order = COMPARE(b->total, a->total);
    if (!order)
        order = strverscmp(a->who, b->who);
    if (!order)
        order = strverscmp(a->where, b->where);
    return order ? order : strcmp(a->counter, b->counter);
}

const struct rate **rates_select(const struct rates *rates, const struct rates_query *query,
                                 size_t *count)
{
    const struct entry *entry = rates->entries[query->view];
    const struct rate **rows = memory_alloc(HASH_COUNT(entry), sizeof(const struct rate *));

    *count = 0;
    for (; entry; entry = entry->hh.next) {
        if (matches(&entry->rate, query->filter))
            rows[(*count)++] = &entry->rate;
    }
    qsort_r(rows, *count, sizeof(const struct rate *), compare, (void *)query);
    return rows;
}
