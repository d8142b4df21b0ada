#include "top/screen.h"

#include <curses.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

#include "base/clock.h"
#include "base/message.h"
#include "base/text.h"

#define GAP 2
#define CUT ".."
#define CUT_WIDTH 2

enum { LINE_TITLE, LINE_TABS, LINE_HEADINGS, LINE_ROWS };
enum { RATE, TOTAL, EACH, COUNTER, WHO, WHERE, FIELDS };
enum style { PLAIN, FLUSH_RIGHT, KEEP_END };

static const char *const view_names[RATES_VIEWS] = {"events", "functions", "processes", "details",
                                                    "regions"};
static const char *const order_names[RATES_ORDERS] = {"rate", "total", "name"};
static const enum style styles[FIELDS] = {FLUSH_RIGHT, FLUSH_RIGHT, FLUSH_RIGHT,
                                          PLAIN,       PLAIN,       KEEP_END};
static const char *const headings[RATES_VIEWS][FIELDS] = {
    {"PER SECOND", "TOTAL", "EACH", "COUNTER", "", ""},
    {"PER SECOND", "TOTAL", "EACH", "COUNTER", "FUNCTION", "FILE"},
    {"PER SECOND", "TOTAL", "EACH", "COUNTER", "PID", "SCRIPT"},
    {"PER SECOND", "TOTAL", "EACH", "COUNTER", "DETAIL", ""},
    {"PER SECOND", "TOTAL", "EACH", "COUNTER", "REGION", ""},
};

struct fields {
    const char *texts[FIELDS];
    char rate[TEXT_COUNT_SIZE];
    char total[TEXT_COUNT_SIZE];
    char each[TEXT_COUNT_SIZE];
};

/* Steps over one character. One that this locale cannot show is a question mark. */
static wchar_t next_character(const char **text)
{
    wchar_t character;
    size_t size = mbrtowc(&character, *text, strnlen(*text, MB_CUR_MAX), &(mbstate_t){0});
    bool valid = size > 0 && size <= MB_CUR_MAX;

    *text += valid ? size : 1;
    return valid && wcwidth(character) >= 0 ? character : L'?';
}

static int width_of(const char *text)
{
    int width = 0;

    while (*text)
        width += wcwidth(next_character(&text));
    return width;
}

/* At the cursor, as much as fits in `room` columns. */
static void put(const char *text, int room)
{
    while (*text) {
        wchar_t character = next_character(&text);

        room -= wcwidth(character);
        if (room < 0)
            return;
        addnwstr(&character, 1);
    }
}

/* Returns the column after the text. Nothing passes the edge, and any cut is marked. */
static int put_at(int line, int column, int room, enum style style, const char *text)
{
    int width = width_of(text), end = column + width;

    room = room < COLS - column ? room : COLS - column;
    if (room <= 0 || move(line, column) == ERR)
        return end;
    if (width <= room) {
        move(line, style == FLUSH_RIGHT ? column + room - width : column);
        put(text, room);
    } else if (style == KEEP_END) {
        put(CUT, room);
        while (*text && width > room - CUT_WIDTH)
            width -= wcwidth(next_character(&text));
        put(text, room - CUT_WIDTH);
    } else {
        put(text, room - CUT_WIDTH);
        put(CUT, room);
    }
    return end;
}

PRINTF_LIKE(3, 4) static int print_at(int line, int column, const char *format, ...)
{
    char text[1024];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);
    return put_at(line, column, COLS, PLAIN, text);
}

static void spell_fields(const struct rates *rates, const struct rate *rate, struct fields *fields)
{
    double per_second = rates_per_second(rates, rate);

    *fields = (struct fields){.texts = {fields->rate, fields->total, fields->each, rate->counter,
                                        rate->who, rate->where}};
    if (rate->events)
        snprintf(fields->each, sizeof(fields->each), "%.3f ms",
                 (double)rate->total / (double)rate->events / MILLISECOND);
    if (rate->unit == UNIT_NANOSECONDS) {
        const char *mark = rate->estimate ? "~" : "";

        /* Time in each second is a share of one core, or of one thread's life. */
        snprintf(fields->rate, sizeof(fields->rate), "%s%.1f%%", mark, 100 * per_second / SECOND);
        snprintf(fields->total, sizeof(fields->total), "%s%.*f s", mark, rate->estimate ? 2 : 3,
                 (double)rate->total / SECOND);
        return;
    }
    if (rate->latest && per_second < 10)
        snprintf(fields->rate, sizeof(fields->rate), "%.1f", per_second);
    else
        text_count(fields->rate, per_second < 0x1p63 ? (uint64_t)(per_second + 0.5) : UINT64_MAX);
    text_count(fields->total, rate->total);
}

static void widen(int widths[FIELDS], const char *const texts[FIELDS])
{
    for (int field = 0; field < FIELDS; field++) {
        int width = width_of(texts[field]);

        widths[field] = width > widths[field] ? width : widths[field];
    }
}

/* Numbers stay whole; the widest of the texts gives way. */
static void fit(int widths[FIELDS])
{
    int excess = -COLS - GAP;

    for (int field = 0; field < FIELDS; field++)
        excess += widths[field] ? widths[field] + GAP : 0;
    for (; excess > 0; excess--) {
        int widest = COUNTER;

        for (int field = WHO; field < FIELDS; field++)
            widest = widths[field] >= widths[widest] ? field : widest;
        if (widths[widest] <= CUT_WIDTH + 1)
            return;
        widths[widest]--;
    }
}

static void draw_fields(int line, const int widths[FIELDS], const char *const texts[FIELDS])
{
    for (int field = 0, column = 0; field < FIELDS; field++) {
        put_at(line, column, widths[field], styles[field], texts[field]);
        column += widths[field] ? widths[field] + GAP : 0;
    }
}

static void draw_table(const struct rates *rates, enum rates_view view,
                       const struct rate *const *rows, long count)
{
    int widths[FIELDS] = {[TOTAL] = (int)strlen("1,000,000")};
    struct fields fields;

    for (long i = 0; i < count; i++) {
        spell_fields(rates, rows[i], &fields);
        widen(widths, fields.texts);
    }

    int each = widths[EACH]; /* the column is there only for times that have a mean */
    widen(widths, headings[view]);
    widths[EACH] = each;
    fit(widths);
    draw_fields(LINE_HEADINGS, widths, headings[view]);
    mvchgat(LINE_HEADINGS, 0, -1, A_REVERSE, 0, NULL);
    for (long i = 0; i < count; i++) {
        spell_fields(rates, rows[i], &fields);
        draw_fields(LINE_ROWS + (int)i, widths, fields.texts);
    }
}

static void draw_title(const struct screen_content *content, const struct controls *controls)
{
    int column;

    attron(A_BOLD);
    column = print_at(LINE_TITLE, 0, "vmtally top%s", controls->paused ? "  PAUSED" : "");
    attroff(A_BOLD);
    print_at(LINE_TITLE, column + GAP, "%.0f s  %" PRIu64 " process%s  -e %s",
             rates_seconds(content->rates), content->processes, content->processes == 1 ? "" : "es",
             content->set);
}

static void draw_tabs(const struct screen_content *content, const struct controls *controls,
                      long shown, size_t count)
{
    uint64_t forgotten = rates_forgotten(content->rates, controls->view);
    int column = 0;

    for (enum rates_view view = 0; view < RATES_VIEWS; view++) {
        bool chosen = view == controls->view;

        if (!rates_has_view(controls->keys, view))
            continue;
        attrset(chosen ? A_BOLD : A_NORMAL);
        column =
            print_at(LINE_TABS, column, chosen ? "[%u %s]" : " %u %s ", view + 1, view_names[view]);
    }
    attrset(A_NORMAL);
    column = print_at(LINE_TABS, column + GAP, "by %s  rows %ld-%ld of %zu",
                      order_names[controls->order], controls->first_row + (shown > 0),
                      controls->first_row + shown, count);
    if (controls->filter[0])
        column = print_at(LINE_TABS, column + GAP, "/%s", controls->filter);
    if (forgotten)
        print_at(LINE_TABS, column + GAP, "%" PRIu64 " forgotten", forgotten);
}

static void draw_foot(const struct strings *warnings, const struct controls *controls)
{
    if (warnings->count) {
        char *latest = text_printable_copy(warnings->items[warnings->count - 1]);

        attron(A_BOLD);
        print_at(LINES - 2, 0, "warning %zu: %s", warnings->count, latest);
        attroff(A_BOLD);
        free(latest);
    }
    if (controls->typing)
        print_at(LINES - 1, 0, "filter: %s", controls->filter);
    else
        print_at(LINES - 1, 0, CONTROLS_HELP);
    curs_set(controls->typing);
}

static long clamp(long value, long most)
{
    value = value < most ? value : most;
    return value > 0 ? value : 0;
}

void screen_draw(const struct screen_content *content, struct controls *controls)
{
    const struct rates_query query = {controls->view, controls->order, controls->filter};
    int foot = content->warnings->count ? 2 : 1;
    size_t count;
    const struct rate **rows = rates_select(content->rates, &query, &count);
    long shown;

    controls->page = clamp(LINES - LINE_ROWS - foot, LINES);
    shown = clamp((long)count, controls->page);
    controls->first_row = clamp(controls->first_row, (long)count - shown);
    erase();
    draw_title(content, controls);
    draw_tabs(content, controls, shown, count);
    draw_table(content->rates, controls->view, rows + controls->first_row, shown);
    if (LINES >= LINE_ROWS + foot)
        draw_foot(content->warnings, controls);
    refresh();
    free(rows);
}
