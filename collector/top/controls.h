/* What the user has chosen with the keys. */
#ifndef TOP_CONTROLS_H
#define TOP_CONTROLS_H

#include "top/rates.h"

#define CONTROLS_HELP "q quit  1-5/Tab view  s sort  / filter  Esc clear  p pause  arrows scroll"
#define CONTROLS_FILTER_SIZE 128

/* Start from the keys, and zeros. */
struct controls {
    unsigned keys; /* by which is counted, and so which views there are */
    enum rates_view view;
    enum rates_order order;
    char filter[CONTROLS_FILTER_SIZE];
    bool typing; /* keys go to the filter */
    bool paused;
    bool quit;
    long first_row; /* drawing brings it back into range */
    long page;      /* the rows that fit; set by drawing */
};

/* `key` is as getch() gives it. */
void controls_press(struct controls *controls, int key);

#endif
