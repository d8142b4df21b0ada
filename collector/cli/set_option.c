#include "cli/set_option.h"

static const struct argp_option option_list[] = {VIEW_OPTION_SET, {0}};

static error_t parse(int key, char *argument, struct argp_state *state)
{
    return view_options_argp.parser(key, argument, state);
}

const struct argp set_option_argp = {.options = option_list, .parser = parse};
