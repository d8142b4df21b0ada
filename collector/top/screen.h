/* Drawing one frame, at the terminal's present size. */
#ifndef TOP_SCREEN_H
#define TOP_SCREEN_H

#include "top/controls.h"

struct frame {
    const struct rates *rates;
    const char *set;
    uint64_t processes; /* running now */
    const struct strings *warnings;
};

void screen_draw(const struct frame *frame, struct controls *controls);

#endif
