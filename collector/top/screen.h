/* Drawing the screen, at the terminal's present size. */
#ifndef TOP_SCREEN_H
#define TOP_SCREEN_H

#include "top/controls.h"

struct screen_content {
    const struct rates *rates;
    const char *set;
    uint64_t processes; /* running now */
    const struct strings *warnings;
};

void screen_draw(const struct screen_content *content, struct controls *controls);

#endif
