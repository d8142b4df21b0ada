#include "cli/rate_option.h"

#include "cli/options.h"
#include "sample/sampler.h"

enum { OPTION_RATE = 0x1100 };

static const struct argp_option option_list[] = {
    {"rate", OPTION_RATE, "HZ", 0, "Samples a second of CPU time for -e time; 199 unless given", 0},
    {0},
};

static error_t parse(int key, char *argument, struct argp_state *state)
{
    unsigned *rate = state->input;

    if (key != OPTION_RATE)
        return ARGP_ERR_UNKNOWN;
    *rate = (unsigned)options_count("--rate", argument, 1, SAMPLER_RATE_MOST);
    return 0;
}

const struct argp rate_option_argp = {.options = option_list, .parser = parse};

void rate_option_check(unsigned rate, const struct vmt_selection *selection)
{
    if (rate && !vmt_selection_samples(selection, NULL))
        options_refuse("--rate is for the set time; add -e time, or drop --rate");
}
