/* Regions that have failed the gate, but whose culprits show that the code is not the cause. */
#ifndef MODEL_EXCUSES_H
#define MODEL_EXCUSES_H

#include "model/comparison.h"

/* Gives each an allowance. If there is `any`, the comparison must be made again without them. */
int excuses_find(const struct comparison *comparison, struct pairing *pairing, bool *any);

#endif
