/* Which way is worse for each counter. */
#ifndef MODEL_DIRECTION_H
#define MODEL_DIRECTION_H

enum direction {
    DIRECTION_NONE, /* it varies by chance, or is good or bad only together with others */
    DIRECTION_COST, /* more is worse */
    DIRECTION_GAIN, /* less is worse */
};

enum direction direction_of(const char *counter);

#endif
