/* vmtally doctor: whether this machine, and a target, can be counted, and what to do if not. */
#include "attach/loader.h"
#include "base/array.h"
#include "cli/options.h"
#include "commands/commands.h"
#include "doctor/checks.h"

static const struct check {
    const char *subject;
    struct diagnosis (*run)(void);
    bool follows; /* after any failure, it would only fail for the same reason */
} checks[] = {
    {"kernel", check_kernel, false},       {"BTF", check_btf, false},
    {"/proc", check_proc, false},          {"privileges", check_privileges, false},
    {"lockdown", check_lockdown, true},    {"uprobes", check_uprobes, true},
    {"programs", check_programs, true},    {"discovery", check_discovery, true},
    {"interpreter", check_bundled, false}, {"agent", check_agent, false},
    {"trial", check_trial, true},
};

static const struct argp_option option_list[] = {
    {"pid", 'p', "PID", 0, "also check that this process can be counted", 0},
    {0},
};

static const char help[] =
    "Try everything that counting needs, and give a remedy for each failure."
    "\vThe process of -p is only read. The exit status is 1 if a check has failed.\n\n"
    "Examples:\n"
    "  vmtally doctor\n"
    "  vmtally doctor -p 1234";

static error_t parse(int key, char *argument, struct argp_state *state)
{
    pid_t *pid = state->input;

    if (key != 'p')
        return ARGP_ERR_UNKNOWN;
    if (*pid)
        options_refuse("doctor checks one process at a time; give -p once");
    *pid = options_pid("-p", argument);
    return 0;
}

static bool report_fails(const char *subject, struct diagnosis diagnosis)
{
    diagnosis_print(stdout, subject, &diagnosis);
    return diagnosis.outcome == OUTCOME_FAILED;
}

int doctor_main(int argc, char **argv)
{
    static const struct argp argp = {option_list, parse, .doc = help};
    bool failed = false;
    pid_t pid = 0;

    options_parse(&argp, argc, argv, 0, &pid);
    loader_set_log(false);
    for (const struct check *check = checks; check < checks + ARRAY_LENGTH(checks); check++) {
        struct diagnosis diagnosis =
            failed && check->follows
                ? diagnosis_make(OUTCOME_SKIPPED, "mend the failure above first")
                : check->run();

        failed |= report_fails(check->subject, diagnosis);
    }
    if (pid)
        failed |= report_fails("target", check_target(pid));
    return failed || ferror(stdout) ? STATUS_FAILED : STATUS_OK;
}
