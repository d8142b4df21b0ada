/* The user's terminal: taken over for curses, and given back however the run ends.
 * Functions that return int report their own failure. */
#ifndef TOP_TERMINAL_H
#define TOP_TERMINAL_H

#include <stdbool.h>

struct terminal;

/* Checks that stdout is a terminal that will do, and changes nothing yet. Call
 * terminal_close() even if it fails. */
int terminal_open(struct terminal **terminal);
void terminal_close(struct terminal *terminal);

int terminal_enter(struct terminal *terminal);

int terminal_keys_fd(const struct terminal *terminal); /* -1 if there is no keyboard */
bool terminal_is_gone(const struct terminal *terminal);

#endif
