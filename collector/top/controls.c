#include "top/controls.h"

#include <curses.h>
#include <string.h>

#define ESCAPE 0x1b
#define DELETE 0x7f
#define CONTROL(letter) ((letter) - 'A' + 1)

static void erase_character(char *text)
{
    size_t length = strlen(text);

    /* All the bytes of a UTF-8 sequence. */
    while (length > 0 && (text[--length] & 0xc0) == 0x80)
        continue;
    text[length] = '\0';
}

static void type(struct controls *controls, int key)
{
    size_t length = strlen(controls->filter);

    if (key == '\n' || key == '\r' || key == KEY_ENTER) {
        controls->typing = false;
    } else if (key == KEY_BACKSPACE || key == DELETE || key == '\b') {
        erase_character(controls->filter);
    } else if (key >= ' ' && key < KEY_MIN && length + 1 < sizeof(controls->filter)) {
        controls->filter[length] = (char)key;
        controls->filter[length + 1] = '\0';
    }
    controls->first_row = 0;
}

static long rows_to_scroll(const struct controls *controls, int key)
{
    switch (key) {
    case KEY_UP:
        return -1;
    case KEY_DOWN:
        return 1;
    case KEY_PPAGE:
        return -controls->page;
    case KEY_NPAGE:
        return controls->page;
    case KEY_HOME:
        return -RATES_LIMIT;
    case KEY_END:
        return RATES_LIMIT;
    default:
        return 0;
    }
}

static void command(struct controls *controls, int key)
{
    switch (key) {
    case '1':
    case '2':
    case '3':
    case '4':
    case '5':
        if (!rates_has_view(controls->keys, key - '1'))
            return;
        controls->view = key - '1';
        break;
    case '\t':
        do
            controls->view = (controls->view + 1) % RATES_VIEWS;
        while (!rates_has_view(controls->keys, controls->view));
        break;
    case 's':
        controls->order = (controls->order + 1) % RATES_ORDERS;
        break;
    case '/':
        controls->typing = true;
        return;
    case 'p':
    case ' ':
        controls->paused = !controls->paused;
        return;
    case 'q':
        controls->quit = true;
        return;
    default:
        controls->first_row += rows_to_scroll(controls, key);
        return;
    }
    controls->first_row = 0;
}

void controls_press(struct controls *controls, int key)
{
    if (key == CONTROL('L')) {
        clearok(curscr, true);
    } else if (key == ESCAPE) {
        controls->filter[0] = '\0';
        controls->typing = false;
    } else if (controls->typing) {
        type(controls, key);
    } else {
        command(controls, key);
    }
}
